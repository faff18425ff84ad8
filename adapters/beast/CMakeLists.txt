# Only headers, so that it follows each user's BOOST_ASIO_* macros.
add_library(millrace_beast INTERFACE)
add_library(millrace::beast ALIAS millrace_beast)
target_include_directories(millrace_beast INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(millrace_beast INTERFACE millrace::millrace)
millrace_link_boost(millrace_beast INTERFACE beast)
