# limits builds the tests that need no Asio.
millrace_test_program(asio_groups_tests asio_test.cpp drain_test.cpp inheritance_test.cpp manual_test.cpp spawn_test.cpp
                      with_group_test.cpp PRECOMPILED asio LIBRARIES GTest::gmock TIMEOUT 600 NUMBERED)
