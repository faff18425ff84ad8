add_executable(millrace_policy_tests
  admission_test.cpp
  deadline_set_test.cpp
  growth_test.cpp
  holding_test.cpp
  idling_test.cpp
  shedding_test.cpp
  signals_test.cpp
  termination_test.cpp
  turns_test.cpp)
target_include_directories(millrace_policy_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(millrace_policy_tests PRIVATE millrace::millrace GTest::gtest_main)
millrace_own_target(millrace_policy_tests)
millrace_compile_together(millrace_policy_tests 0)
gtest_discover_tests(millrace_policy_tests DISCOVERY_MODE PRE_TEST TEST_PREFIX policy. PROPERTIES TIMEOUT 120)

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
add_test(NAME layers.check COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/check_layers.py)
add_test(NAME layers.planted_faults
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/check_layers_test.py)
