set(sources dump_test.cpp history_test.cpp timing_test.cpp watchdog_test.cpp)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  list(APPEND sources linux_idleness_test.cpp)
endif()
millrace_test_program(millrace_observe_tests ${sources} PRECOMPILED standard NUMBERED)
millrace_test_every_queue(millrace_observe_tests)
target_include_directories(millrace_observe_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)

millrace_test_program(asio_observe_tests identity_test.cpp stalls_test.cpp PRECOMPILED asio)
