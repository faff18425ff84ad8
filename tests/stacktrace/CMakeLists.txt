if(NOT TARGET millrace::stacktrace)
  return()
endif()

millrace_test_program(stacktrace_tests frames_test.cpp short_name_test.cpp signal_test.cpp
                      LIBRARIES millrace::stacktrace)
target_include_directories(stacktrace_tests PRIVATE ${PROJECT_SOURCE_DIR}/adapters/stacktrace/src)
# Files and lines, and frames like those of an optimised program.
target_compile_options(stacktrace_tests PRIVATE -g1 -fomit-frame-pointer)
