function(diagnosis_example name)
  millrace_program(${name} ${name}.cpp PRECOMPILED asio ${ARGN})
  # Dumps then name the submitting file from the top of the project.
  if(NOT MSVC)
    target_compile_options(${name} PRIVATE -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
  endif()
endfunction()

diagnosis_example(diagnose)
if(TARGET millrace::admin)
  diagnosis_example(watched_pools LIBRARIES millrace::admin)
endif()

if(MILLRACE_BUILD_TESTS)
  foreach(trouble stuck saturated deadlock)
    add_test(NAME example.diagnose.${trouble}
             COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:diagnose> -DTROUBLE=${trouble}
                     -P ${CMAKE_CURRENT_SOURCE_DIR}/check_clues.cmake)
    set_tests_properties(example.diagnose.${trouble} PROPERTIES TIMEOUT 120)
  endforeach()
  if(TARGET watched_pools)
    add_test(NAME example.watched_pools COMMAND sh -c "exec \"$0\" </dev/null" $<TARGET_FILE:watched_pools>)
    set_tests_properties(example.watched_pools PROPERTIES TIMEOUT 120)
  endif()
endif()
