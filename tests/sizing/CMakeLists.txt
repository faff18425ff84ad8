if(build_single_threaded)
  millrace_test_program(millrace_sizing_model_tests controller_test.cpp simulated_pool.cpp PRECOMPILED standard)
  target_include_directories(millrace_sizing_model_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
  # They simulate some minutes, in steps of microseconds.
  set_source_files_properties(simulated_pool.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
endif()

set(sources adaptive_test.cpp blocking_test.cpp with_requests_test.cpp)
if(has_linux_layer)
  list(APPEND sources linux_load_test.cpp)
endif()
millrace_test_program(millrace_sizing_tests ${sources} PRECOMPILED standard NUMBERED)
target_include_directories(millrace_sizing_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
