if(build_single_threaded)
  millrace_test_program(millrace_policy_tests
    admission_test.cpp
    deadline_set_test.cpp
    growth_test.cpp
    holding_test.cpp
    idling_test.cpp
    polling_test.cpp
    shedding_test.cpp
    signals_test.cpp
    termination_test.cpp
    time_share_test.cpp
    PRECOMPILED standard PREFIX policy.)
  target_include_directories(millrace_policy_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
endif()

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
add_test(NAME layers.check COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/check_layers.py)
add_test(NAME layers.planted_faults
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/check_layers_test.py)
set_tests_properties(layers.check layers.planted_faults PROPERTIES LABELS static)
