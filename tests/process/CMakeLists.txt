# With the other tests that fork, or that change their process. asio_support builds asio_test.cpp.
set(sources process_test.cpp ../core/on_throw_test.cpp ../core/turnover_test.cpp)
if(has_linux_layer)
  list(APPEND sources ../base/linux_inheritance_test.cpp)
endif()
millrace_test_program(millrace_process_tests ${sources} PRECOMPILED standard NUMBERED LIBRARIES ${CMAKE_DL_LIBS})

# Only a static library gives a plugin a copy of its own. The test loads it with dlopen(), which a static
# program lacks.
if(NOT BUILD_SHARED_LIBS AND NOT MILLRACE_SANITIZE AND NOT WIN32 AND NOT CMAKE_EXE_LINKER_FLAGS MATCHES "-static( |$)")
  add_library(millrace_test_plugin MODULE plugin.cpp)
  target_include_directories(millrace_test_plugin PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(millrace_test_plugin PRIVATE millrace::millrace)
  millrace_own_target(millrace_test_plugin)
  add_dependencies(millrace_process_tests millrace_test_plugin)
  target_compile_definitions(millrace_process_tests PRIVATE MILLRACE_TEST_PLUGIN="$<TARGET_FILE:millrace_test_plugin>")
endif()
