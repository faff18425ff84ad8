cmake_minimum_required(VERSION 3.21)
project(millrace VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "A bounded, elastic thread pool for Boost.Asio")

option(MILLRACE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(MILLRACE_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(MILLRACE_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(MILLRACE_PORTABLE_OS "Use the standard-library version of the OS layer on Linux too" OFF)
option(MILLRACE_WERROR "Make warnings errors in the project's own targets" OFF)
set(MILLRACE_SANITIZE "" CACHE STRING "Sanitizers for the project's own targets, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

find_package(Boost 1.81 CONFIG REQUIRED)
find_package(Threads REQUIRED)

include(cmake/own_target.cmake)

add_subdirectory(src)
add_subdirectory(adapters)

if(MILLRACE_BUILD_TESTS)
  enable_testing()
endif()
if(MILLRACE_BUILD_EXAMPLES AND EXISTS ${PROJECT_SOURCE_DIR}/examples/CMakeLists.txt)
  add_subdirectory(examples)
endif()
if(MILLRACE_BUILD_TESTS AND EXISTS ${PROJECT_SOURCE_DIR}/tests/CMakeLists.txt)
  add_subdirectory(tests)
endif()
if(MILLRACE_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
