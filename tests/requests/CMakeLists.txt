function(millrace_request_suite target)
  add_executable(${target} ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${target} PRIVATE millrace::millrace GTest::gmock_main)
  millrace_own_target(${target})
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 600)
endfunction()

millrace_request_suite(millrace_request_tests groups_test.cpp held_model_test.cpp keys_test.cpp
                       task_options_test.cpp tenants_test.cpp waits_test.cpp)
millrace_compile_together(millrace_request_tests 6)
if(TARGET millrace::lockfree)
  target_link_libraries(millrace_request_tests PRIVATE millrace::lockfree)
  target_compile_definitions(millrace_request_tests PRIVATE MILLRACE_TEST_LOCKFREE)
endif()

# Apart, since it replaces operator new. So do these sanitizers.
if(NOT MILLRACE_SANITIZE MATCHES "address|thread")
  millrace_request_suite(millrace_request_memory_tests memory_test.cpp ../core/watched_heap.cpp)
endif()

millrace_request_suite(asio_request_tests asio_test.cpp)
