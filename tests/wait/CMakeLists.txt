millrace_test_program(millrace_wait_tests deadlock_test.cpp destructor_test.cpp graph_test.cpp model_test.cpp
                      nesting_test.cpp quiescence_test.cpp spare_test.cpp waiting_test.cpp
                      PRECOMPILED standard LIBRARIES GTest::gmock TIMEOUT 600)
target_include_directories(millrace_wait_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)

millrace_test_program(asio_wait_tests async_invoke_test.cpp coroutine_join_test.cpp coroutine_stop_test.cpp
                      coroutine_test.cpp ../asio_support/strand_test.cpp ../asio_support/unwinding_test.cpp
                      PRECOMPILED asio TIMEOUT 600)
