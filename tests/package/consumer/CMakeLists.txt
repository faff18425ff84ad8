# It names no C++ standard, Boost or threads: millrace::millrace must bring them.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)

if(FROM_DIRECTORY)
  add_subdirectory(${FROM_DIRECTORY} millrace)
elseif(FROM_GIT)
  include(FetchContent)
  FetchContent_Declare(millrace GIT_REPOSITORY ${FROM_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(millrace)
else()
  # Twice, as happens in a larger project.
  find_package(millrace 0.1 REQUIRED)
  find_package(millrace 0.1 REQUIRED COMPONENTS ${COMPONENTS})
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE millrace::millrace)

if(COMPONENTS)
  add_executable(adapters adapters.cpp)
  target_link_libraries(adapters PRIVATE millrace::lockfree millrace::admin)
endif()
