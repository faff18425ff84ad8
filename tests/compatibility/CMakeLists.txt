# Programs written against the first release, commit 7cbf3e5. They use only the names of its reference, and must
# pass unchanged both there and here. To run them there, copy this directory into that commit's tests/, and
# configure with -DMILLRACE_TEST_SUITES=compatibility.
add_executable(compatibility_tests core_test.cpp)
target_link_libraries(compatibility_tests PRIVATE millrace::millrace GTest::gtest_main)
millrace_own_target(compatibility_tests)
gtest_discover_tests(compatibility_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)

if(TARGET millrace::admin AND TARGET millrace::lockfree)
  target_sources(compatibility_tests PRIVATE adapters_test.cpp)
  target_link_libraries(compatibility_tests PRIVATE millrace::admin millrace::prometheus millrace::lockfree)
  millrace_compile_together(compatibility_tests 2)
endif()
