# Apart from the other suites, which cover a program that sets no task-local.
function(millrace_context_suite target)
  add_executable(${target} ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${target} PRIVATE millrace::millrace GTest::gtest_main)
  millrace_own_target(${target})
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)
endfunction()

millrace_context_suite(context_tests quiescence_test.cpp task_local_test.cpp)
millrace_compile_together(context_tests 0)
millrace_context_suite(context_asio_tests async_invoke_test.cpp coroutine_context_test.cpp group_context_test.cpp
                       no_token_test.cpp)
millrace_compile_together(context_asio_tests 0)
millrace_context_suite(context_manual_tests manual_test.cpp)
