if(NOT TARGET millrace::prometheus)
  return()
endif()

add_executable(adapter_tests collector_test.cpp)
millrace_compile_together(adapter_tests 10)
target_include_directories(adapter_tests PRIVATE ..)
target_link_libraries(adapter_tests PRIVATE millrace::prometheus GTest::gmock GTest::gtest_main)
millrace_own_target(adapter_tests)
gtest_discover_tests(adapter_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)

if(TARGET millrace::admin)
  find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json)
  target_sources(adapter_tests PRIVATE access_test.cpp admin_options_test.cpp admin_test.cpp
                 bad_requests_test.cpp http_test.cpp patch_test.cpp raw_client.cpp routes_test.cpp settings_test.cpp)
  target_link_libraries(adapter_tests PRIVATE millrace::admin Boost::json)
  add_subdirectory(system)
endif()
