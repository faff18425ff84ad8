millrace_test_program(millrace_request_tests groups_test.cpp held_model_test.cpp keys_test.cpp
                      task_options_test.cpp tenants_test.cpp waits_test.cpp
                      PRECOMPILED standard LIBRARIES GTest::gmock TIMEOUT 600 NUMBERED)
if(TARGET millrace::lockfree)
  target_link_libraries(millrace_request_tests PRIVATE millrace::lockfree)
  target_compile_definitions(millrace_request_tests PRIVATE MILLRACE_TEST_LOCKFREE)
endif()

# Apart, since it replaces operator new. So do these sanitizers.
if(NOT MILLRACE_SANITIZE MATCHES "address|thread")
  millrace_test_program(millrace_request_memory_tests memory_test.cpp ../core/watched_heap.cpp
                        PRECOMPILED standard BATCH 1 LIBRARIES GTest::gmock TIMEOUT 600 COST 10)
endif()

millrace_test_program(asio_request_tests asio_test.cpp PRECOMPILED asio LIBRARIES GTest::gmock TIMEOUT 600 NUMBERED)
