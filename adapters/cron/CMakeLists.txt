add_library(millrace_cron
            src/cron.cpp
            src/field.cpp
            src/layout.cpp
            src/parser.cpp
            src/pattern.cpp
            src/text.cpp
            src/zone.cpp
            src/zone_database.cpp)
add_library(millrace::cron ALIAS millrace_cron)
target_link_libraries(millrace_cron PUBLIC millrace::millrace PRIVATE cctz::cctz)
millrace_library(millrace_cron ${CMAKE_CURRENT_SOURCE_DIR}/include)
millrace_compile_together(millrace_cron 0)
