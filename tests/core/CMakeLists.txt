function(millrace_core_suite target)
  add_executable(${target} ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${target} PRIVATE millrace::millrace GTest::gtest_main)
  millrace_own_target(${target})
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 120)
endfunction()

millrace_core_suite(millrace_core_tests
  admission_test.cpp
  cancellation_test.cpp
  exceptions_test.cpp
  future_test.cpp
  handlers_test.cpp
  jdk_traces_test.cpp
  keep_alive_test.cpp
  life_cycle_test.cpp
  options_test.cpp
  ownership_test.cpp
  races_test.cpp
  reentrancy_test.cpp
  rejection_test.cpp
  starvation_test.cpp
  task_test.cpp
  thread_factory_test.cpp)
millrace_compile_together(millrace_core_tests 9)
target_compile_definitions(millrace_core_tests PRIVATE
  MILLRACE_JDK_TRACES="${CMAKE_CURRENT_SOURCE_DIR}/jdk_traces.txt")

if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT MILLRACE_PORTABLE_OS)
  target_sources(millrace_core_tests PRIVATE linux_cpus_test.cpp linux_threads_test.cpp)
  target_include_directories(millrace_core_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
endif()

# A program of its own, because it replaces operator new. So do these sanitizers.
if(NOT MILLRACE_SANITIZE MATCHES "address|thread")
  millrace_core_suite(millrace_allocation_tests allocation_test.cpp watched_heap.cpp)
endif()
