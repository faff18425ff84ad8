function(millrace_calendar_tests target library)
  add_executable(${target} ${ARGN})
  millrace_compile_together(${target} 0)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${target} PRIVATE ${library} GTest::gtest_main)
  millrace_own_target(${target})
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST PROPERTIES TIMEOUT 120)
endfunction()

millrace_calendar_tests(calendar_tests millrace::millrace
                        set_period_test.cpp trigger_test.cpp unseen_time_test.cpp wall_options_test.cpp
                        wall_time_test.cpp)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT MILLRACE_PORTABLE_OS)
  target_sources(calendar_tests PRIVATE linux_wall_thread_test.cpp)
endif()
millrace_calendar_tests(calendar_asio_tests millrace::millrace asio_test.cpp)

if(NOT TARGET millrace::cron)
  return()
endif()
millrace_calendar_tests(cron_tests millrace::cron cron_search_test.cpp cron_test.cpp)

add_executable(cron_times cron_times.cpp)
target_link_libraries(cron_times PRIVATE millrace::cron)
millrace_own_target(cron_times)

# The first Python on the PATH may not be the one that sees the system's packages.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
foreach(python ${Python3_EXECUTABLE} /usr/bin/python3)
  execute_process(COMMAND ${python} -c "import croniter" RESULT_VARIABLE lacks_croniter OUTPUT_QUIET ERROR_QUIET)
  if(NOT lacks_croniter)
    add_test(NAME cron.croniter
             COMMAND ${python} -B ${CMAKE_CURRENT_SOURCE_DIR}/croniter_test.py $<TARGET_FILE:cron_times>)
    set_tests_properties(cron.croniter PROPERTIES TIMEOUT 300)
    break()
  endif()
endforeach()
if(lacks_croniter)
  message(STATUS "Skipping the test cron.croniter, which needs croniter (Debian: python3-croniter)")
endif()

# It has its own copy of the adapter, which the fuzzer must instrument.
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
  find_package(cctz MODULE REQUIRED QUIET)
  set(adapter ${PROJECT_SOURCE_DIR}/adapters/cron)
  add_executable(cron_fuzzer EXCLUDE_FROM_ALL
                 cron_fuzzer.cpp ${adapter}/src/cron.cpp ${adapter}/src/parser.cpp ${adapter}/src/pattern.cpp)
  target_compile_features(cron_fuzzer PRIVATE cxx_std_20)
  target_include_directories(cron_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/include ${adapter}/include)
  target_link_libraries(cron_fuzzer PRIVATE cctz::cctz)
  target_compile_options(cron_fuzzer PRIVATE -O1 -g1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  target_link_options(cron_fuzzer PRIVATE -fsanitize=fuzzer,address,undefined)
endif()
