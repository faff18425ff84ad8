add_library(millrace_stacktrace
            src/capture.cpp
            src/short_name.cpp
            src/stacktrace.cpp
            src/symbols.cpp
            src/worker_frames.cpp)
add_library(millrace::stacktrace ALIAS millrace_stacktrace)
target_link_libraries(millrace_stacktrace PUBLIC millrace::millrace PRIVATE libbacktrace::libbacktrace)
millrace_link_boost(millrace_stacktrace PRIVATE core)
millrace_library(millrace_stacktrace ${CMAKE_CURRENT_SOURCE_DIR}/include)
millrace_compile_together(millrace_stacktrace 0)
