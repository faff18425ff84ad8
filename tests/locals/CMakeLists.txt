# Apart from the other suites, which cover a program that sets no task-local.
millrace_test_program(locals_tests coroutine_context_test.cpp group_context_test.cpp isolation_test.cpp
                      manual_test.cpp task_local_test.cpp PRECOMPILED asio)
