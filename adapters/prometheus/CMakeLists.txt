find_package(prometheus-cpp CONFIG REQUIRED)

add_library(millrace_prometheus src/collector.cpp src/periodic_metrics.cpp src/pool_registry.cpp src/weak_registry.cpp)
add_library(millrace::prometheus ALIAS millrace_prometheus)
target_link_libraries(millrace_prometheus PUBLIC millrace::millrace prometheus-cpp::core)
millrace_link_boost(millrace_prometheus PRIVATE nowide)
millrace_library(millrace_prometheus ${CMAKE_CURRENT_SOURCE_DIR}/include)
millrace_compile_together(millrace_prometheus 0)
