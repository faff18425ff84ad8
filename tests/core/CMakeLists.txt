# The pure policies, with those of the features.
if(build_single_threaded)
  millrace_test_program(millrace_policy_tests
    policy/admission_test.cpp
    policy/growth_test.cpp
    policy/idling_test.cpp
    policy/shedding_test.cpp
    policy/signals_test.cpp
    policy/termination_test.cpp
    ../io/polling_policy_test.cpp
    ../limits/holding_policy_test.cpp
    ../limits/time_share_policy_test.cpp
    timer_heap_test.cpp
    PRECOMPILED standard PREFIX policy.)
  target_include_directories(millrace_policy_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
endif()

set(sources
  admission_test.cpp
  backpressure_test.cpp
  cancellation_test.cpp
  closing_test.cpp
  decorate_test.cpp
  exceptions_test.cpp
  future_test.cpp
  gate_test.cpp
  handed_back_test.cpp
  handlers_test.cpp
  jdk_traces_test.cpp
  keep_alive_test.cpp
  life_cycle_test.cpp
  mixed_load_test.cpp
  observer_test.cpp
  ownership_test.cpp
  queue_contract_test.cpp
  queue_order_test.cpp
  races_test.cpp
  reentrancy_test.cpp
  rejection_test.cpp
  shedding_test.cpp
  starvation_test.cpp
  task_test.cpp
  thread_factory_test.cpp
  throwing_user_code_test.cpp
  ../api/options_test.cpp
  ../api/presets_test.cpp)
if(has_linux_layer)
  list(APPEND sources ../base/linux_cpus_test.cpp ../base/linux_futex_test.cpp ../base/linux_threads_test.cpp)
elseif(WIN32 AND NOT MILLRACE_PORTABLE_OS)
  list(APPEND sources ../base/windows_threads_test.cpp)
  set_source_files_properties(../base/windows_threads_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()

millrace_test_program(millrace_core_tests ${sources} PRECOMPILED standard BATCH 15 NUMBERED)
millrace_test_every_queue(millrace_core_tests)
target_include_directories(millrace_core_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(millrace_core_tests PRIVATE
  MILLRACE_JDK_TRACES="${CMAKE_CURRENT_SOURCE_DIR}/jdk_traces.txt")

# A program of its own, because it replaces operator new. So do these sanitizers.
if(NOT MILLRACE_SANITIZE MATCHES "address|thread")
  millrace_test_program(millrace_allocation_tests allocation_test.cpp ../support/watched_heap.cpp
                        PRECOMPILED standard BATCH 1)
endif()
