millrace_test_program(millrace_wait_tests deadlock_test.cpp destructor_test.cpp graph_test.cpp model_test.cpp spare_test.cpp
                      PRECOMPILED standard LIBRARIES GTest::gmock TIMEOUT 600)
millrace_test_program(asio_wait_tests coroutine_test.cpp strand_test.cpp PRECOMPILED asio TIMEOUT 600)
target_include_directories(millrace_wait_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
