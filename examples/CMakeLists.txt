# A small example. Its test passes if it exits with 0 and prints exactly expected/<name>.txt.
function(millrace_example name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE millrace::millrace)
  millrace_own_target(${name})
  if(MILLRACE_BUILD_TESTS)
    add_test(NAME example.${name}
             COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:${name}>
                     -DEXPECTED=${CMAKE_CURRENT_SOURCE_DIR}/expected/${name}.txt
                     -P ${CMAKE_CURRENT_SOURCE_DIR}/check_output.cmake)
    set_tests_properties(example.${name} PROPERTIES TIMEOUT 120)
  endif()
endfunction()

foreach(name quick_start handlers_and_strand await_submit rejection pipeline)
  millrace_example(${name} ${name}.cpp)
endforeach()
millrace_example(periodic periodic/main.cpp)
if(TARGET millrace::cron)
  millrace_example(nightly periodic/nightly.cpp)
  target_link_libraries(nightly PRIVATE millrace::cron)
endif()

add_executable(tutorial tutorial.cpp)
target_link_libraries(tutorial PRIVATE millrace::millrace)
millrace_own_target(tutorial)

find_package(CLI11 CONFIG REQUIRED)
add_executable(http_server http_server.cpp)
target_link_libraries(http_server PRIVATE millrace::millrace CLI11::CLI11)
millrace_own_target(http_server)

add_subdirectory(diagnose)
add_subdirectory(hash_server)
add_subdirectory(ingest_server)
add_subdirectory(ledger_server)
