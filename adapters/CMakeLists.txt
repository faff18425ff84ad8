# Declares MILLRACE_BUILD_<NAME> and adds the adapter, given the outside TARGETS that it NEEDS. Left unset, the
# option is on at top level if they are there. If it was asked for, a missing one is an error.
function(millrace_adapter name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" NEEDS TARGETS)
  string(TOUPPER MILLRACE_BUILD_${name} option)
  foreach(target IN LISTS arg_TARGETS)
    if(TARGET ${target})
      continue()
    elseif(${option})
      message(FATAL_ERROR "${option} is on and needs ${arg_NEEDS}, but ${target} was not found")
    elseif(PROJECT_IS_TOP_LEVEL AND NOT DEFINED ${option})
      # Nothing is cached, so the next configuration looks again.
      message(STATUS "Skipping millrace::${name}, which needs ${arg_NEEDS}")
      return()
    endif()
  endforeach()
  option(${option} "Build millrace::${name}" ${PROJECT_IS_TOP_LEVEL})
  if(${option})
    add_subdirectory(${name})
    set(millrace_adapters ${millrace_adapters} ${name} PARENT_SCOPE)
  endif()
endfunction()

if(MILLRACE_BUILD_ADMIN)
  if(DEFINED MILLRACE_BUILD_PROMETHEUS AND NOT MILLRACE_BUILD_PROMETHEUS)
    message(FATAL_ERROR "MILLRACE_BUILD_ADMIN is on and needs MILLRACE_BUILD_PROMETHEUS, which is off")
  endif()
  set(MILLRACE_BUILD_PROMETHEUS ON)
endif()

if(PROJECT_IS_TOP_LEVEL OR MILLRACE_BUILD_PROMETHEUS)
  find_package(prometheus-cpp CONFIG QUIET)
endif()
if(PROJECT_IS_TOP_LEVEL OR MILLRACE_BUILD_ADMIN)
  # Exact, or one Boost's headers could meet another's library.
  find_package(Boost ${Boost_VERSION} EXACT CONFIG QUIET COMPONENTS json)
endif()

set(millrace_adapters "")
millrace_adapter(lockfree)
millrace_adapter(prometheus TARGETS prometheus-cpp::core NEEDS "prometheus-cpp (Debian: prometheus-cpp-dev)")
millrace_adapter(admin TARGETS millrace::prometheus Boost::json
                 NEEDS "millrace::prometheus and Boost.JSON ${Boost_VERSION} (Debian: libboost-json1.81-dev)")
set(millrace_adapters ${millrace_adapters} PARENT_SCOPE)
