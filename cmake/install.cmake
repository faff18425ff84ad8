# The libraries, their headers, the CMake package, the pkg-config file and the CPack archive. No installed
# file names the prefix, so it can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/millrace)

# Each library has its own targets file, so that a consumer needs only the dependencies of those it asks for.
function(millrace_install_library target component headers)
  install(TARGETS ${target} EXPORT millrace-${component} COMPONENT ${component}
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY ${headers}/ TYPE INCLUDE COMPONENT ${component})
  install(EXPORT millrace-${component} NAMESPACE millrace:: FILE ${component}-targets.cmake
          DESTINATION ${package_dir} COMPONENT ${component})
endfunction()

set(own_directory $ORIGIN)
if(APPLE)
  set(own_directory @loader_path)
endif()

millrace_install_library(millrace core include)
foreach(name IN LISTS millrace_adapters)
  set_property(TARGET millrace_${name} PROPERTY EXPORT_NAME ${name})
  set_property(TARGET millrace_${name} APPEND PROPERTY INSTALL_RPATH ${own_directory})
  millrace_install_library(millrace_${name} ${name} adapters/${name}/include)
endforeach()
if(prometheus IN_LIST millrace_adapters)
  install(DIRECTORY adapters/prometheus/ DESTINATION ${CMAKE_INSTALL_DATADIR}/millrace COMPONENT prometheus
          FILES_MATCHING PATTERN *.yml PATTERN include EXCLUDE)
endif()
if(cron IN_LIST millrace_adapters)
  install(FILES cmake/Findcctz.cmake DESTINATION ${package_dir} COMPONENT cron)
endif()
if(stacktrace IN_LIST millrace_adapters)
  install(FILES cmake/Findlibbacktrace.cmake DESTINATION ${package_dir} COMPONENT stacktrace)
endif()

write_basic_package_version_file(millrace-config-version.cmake COMPATIBILITY SameMinorVersion)
configure_file(cmake/millrace-config.cmake.in millrace-config.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/millrace-config.cmake ${PROJECT_BINARY_DIR}/millrace-config-version.cmake
              cmake/find_boost.cmake cmake/gcc12_warning.cmake
        DESTINATION ${package_dir} COMPONENT core)

file(RELATIVE_PATH pc_include_dir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
# Boost has no pkg-config file to require.
set(pc_boost_flags ${millrace_boost_include_dirs})
list(REMOVE_ITEM pc_boost_flags ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM pc_boost_flags PREPEND -I)
list(JOIN pc_boost_flags " " pc_boost_flags)
if(WIN32)
  set(pc_system_libraries "-lws2_32 -lmswsock")
endif()
configure_file(cmake/millrace.pc.in millrace.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/millrace.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT core)

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/\\.git/" "${PROJECT_SOURCE_DIR}/build" "/__pycache__/")
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
