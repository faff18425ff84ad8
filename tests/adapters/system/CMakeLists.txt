# These need prometheus, promtool, chromium and chromedriver on the PATH.
find_package(Python3 REQUIRED COMPONENTS Interpreter)

millrace_program(admin_fixture admin_fixture.cpp PRECOMPILED asio LIBRARIES millrace::admin)

function(add_system_test name environment)
  add_test(NAME system.${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(system.${name} PROPERTIES TIMEOUT 300 LABELS system ENVIRONMENT ${environment})
endfunction()

add_system_test(prometheus ADMIN_FIXTURE=$<TARGET_FILE:admin_fixture>)
foreach(suite browser browser_form browser_figures browser_layout browser_stalls)
  add_system_test(${suite} ADMIN_FIXTURE=$<TARGET_FILE:admin_fixture>)
endforeach()
if(TARGET hash_server)
  add_system_test(hash_server HASH_SERVER=$<TARGET_FILE:hash_server>)
endif()
if(TARGET ledger_server)
  add_system_test(ledger_server LEDGER_SERVER=$<TARGET_FILE:ledger_server>)
endif()
