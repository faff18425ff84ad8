# These programs read /proc and set Linux's resource limits.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

find_package(CLI11 CONFIG REQUIRED)

millrace_program(soak soak/asio_pool.cpp soak/audit.cpp soak/busy_scope.cpp soak/limiter_round.cpp soak/main.cpp soak/plan.cpp
                 soak/producer.cpp soak/round.cpp mixed/round.cpp LIBRARIES CLI11::CLI11)
target_include_directories(soak PRIVATE ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src)
# The core has a name that one of Asio's would shadow.
set_source_files_properties(soak/busy_scope.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Slow to compile, so it is built beside the rest.
set_source_files_properties(mixed/round.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_test(NAME soak.short COMMAND soak --tasks 300000 --mixed 0 --seed 1)
add_test(NAME soak.mixed COMMAND soak --tasks 0 --mixed 150 --seed 1)
set_tests_properties(soak.short soak.mixed PROPERTIES TIMEOUT 300 COST 10)

millrace_test_program(millrace_rlimit_tests exhaustion/limits_test.cpp PRECOMPILED standard TIMEOUT 300 NUMBERED)
set(programs soak millrace_rlimit_tests)

# ThreadSanitizer's operator new cannot be replaced.
if(NOT MILLRACE_SANITIZE MATCHES "thread")
  target_sources(soak PRIVATE heap.cpp)
  target_compile_definitions(soak PRIVATE MILLRACE_TEST_HEAP)
  # Apart, so that the compiler cannot inline the replacement and drop allocations that a test counts.
  set_source_files_properties(heap.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

  millrace_test_program(millrace_exhaustion_tests exhaustion/asio_test.cpp exhaustion/core_test.cpp heap.cpp
                        TIMEOUT 300 COST 2 NUMBERED)
  list(APPEND programs millrace_exhaustion_tests)
  # Asio then allocates with operator new too.
  foreach(target soak millrace_exhaustion_tests)
    target_compile_definitions(${target} PRIVATE BOOST_ASIO_DISABLE_STD_ALIGNED_ALLOC BOOST_ASIO_DISABLE_BOOST_ALIGN)
    target_compile_options(${target} PRIVATE -UBOOST_ASIO_SEPARATE_COMPILATION)  # That copy would not.
  endforeach()
endif()

if(MILLRACE_BUILD_LOCKFREE)
  foreach(target IN LISTS programs)
    target_link_libraries(${target} PRIVATE millrace::lockfree)
    target_compile_definitions(${target} PRIVATE MILLRACE_TEST_LOCKFREE)
  endforeach()
endif()
