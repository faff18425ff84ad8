# Apart from the other suites, which cover a program that sets no task-local.
millrace_test_program(context_tests async_invoke_test.cpp coroutine_context_test.cpp group_context_test.cpp
                      manual_test.cpp no_token_test.cpp quiescence_test.cpp task_local_test.cpp PRECOMPILED asio)
