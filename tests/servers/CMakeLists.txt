if(NOT TARGET hash_server)
  return()
endif()

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)

set(environment HASH_SERVER=$<TARGET_FILE:hash_server> INGEST_SERVER=$<TARGET_FILE:ingest_server>
                HASH_DEMO=$<TARGET_FILE:hash_demo> HAS_ADMIN=$<TARGET_EXISTS:millrace::admin>
                SANITIZERS=${MILLRACE_SANITIZE})
set(server_suites flags hash_requests hash_bad_requests hash_overload hash_shutdown ingest demo)
if(TARGET http_server)
  list(APPEND environment HTTP_SERVER=$<TARGET_FILE:http_server>)
  list(APPEND server_suites http_server)
endif()
if(TARGET ledger_server)
  list(APPEND environment LEDGER_SERVER=$<TARGET_FILE:ledger_server>)
  list(APPEND server_suites ledger)
endif()
foreach(suite IN LISTS server_suites)
  add_test(NAME servers.${suite}
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_${suite}.py --verbose)
  set_tests_properties(servers.${suite} PROPERTIES TIMEOUT 300 COST 5 ENVIRONMENT "${environment}")
endforeach()
