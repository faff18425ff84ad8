find_package(GTest REQUIRED)
include(GoogleTest)

foreach(suite core features asio servers adapters interleavings stress package)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${suite}/CMakeLists.txt)
    add_subdirectory(${suite})
  endif()
endforeach()
