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
  target_sources(millrace_core_tests PRIVATE linux_cpus_test.cpp linux_futex_test.cpp linux_threads_test.cpp)
  target_include_directories(millrace_core_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
elseif(WIN32 AND NOT MILLRACE_PORTABLE_OS)
  target_sources(millrace_core_tests PRIVATE windows_threads_test.cpp)
  set_source_files_properties(windows_threads_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()

millrace_core_suite(millrace_process_tests on_throw_test.cpp process_test.cpp turnover_test.cpp)
millrace_compile_together(millrace_process_tests 4)
target_link_libraries(millrace_process_tests PRIVATE ${CMAKE_DL_LIBS})
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT MILLRACE_PORTABLE_OS)
  target_sources(millrace_process_tests PRIVATE linux_inheritance_test.cpp)
endif()
# Only a static library gives a plugin a copy of its own. The test loads it with dlopen().
if(NOT BUILD_SHARED_LIBS AND NOT MILLRACE_SANITIZE AND NOT WIN32)
  add_library(millrace_test_plugin MODULE plugin.cpp)
  target_include_directories(millrace_test_plugin PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(millrace_test_plugin PRIVATE millrace::millrace)
  millrace_own_target(millrace_test_plugin)
  add_dependencies(millrace_process_tests millrace_test_plugin)
  target_compile_definitions(millrace_process_tests PRIVATE MILLRACE_TEST_PLUGIN="$<TARGET_FILE:millrace_test_plugin>")
endif()

# A program of its own, because it replaces operator new. So do these sanitizers.
if(NOT MILLRACE_SANITIZE MATCHES "address|thread")
  millrace_core_suite(millrace_allocation_tests allocation_test.cpp watched_heap.cpp)
endif()
