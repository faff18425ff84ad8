# The code of docs/ecosystem.md. Only the matrix builds it.
find_package(Boost 1.91 CONFIG REQUIRED COMPONENTS cobalt context)
find_package(OpenSSL REQUIRED)
find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
find_program(REDIS_SERVER redis-server REQUIRED)

millrace_test_program(ecosystem_tests ecosystem_test.cpp LIBRARIES Boost::cobalt Boost::context)

millrace_program(redis_client redis_client.cpp LIBRARIES OpenSSL::SSL)
add_test(NAME Ecosystem.Redis COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/with_redis.py
                                      ${REDIS_SERVER} $<TARGET_FILE:redis_client>)
set_tests_properties(Ecosystem.Redis PROPERTIES TIMEOUT 120)

separate_arguments(flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS}")
foreach(case EXECUTED PERIODIC IN_A_GROUP POSTED_AS_HANDLER POSTED_AS_TASK POSTED_TO_A_BOUNDED_STRAND)
  add_test(NAME misuse.COBALT_TASK_${case} COMMAND_EXPAND_LISTS
           COMMAND ${CMAKE_CXX_COMPILER} ${flags} -std=c++20 -fsyntax-only -D${case}
                   "-I$<JOIN:$<TARGET_PROPERTY:ecosystem_tests,INCLUDE_DIRECTORIES>,;-I>"
                   ${CMAKE_CURRENT_SOURCE_DIR}/misuse.cpp)
  set_tests_properties(misuse.COBALT_TASK_${case} PROPERTIES TIMEOUT 300
                       PASS_REGULAR_EXPRESSION "error: [^\n]*coroutine (that )?would never start")
endforeach()
