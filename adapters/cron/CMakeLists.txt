add_library(millrace_cron src/cron.cpp src/parser.cpp src/pattern.cpp)
add_library(millrace::cron ALIAS millrace_cron)
target_link_libraries(millrace_cron PUBLIC millrace::millrace PRIVATE cctz::cctz)
millrace_library(millrace_cron ${CMAKE_CURRENT_SOURCE_DIR}/include)
