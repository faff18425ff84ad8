if(NOT TARGET millrace::stacktrace)
  return()
endif()

millrace_test_program(stacktrace_tests frames_test.cpp short_name_test.cpp signal_test.cpp
                      LIBRARIES millrace::stacktrace)
target_include_directories(stacktrace_tests PRIVATE ${PROJECT_SOURCE_DIR}/adapters/stacktrace/src)
target_compile_options(stacktrace_tests PRIVATE -g1) # Enough for files and lines.
