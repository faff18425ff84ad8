find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
add_test(NAME layers.check COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/check_layers.py)
add_test(NAME layers.planted_faults
         COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/check_layers_test.py)
set_tests_properties(layers.check layers.planted_faults PROPERTIES LABELS static)
