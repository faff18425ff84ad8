# The shipped core, with its real constants and layout, on a simulated machine of many processors.
get_target_property(core_sources millrace MILLRACE_CORE_SOURCES)
add_library(millrace_counted_core OBJECT ${core_sources})
target_compile_features(millrace_counted_core PUBLIC cxx_std_20)
target_compile_definitions(millrace_counted_core PUBLIC MILLRACE_SYNC_HEADER="contention/sync.hpp")
target_include_directories(millrace_counted_core PUBLIC
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(millrace_counted_core PUBLIC Boost::headers Threads::Threads)
millrace_own_target(millrace_counted_core)
# In any build type, optimising it would take longer than it saves.
target_compile_options(millrace_counted_core PRIVATE -O0)
set_target_properties(millrace_counted_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_executable(millrace_contention heap.cpp machine.cpp os.cpp scaling_test.cpp)
target_link_libraries(millrace_contention PRIVATE millrace_counted_core GTest::gtest_main)
millrace_own_target(millrace_contention)
set_source_files_properties(machine.cpp PROPERTIES COMPILE_OPTIONS -O2)

gtest_discover_tests(millrace_contention DISCOVERY_MODE PRE_TEST TEST_PREFIX Contention.)
