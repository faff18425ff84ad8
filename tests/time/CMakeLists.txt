millrace_test_program(millrace_time_tests clock_test.cpp deadline_test.cpp delay_test.cpp durations_test.cpp
                      periodic_test.cpp scheduling_model_test.cpp timeout_signals_test.cpp
                      PRECOMPILED standard NUMBERED)
target_include_directories(millrace_time_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)

set(sources set_period_test.cpp trigger_test.cpp unseen_time_test.cpp wall_options_test.cpp wall_time_test.cpp)
if(has_linux_layer)
  list(APPEND sources linux_wall_thread_test.cpp)
endif()
millrace_test_program(calendar_tests ${sources} asio_test.cpp PRECOMPILED asio)
