function(diagnosis_example name)
  millrace_program(${name} ${name}.cpp PRECOMPILED asio ${ARGN})
  # Dumps then name the submitting file from the top of the project.
  if(NOT MSVC)
    target_compile_options(${name} PRIVATE -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
  endif()
endfunction()

diagnosis_example(diagnose)
target_sources(diagnose PRIVATE waits.cpp)
if(TARGET millrace::stacktrace)
  target_link_libraries(diagnose PRIVATE millrace::stacktrace)
  target_compile_definitions(diagnose PRIVATE HAS_STACKTRACE)
  # A stack shows source lines only where there is debug information.
  set_source_files_properties(waits.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                              COMPILE_OPTIONS "-g1;-fdebug-prefix-map=${PROJECT_SOURCE_DIR}/=")
endif()
if(TARGET millrace::admin)
  diagnosis_example(watched_pools LIBRARIES millrace::admin)
endif()

if(MILLRACE_BUILD_TESTS)
  foreach(trouble stuck mutex saturated lost key cycle deadlock)
    add_test(NAME example.diagnose.${trouble}
             COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:diagnose> -DTROUBLE=${trouble}
                     -DHAS_STACKS=$<TARGET_EXISTS:millrace::stacktrace>
                     -P ${CMAKE_CURRENT_SOURCE_DIR}/check_clues.cmake)
    set_tests_properties(example.diagnose.${trouble} PROPERTIES TIMEOUT 120)
  endforeach()
  if(TARGET watched_pools)
    add_test(NAME example.watched_pools COMMAND sh -c "exec \"$0\" </dev/null" $<TARGET_FILE:watched_pools>)
    set_tests_properties(example.watched_pools PROPERTIES TIMEOUT 120)
  endif()
endif()
