add_executable(asio_tests bounded_test.cpp completion_test.cpp coroutine_task_test.cpp executor_test.cpp)
millrace_compile_together(asio_tests 4)
target_include_directories(asio_tests PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(asio_tests PRIVATE millrace::millrace GTest::gtest_main)
millrace_own_target(asio_tests)
gtest_discover_tests(asio_tests DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)

# Passes if the compiler rejects one case of misuse.cpp with an error that matches `message`.
function(millrace_misuse case message)
  separate_arguments(flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS}")
  add_test(NAME misuse.${case} COMMAND_EXPAND_LISTS
           COMMAND ${CMAKE_CXX_COMPILER} ${flags} -std=c++20 -fsyntax-only -D${case}
                   "-I$<JOIN:$<TARGET_PROPERTY:asio_tests,INCLUDE_DIRECTORIES>,;-I>"
                   ${CMAKE_CURRENT_SOURCE_DIR}/misuse.cpp)
  set_tests_properties(misuse.${case} PROPERTIES PASS_REGULAR_EXPRESSION "error: [^\n]*${message}" TIMEOUT 300)
endfunction()

millrace_misuse(COROUTINE_AS_HANDLER "use co_spawn or submit")
millrace_misuse(COROUTINE_POSTED_AS_HANDLER "use co_spawn or submit")
millrace_misuse(COROUTINE_FOR_ANOTHER_EXECUTOR "with the default executor type")
millrace_misuse(TASK_AS_SERIES "cannot be periodic")
millrace_misuse(STRAND_ON_A_BOUNDED_VIEW "(query|context)")
