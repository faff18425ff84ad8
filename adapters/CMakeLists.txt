# Declares MILLRACE_BUILD_<NAME> and adds the adapter. Left unset, the option is on at top level if what the
# adapter NEEDS is there, which the variable after FOUND tells; asked for, a missing library is an error.
function(millrace_adapter name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NEEDS;FOUND" "")
  string(TOUPPER MILLRACE_BUILD_${name} option)
  if(PROJECT_IS_TOP_LEVEL AND NOT DEFINED ${option} AND DEFINED arg_FOUND AND NOT "${${arg_FOUND}}")
    # Nothing is cached, so the next configuration looks again.
    message(STATUS "Skipping millrace::${name}, which needs ${arg_NEEDS}")
    return()
  endif()
  option(${option} "Build millrace::${name}" ${PROJECT_IS_TOP_LEVEL})
  if(${option} AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${name}/CMakeLists.txt)
    add_subdirectory(${name})
    set(millrace_adapters ${millrace_adapters} ${name} PARENT_SCOPE)
  endif()
endfunction()

set(millrace_adapters "")
if(PROJECT_IS_TOP_LEVEL)
  find_package(prometheus-cpp CONFIG QUIET)
endif()

if(MILLRACE_BUILD_ADMIN)
  if(DEFINED MILLRACE_BUILD_PROMETHEUS AND NOT MILLRACE_BUILD_PROMETHEUS)
    message(FATAL_ERROR "MILLRACE_BUILD_ADMIN is on and needs MILLRACE_BUILD_PROMETHEUS, which is off")
  endif()
  set(MILLRACE_BUILD_PROMETHEUS ON)
endif()

millrace_adapter(lockfree)
millrace_adapter(prometheus NEEDS "prometheus-cpp (Debian: prometheus-cpp-dev)" FOUND prometheus-cpp_FOUND)
millrace_adapter(admin NEEDS millrace::prometheus FOUND MILLRACE_BUILD_PROMETHEUS)

set(millrace_adapters ${millrace_adapters} PARENT_SCOPE)
