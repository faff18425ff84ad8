add_executable(millrace_sizing_model_tests controller_test.cpp simulated_pool.cpp)
# They simulate some minutes, in steps of microseconds.
set_source_files_properties(simulated_pool.cpp PROPERTIES COMPILE_OPTIONS -O2)

add_executable(millrace_sizing_tests adaptive_test.cpp blocking_test.cpp with_requests_test.cpp)
millrace_compile_together(millrace_sizing_tests 0)

foreach(target millrace_sizing_model_tests millrace_sizing_tests)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE millrace::millrace GTest::gtest_main)
  millrace_own_target(${target})
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 120)
endforeach()
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT MILLRACE_PORTABLE_OS)
  target_sources(millrace_sizing_tests PRIVATE linux_load_test.cpp)
endif()
