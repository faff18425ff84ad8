# Builds every target as a user of BOOST_ASIO_SEPARATE_COMPILATION would. The matrix passes this file as
# CMAKE_PROJECT_millrace_INCLUDE.
include(${CMAKE_CURRENT_LIST_DIR}/find_boost.cmake)
millrace_find_boost(asio)
file(CONFIGURE OUTPUT separate_asio.cpp CONTENT "#include <boost/asio/impl/src.hpp>\n")
add_library(separate_asio STATIC ${PROJECT_BINARY_DIR}/separate_asio.cpp)
target_compile_definitions(separate_asio PUBLIC BOOST_ASIO_SEPARATE_COMPILATION)
target_link_libraries(separate_asio PUBLIC ${millrace_boost_targets})
link_libraries(separate_asio)

include(${CMAKE_CURRENT_LIST_DIR}/own_target.cmake)
millrace_own_target(separate_asio)
