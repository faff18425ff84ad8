set(sources
  backpressure_test.cpp
  clock_test.cpp
  closing_test.cpp
  deadline_test.cpp
  decorate_test.cpp
  delay_test.cpp
  dump_test.cpp
  durations_test.cpp
  handed_back_test.cpp
  mixed_load_test.cpp
  nesting_test.cpp
  observer_test.cpp
  periodic_test.cpp
  presets_test.cpp
  queue_contract_test.cpp
  queue_order_test.cpp
  scheduling_model_test.cpp
  shedding_recovery_test.cpp
  shedding_test.cpp
  throwing_user_code_test.cpp
  timeout_signals_test.cpp
  timing_test.cpp
  waiting_test.cpp
  watchdog_test.cpp)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  list(APPEND sources linux_idleness_test.cpp)
endif()
millrace_test_program(millrace_feature_tests ${sources} PRECOMPILED standard BATCH 13 NUMBERED)
if(TARGET millrace::lockfree)
  target_link_libraries(millrace_feature_tests PRIVATE millrace::lockfree)
  target_compile_definitions(millrace_feature_tests PRIVATE MILLRACE_TEST_LOCKFREE)
endif()
target_include_directories(millrace_feature_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
