add_library(millrace_opentelemetry src/context_storage.cpp src/task_span.cpp src/task_tracer.cpp)
add_library(millrace::opentelemetry ALIAS millrace_opentelemetry)
target_link_libraries(millrace_opentelemetry PUBLIC millrace::millrace opentelemetry-cpp::api)
# For utf8.hpp, which needs nothing else of that component.
target_include_directories(millrace_opentelemetry PRIVATE ../prometheus/include)
millrace_link_boost(millrace_opentelemetry PRIVATE core nowide)
millrace_library(millrace_opentelemetry ${CMAKE_CURRENT_SOURCE_DIR}/include)
millrace_compile_together(millrace_opentelemetry 0)
