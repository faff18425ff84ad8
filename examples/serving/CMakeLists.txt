# What the example servers share: flags, the listener, connections and live figures.
find_package(CLI11 CONFIG REQUIRED)

millrace_program(serving connection.cpp flags.cpp live_figures.cpp tcp_server.cpp whole_number.cpp
                 STATIC PRECOMPILED asio LIBRARIES CLI11::CLI11)
target_include_directories(serving PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
