millrace_test_program(docs_tests snippets_test.cpp PRECOMPILED asio PREFIX docs.)

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

function(millrace_manual_check name)
  add_test(NAME docs.${name}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/check_manual.py ${name} ${ARGN})
  set_tests_properties(docs.${name} PROPERTIES LABELS static)
endfunction()

millrace_manual_check(links)
millrace_manual_check(names)
millrace_manual_check(comments)
millrace_manual_check(evidence)

if(TARGET tutorial)
  add_test(NAME docs.tutorial
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/tutorial_test.py $<TARGET_FILE:tutorial>)
  set_tests_properties(docs.tutorial PROPERTIES TIMEOUT 120)
endif()

# A page may quote any example or test, so this needs a build of them all, such as that of ./dev.sh test.
if(PROJECT_IS_TOP_LEVEL AND MILLRACE_BUILD_EXAMPLES AND TARGET millrace::admin AND TARGET millrace::cron
   AND NOT MILLRACE_TEST_SUITES AND NOT MILLRACE_SANITIZE)
  millrace_manual_check(code ${PROJECT_BINARY_DIR}/compile_commands.json)
endif()
