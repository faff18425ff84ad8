# A small example, which takes the arguments of millrace_program(). Its test passes if it exits with 0 and prints
# exactly expected/<name>.txt.
function(millrace_example name)
  millrace_program(${name} ${ARGN} PRECOMPILED asio)
  if(MILLRACE_BUILD_TESTS)
    add_test(NAME example.${name}
             COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:${name}>
                     -DEXPECTED=${CMAKE_CURRENT_SOURCE_DIR}/expected/${name}.txt
                     -P ${CMAKE_CURRENT_SOURCE_DIR}/check_output.cmake)
    set_tests_properties(example.${name} PROPERTIES TIMEOUT 120)
  endif()
endfunction()

# Under a sanitizer, the small examples run nothing that the tests do not. But an example that awaits a lambda can
# meet GCC 12's double free, which only AddressSanitizer shows.
if(NOT MILLRACE_SANITIZE OR MILLRACE_SANITIZE MATCHES "address")
  millrace_example(quick_start quick_start.cpp)
  millrace_example(await_submit await_submit.cpp)
  millrace_example(periodic periodic/main.cpp)
  millrace_program(tutorial tutorial.cpp PRECOMPILED asio)
endif()
if(NOT MILLRACE_SANITIZE)
  foreach(name handlers_and_strand rejection pipeline)
    millrace_example(${name} ${name}.cpp)
  endforeach()
  if(TARGET millrace::cron)
    millrace_example(nightly periodic/nightly.cpp LIBRARIES millrace::cron)
  endif()
  add_subdirectory(diagnose)
endif()

add_subdirectory(serving)
if(TARGET millrace::beast)
  millrace_program(http_server http_server.cpp PRECOMPILED asio LIBRARIES serving millrace::beast)
endif()
add_subdirectory(hash_server)
add_subdirectory(ingest_server)
add_subdirectory(ledger_server)
