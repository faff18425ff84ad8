# The page is compiled in, so that a program needs no files beside it.
set(page_entries "")
foreach(file index.html admin.css admin.js api.js chart.js dom.js draft.js dumps.js entry.js figures.js format.js
             history.js limiters.js periodic.js settings.js stacks.js table.js tabs.js tenants.js trouble.js waits.js
             wording.js workers.js)
  file(READ page/${file} content)
  string(REGEX REPLACE ".*[.]" "" type ${file})
  string(REPLACE index.html "" path /${file})
  string(APPEND page_entries "      page_file{\"${path}\", ${type}, R\"page(${content})page\"},\n")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${file})
endforeach()
configure_file(src/page.cpp.in page.cpp @ONLY)

add_library(millrace_admin
            src/access.cpp
            src/admin_server.cpp
            src/dump_to_json.cpp
            src/http_server.cpp
            src/instances.cpp
            src/json_input.cpp
            src/json_output.cpp
            src/patch.cpp
            src/routes.cpp
            src/settings.cpp
            src/to_json.cpp
            ${CMAKE_CURRENT_BINARY_DIR}/page.cpp)
add_library(millrace::admin ALIAS millrace_admin)
target_include_directories(millrace_admin PRIVATE src)
target_link_libraries(millrace_admin PUBLIC millrace::millrace PRIVATE millrace::prometheus Boost::json)
millrace_link_boost(millrace_admin PRIVATE algorithm beast date_time nowide)
millrace_library(millrace_admin ${CMAKE_CURRENT_SOURCE_DIR}/include)
millrace_compile_together(millrace_admin 0)
