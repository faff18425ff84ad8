if(NOT MILLRACE_INSTALL)
  return()
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# What the scripts must know of this build, for the projects they make to match it.
configure_file(build_facts.json.in build_facts.json @ONLY)

set(scripts installed embedded adapter_options boost shared)
if(TARGET millrace::opentelemetry)
  list(APPEND scripts opentelemetry)
endif()
foreach(script IN LISTS scripts)
  add_test(NAME package.${script}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${script}_test.py --verbose)
  set_tests_properties(package.${script} PROPERTIES LABELS package TIMEOUT 1800)
endforeach()
