set(sources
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
set(process_sources on_throw_test.cpp process_test.cpp turnover_test.cpp)
if(has_linux_layer)
  list(APPEND sources linux_cpus_test.cpp linux_futex_test.cpp linux_threads_test.cpp)
  list(APPEND process_sources linux_inheritance_test.cpp)
elseif(WIN32 AND NOT MILLRACE_PORTABLE_OS)
  list(APPEND sources windows_threads_test.cpp)
  set_source_files_properties(windows_threads_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()

millrace_test_program(millrace_core_tests ${sources} PRECOMPILED standard BATCH 10 NUMBERED)
target_include_directories(millrace_core_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(millrace_core_tests PRIVATE
  MILLRACE_JDK_TRACES="${CMAKE_CURRENT_SOURCE_DIR}/jdk_traces.txt")

millrace_test_program(millrace_process_tests ${process_sources} PRECOMPILED standard NUMBERED
                      LIBRARIES ${CMAKE_DL_LIBS})
# Only a static library gives a plugin a copy of its own. The test loads it with dlopen(), which a static
# program lacks.
if(NOT BUILD_SHARED_LIBS AND NOT MILLRACE_SANITIZE AND NOT WIN32 AND NOT CMAKE_EXE_LINKER_FLAGS MATCHES "-static( |$)")
  add_library(millrace_test_plugin MODULE plugin.cpp)
  target_include_directories(millrace_test_plugin PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(millrace_test_plugin PRIVATE millrace::millrace)
  millrace_own_target(millrace_test_plugin)
  add_dependencies(millrace_process_tests millrace_test_plugin)
  target_compile_definitions(millrace_process_tests PRIVATE MILLRACE_TEST_PLUGIN="$<TARGET_FILE:millrace_test_plugin>")
endif()

# A program of its own, because it replaces operator new. So do these sanitizers.
if(NOT MILLRACE_SANITIZE MATCHES "address|thread")
  millrace_test_program(millrace_allocation_tests allocation_test.cpp watched_heap.cpp PRECOMPILED standard BATCH 1)
endif()
