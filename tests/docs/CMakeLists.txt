set(docs_sources snippets_test.cpp drain_test.cpp framework_recipe_test.cpp)
set(docs_libraries "")
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  millrace_find_boost(asio)
  if(millrace_boost_version VERSION_LESS 1.86)
    list(APPEND docs_sources subprocess_recipe_test.cpp)
  else()
    # Boost.Process v2 is now a compiled library. Its target's macros would not suit the precompiled header.
    find_package(Boost ${millrace_boost_version} EXACT CONFIG QUIET COMPONENTS process filesystem)
    if(TARGET Boost::process)
      list(APPEND docs_sources subprocess_recipe_test.cpp)
      set(docs_libraries $<TARGET_LINKER_FILE:Boost::process> $<TARGET_LINKER_FILE:Boost::filesystem>)
    else()
      message(STATUS "Boost.Process was not found, so the recipe for a subprocess is not tested")
    endif()
  endif()
endif()
millrace_test_program(docs_tests ${docs_sources} PRECOMPILED asio PREFIX docs. LIBRARIES ${docs_libraries})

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
