find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS json)

# The page is compiled in, so that a program needs no files beside it.
foreach(file index.html admin.css admin.js chart.js format.js)
  string(MAKE_C_IDENTIFIER ${file} variable)
  file(READ page/${file} ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS page/${file})
endforeach()
configure_file(src/page.cpp.in page.cpp @ONLY)

add_library(millrace_admin
            src/access.cpp
            src/admin_server.cpp
            src/http_server.cpp
            src/json_output.cpp
            src/patch.cpp
            src/routes.cpp
            ${CMAKE_CURRENT_BINARY_DIR}/page.cpp)
add_library(millrace::admin ALIAS millrace_admin)
target_include_directories(millrace_admin
                           PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>
                           PRIVATE src)
target_link_libraries(millrace_admin PUBLIC millrace::millrace PRIVATE millrace::prometheus Boost::json)
millrace_own_target(millrace_admin)
