find_package(prometheus-cpp CONFIG REQUIRED)

add_library(millrace_prometheus src/collector.cpp src/pool_registry.cpp)
add_library(millrace::prometheus ALIAS millrace_prometheus)
target_include_directories(millrace_prometheus PUBLIC
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(millrace_prometheus PUBLIC millrace::millrace prometheus-cpp::core)
millrace_own_target(millrace_prometheus)
