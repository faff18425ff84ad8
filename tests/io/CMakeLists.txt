# core builds polling_policy_test.cpp, with the other pure policies.
set(io_sources busy_poll_test.cpp io_context_test.cpp io_test.cpp polling_test.cpp run_test.cpp)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  list(APPEND io_sources linux_io_test.cpp)
endif()
# It finds the pool's threads by their names.
if(has_linux_layer AND NOT CMAKE_CROSSCOMPILING)
  list(APPEND io_sources linux_busy_poll_test.cpp)
endif()
millrace_test_program(asio_io_tests ${io_sources} PRECOMPILED asio)

# The same tests on Asio's other reactors. Their macros change Asio's types, so no precompiled header fits.
option(MILLRACE_TEST_REACTORS "Build the I/O tests for select and io_uring too; needs Linux and liburing" OFF)
if(MILLRACE_TEST_REACTORS AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  millrace_test_program(asio_io_select_tests ${io_sources} PREFIX select. LABEL reactors)
  target_compile_definitions(asio_io_select_tests PRIVATE BOOST_ASIO_DISABLE_EPOLL)

  find_library(URING_LIBRARY uring REQUIRED)
  millrace_test_program(asio_io_uring_tests ${io_sources} PREFIX io_uring. LABEL reactors LIBRARIES ${URING_LIBRARY})
  target_compile_definitions(asio_io_uring_tests PRIVATE BOOST_ASIO_HAS_IO_URING)
endif()
