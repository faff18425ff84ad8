if(NOT TARGET millrace::cron OR NOT build_single_threaded)
  return()
endif()
millrace_test_program(cron_tests cron_search_test.cpp cron_test.cpp PRECOMPILED standard LIBRARIES millrace::cron)
millrace_program(cron_times cron_times.cpp LIBRARIES millrace::cron)

# The first Python on the PATH may not be the one that sees the system's packages.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
foreach(python ${Python3_EXECUTABLE} /usr/bin/python3)
  execute_process(COMMAND ${python} -c "import croniter" RESULT_VARIABLE lacks_croniter OUTPUT_QUIET ERROR_QUIET)
  if(NOT lacks_croniter)
    add_test(NAME cron.croniter
             COMMAND ${python} -B ${CMAKE_CURRENT_SOURCE_DIR}/croniter_test.py $<TARGET_FILE:cron_times>)
    set_tests_properties(cron.croniter PROPERTIES TIMEOUT 300 COST 5)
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
