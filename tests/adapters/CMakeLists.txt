add_subdirectory(cron)

if(NOT TARGET millrace::prometheus)
  return()
endif()

set(sources collector_test.cpp limiters_test.cpp periodic_metrics_test.cpp)
set(libraries millrace::prometheus GTest::gmock)
if(TARGET millrace::admin)
  find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json)
  list(APPEND sources access_test.cpp admin_options_test.cpp admin_test.cpp bad_requests_test.cpp dump_json_test.cpp
       http_test.cpp patch_test.cpp raw_client.cpp routes_test.cpp settings_test.cpp)
  list(APPEND libraries millrace::admin Boost::json)
  add_subdirectory(system)
endif()
millrace_test_program(adapter_tests ${sources} PRECOMPILED standard LIBRARIES ${libraries})
