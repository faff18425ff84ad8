# These programs read /proc and set Linux's resource limits.
if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  return()
endif()

find_package(CLI11 CONFIG REQUIRED)

function(millrace_stress_program target)
  add_executable(${target} ${ARGN})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${target} PRIVATE millrace::millrace)
  if(MILLRACE_BUILD_LOCKFREE)
    target_link_libraries(${target} PRIVATE millrace::lockfree)
    target_compile_definitions(${target} PRIVATE MILLRACE_TEST_LOCKFREE)
  endif()
  millrace_own_target(${target})
endfunction()

function(millrace_stress_suite target)
  millrace_stress_program(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE GTest::gtest_main)
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
endfunction()

millrace_stress_program(soak soak/asio_pool.cpp soak/audit.cpp soak/main.cpp soak/plan.cpp soak/producer.cpp
                        soak/round.cpp)
target_link_libraries(soak PRIVATE CLI11::CLI11)
add_test(NAME soak.short COMMAND soak --tasks 300000 --seed 1)
set_tests_properties(soak.short PROPERTIES TIMEOUT 300)

millrace_stress_suite(millrace_limit_tests exhaustion/limits_test.cpp)

# ThreadSanitizer's operator new cannot be replaced.
if(NOT MILLRACE_SANITIZE MATCHES "thread")
  target_sources(soak PRIVATE heap.cpp)
  target_compile_definitions(soak PRIVATE MILLRACE_TEST_HEAP)

  millrace_stress_suite(millrace_exhaustion_tests exhaustion/asio_test.cpp exhaustion/core_test.cpp heap.cpp)
  # Asio then allocates with operator new too.
  foreach(target soak millrace_exhaustion_tests)
    target_compile_definitions(${target} PRIVATE BOOST_ASIO_DISABLE_STD_ALIGNED_ALLOC BOOST_ASIO_DISABLE_BOOST_ALIGN)
    target_compile_options(${target} PRIVATE -UBOOST_ASIO_SEPARATE_COMPILATION)  # That copy would not.
  endforeach()
endif()
