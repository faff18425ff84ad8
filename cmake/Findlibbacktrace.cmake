# Defines libbacktrace::libbacktrace. GCC keeps one in its own directory, which Clang knows too.
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libbacktrace.a
                OUTPUT_VARIABLE _libbacktrace_of_gcc OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
get_filename_component(_libbacktrace_of_gcc "${_libbacktrace_of_gcc}" DIRECTORY)
find_path(libbacktrace_INCLUDE_DIR backtrace.h HINTS ${_libbacktrace_of_gcc}/include)
find_library(libbacktrace_LIBRARY backtrace HINTS ${_libbacktrace_of_gcc})
mark_as_advanced(libbacktrace_INCLUDE_DIR libbacktrace_LIBRARY)
unset(_libbacktrace_of_gcc)

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(libbacktrace REQUIRED_VARS libbacktrace_LIBRARY libbacktrace_INCLUDE_DIR)

if(libbacktrace_FOUND AND NOT TARGET libbacktrace::libbacktrace)
  add_library(libbacktrace::libbacktrace UNKNOWN IMPORTED)
  # Searched last, or Clang would take GCC's other headers for its own.
  set_target_properties(libbacktrace::libbacktrace PROPERTIES IMPORTED_LOCATION ${libbacktrace_LIBRARY}
                        INTERFACE_COMPILE_OPTIONS -idirafter${libbacktrace_INCLUDE_DIR})
endif()
