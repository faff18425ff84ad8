# A shared object with hidden visibility that links every component, and a program that uses it.
cmake_minimum_required(VERSION 3.21)
project(plugin LANGUAGES CXX)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

find_package(millrace REQUIRED COMPONENTS ${COMPONENTS})

add_library(plugin SHARED plugin.cpp)
target_link_libraries(plugin PUBLIC millrace::millrace)
target_link_options(plugin PRIVATE LINKER:--no-undefined)
foreach(component IN LISTS COMPONENTS)
  string(TOUPPER WITH_${component} definition)
  target_compile_definitions(plugin PRIVATE ${definition})
  target_link_libraries(plugin PRIVATE millrace::${component})
endforeach()

add_executable(host host.cpp)
target_link_libraries(host PRIVATE plugin)
