# How the tests and the examples are built.

# A build with the tests is a developer's, so it gets the shortcuts.
if(MILLRACE_BUILD_TESTS)
  find_package(GTest REQUIRED)
  include(GoogleTest)
  if(NOT CMAKE_CROSSCOMPILING AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
    include(CheckLinkerFlag)
    check_linker_flag(CXX -fuse-ld=lld MILLRACE_HAS_LLD)
  endif()
endif()

# GCC spends a third of a program's compile time on the text of UBSan's reports. A trap stops at the same fault, and
# ASan then prints the stack. The libraries keep the reports, and the check of dynamic types that needs them.
function(_millrace_program_flags target)
  millrace_own_target(${target})
  if(MILLRACE_SANITIZE MATCHES "address" AND MILLRACE_SANITIZE MATCHES "undefined")
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fsanitize-undefined-trap-on-error>)
  endif()
endfunction()

# Gives `target` the precompiled form of tests/precompiled/<header>.hpp. It is made once for all targets, so
# `target` must add no flag or macro that changes its meaning.
function(_millrace_use_precompiled target header)
  # With position-independent code, a library and a program have different flags.
  if(NOT MILLRACE_BUILD_TESTS OR CMAKE_DISABLE_PRECOMPILE_HEADERS OR CMAKE_POSITION_INDEPENDENT_CODE)
    return()
  endif()
  set(owner millrace_precompiled_${header})
  if(NOT TARGET ${owner})
    file(CONFIGURE OUTPUT ${owner}.cpp CONTENT "")
    add_library(${owner} OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${owner}.cpp)
    target_link_libraries(${owner} PRIVATE millrace::millrace GTest::gtest)
    target_precompile_headers(${owner} PRIVATE ${PROJECT_SOURCE_DIR}/tests/precompiled/${header}.hpp)
    _millrace_program_flags(${owner})
  endif()
  target_link_libraries(${target} PRIVATE GTest::gtest)
  target_precompile_headers(${target} REUSE_FROM ${owner})
endfunction()

# millrace_program(TARGET SOURCE... [STATIC] [LIBRARIES library...] [PRECOMPILED standard|asio] [BATCH size])
# A program that uses Millrace or, with STATIC, a library for such programs. Its sources are compiled as one, or
# BATCH at a time.
function(millrace_program target)
  cmake_parse_arguments(PARSE_ARGV 1 arg STATIC "PRECOMPILED;BATCH" LIBRARIES)
  set(sources ${arg_UNPARSED_ARGUMENTS})
  if(arg_STATIC)
    add_library(${target} STATIC ${sources})
  else()
    add_executable(${target} ${sources})
    if(MILLRACE_HAS_LLD)
      target_link_options(${target} PRIVATE -fuse-ld=lld)
    endif()
  endif()
  target_link_libraries(${target} PRIVATE millrace::millrace ${arg_LIBRARIES})
  _millrace_program_flags(${target})

  list(LENGTH sources count)
  if(arg_BATCH)
    millrace_compile_together(${target} ${arg_BATCH})
  elseif(count GREATER 1)
    millrace_compile_together(${target} 0)
  endif()
  if(arg_PRECOMPILED)
    _millrace_use_precompiled(${target} ${arg_PRECOMPILED})
  endif()
endfunction()

# millrace_test_program(TARGET SOURCE... [PREFIX text] [LABEL label] [TIMEOUT seconds] [COST cost] [NUMBERED] ...)
# A program of GoogleTest cases, which also takes the arguments of millrace_program(). CTest starts the tests
# with the highest COST first. NUMBERED is for parameters that print badly in the name of a test.
function(millrace_test_program target)
  cmake_parse_arguments(PARSE_ARGV 1 arg NUMBERED "PREFIX;LABEL;TIMEOUT;COST" "")
  millrace_program(${target} ${arg_UNPARSED_ARGUMENTS})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${target} PRIVATE GTest::gtest_main)

  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 120)
    if(CMAKE_CROSSCOMPILING_EMULATOR)
      # Threads and sockets cost far more there: a test of four seconds takes 100 under qemu.
      set(arg_TIMEOUT 600)
    endif()
  endif()
  set(properties TIMEOUT ${arg_TIMEOUT})
  if(arg_LABEL)
    list(APPEND properties LABELS ${arg_LABEL})
  endif()
  if(arg_COST)
    list(APPEND properties COST ${arg_COST})
  endif()
  set(naming "")
  if(arg_NUMBERED)
    set(naming NO_PRETTY_VALUES)
  endif()
  gtest_discover_tests(${target} DISCOVERY_MODE PRE_TEST ${naming} TEST_PREFIX "${arg_PREFIX}" PROPERTIES ${properties})
endfunction()
