add_library(millrace_lockfree lockfree.cpp)
add_library(millrace::lockfree ALIAS millrace_lockfree)
target_include_directories(millrace_lockfree PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                    $<INSTALL_INTERFACE:include>)
target_link_libraries(millrace_lockfree PUBLIC millrace::millrace)
millrace_own_target(millrace_lockfree)
