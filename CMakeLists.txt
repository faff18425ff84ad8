cmake_minimum_required(VERSION 3.21)
if(POLICY CMP0167)
  cmake_policy(SET CMP0167 NEW) # CMake 3.30 and later find Boost by its package file alone.
endif()
project(millrace VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A bounded, elastic thread pool for Boost.Asio")

option(MILLRACE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(MILLRACE_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(MILLRACE_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(MILLRACE_INSTALL "Install the library, its headers and its package files" ${PROJECT_IS_TOP_LEVEL})
option(MILLRACE_PORTABLE_OS "Use the standard-library version of the OS layer on Linux too" OFF)
option(MILLRACE_WERROR "Make warnings errors in the project's own targets" OFF)
set(MILLRACE_SANITIZE "" CACHE STRING "Sanitizers for the project's own targets, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

# Not CONFIG alone: a Boost that is only headers has no package file, and is named with
# -DBoost_NO_BOOST_CMAKE=ON -DBoost_INCLUDE_DIR=<dir>.
find_package(Boost 1.81 REQUIRED)
find_package(Threads REQUIRED)

include(cmake/gcc12_warning.cmake)
include(cmake/own_target.cmake)

add_subdirectory(src)
add_subdirectory(adapters)
include(cmake/library_version.cmake)
if(MILLRACE_INSTALL)
  include(cmake/install.cmake)
endif()

if(MILLRACE_BUILD_TESTS)
  enable_testing()
endif()
if(MILLRACE_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(MILLRACE_BUILD_TESTS)
  add_subdirectory(tests)
endif()
if(MILLRACE_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
