# What the example servers share: flags, answers, the listener, connections and live figures.
find_package(CLI11 CONFIG REQUIRED)

millrace_program(serving answer.cpp connection.cpp flags.cpp live_figures.cpp settings.cpp tcp_server.cpp whole_number.cpp
                 STATIC PRECOMPILED asio LIBRARIES CLI11::CLI11)
target_include_directories(serving PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)

# A server that links this gets SERVING_HAS_ADMIN, and may include admin_port.hpp.
if(TARGET millrace::admin)
  millrace_program(serving_admin admin_port.cpp STATIC LIBRARIES serving)
  target_link_libraries(serving_admin PUBLIC millrace::admin)
  target_compile_definitions(serving_admin PUBLIC SERVING_HAS_ADMIN)
endif()
