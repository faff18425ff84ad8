# What the example servers share: flags, the listener, connections and live figures.
find_package(CLI11 CONFIG REQUIRED)

add_library(serving STATIC connection.cpp flags.cpp live_figures.cpp tcp_server.cpp whole_number.cpp)
target_include_directories(serving PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(serving PUBLIC millrace::millrace PRIVATE CLI11::CLI11)
millrace_own_target(serving)
