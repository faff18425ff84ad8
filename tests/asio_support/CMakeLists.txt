# wait builds strand_test.cpp and unwinding_test.cpp.
millrace_test_program(asio_tests bounded_test.cpp completion_test.cpp coroutine_bound_test.cpp
                      coroutine_task_test.cpp executor_test.cpp no_token_test.cpp thread_pool_test.cpp PRECOMPILED asio)

# Apart, since it replaces operator new and counts the process's threads.
millrace_test_program(asio_delivery_tests delivery_test.cpp PRECOMPILED asio)
# These sanitizers replace it themselves.
if(NOT MILLRACE_SANITIZE MATCHES "address|thread")
  target_sources(asio_delivery_tests PRIVATE ../support/watched_heap.cpp)
  target_compile_definitions(asio_delivery_tests PRIVATE MILLRACE_TEST_WATCHED_HEAP)
endif()

millrace_test_program(asio_cross_tests bounds_test.cpp cross/cross_test.cpp ../process/asio_test.cpp
                      PRECOMPILED asio)

# Each of these changes Asio's types, so they could not share a separately compiled Asio. The second needs the
# Networking TS's executors.
if(NOT TARGET separate_asio AND NOT CMAKE_CXX_FLAGS MATCHES "NO_TS_EXECUTORS")
  set(macros DISABLE_CO_AWAIT)
  # asio::executor orders its reference count with a fence, which ThreadSanitizer cannot see.
  if(NOT MILLRACE_SANITIZE MATCHES "thread")
    list(APPEND macros USE_TS_EXECUTOR_AS_DEFAULT)
  endif()
  foreach(macro ${macros})
    string(TOLOWER asio_${macro} target)
    millrace_program(${target} macros.cpp)
    target_compile_definitions(${target} PRIVATE BOOST_ASIO_${macro})
    add_test(NAME macros.${macro} COMMAND ${target})
    set_tests_properties(macros.${macro} PROPERTIES TIMEOUT 120)
  endforeach()
endif()

# The rest use GCC's command line.
if(MSVC)
  return()
endif()

# A test that only compiles, with the build's own flags and the given arguments.
function(millrace_compile_test name)
  separate_arguments(flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS}")
  add_test(NAME ${name} COMMAND_EXPAND_LISTS
           COMMAND ${CMAKE_CXX_COMPILER} ${flags} -std=c++20 -fsyntax-only
                   "-I$<JOIN:$<TARGET_PROPERTY:asio_tests,INCLUDE_DIRECTORIES>,;-I>" ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS static)
endfunction()

# <millrace/millrace.hpp> can hide a missing #include.
foreach(header bounded_strand scheduled_thread_pool_executor thread_pool_executor)
  millrace_compile_test(header_alone.${header} -include millrace/${header}.hpp -x c++ /dev/null)
endforeach()

# Passes if the compiler rejects one case of misuse.cpp with an error that matches `message`.
function(millrace_misuse case message)
  millrace_compile_test(misuse.${case} -D${case} ${CMAKE_CURRENT_SOURCE_DIR}/misuse.cpp)
  set_tests_properties(misuse.${case} PROPERTIES PASS_REGULAR_EXPRESSION "error: [^\n]*${message}" TIMEOUT 300)
endfunction()

millrace_misuse(COROUTINE_AS_HANDLER "use co_spawn or submit")
millrace_misuse(COROUTINE_POSTED_AS_HANDLER "use co_spawn or submit")
millrace_misuse(COROUTINE_AS_BLOCKING_HANDLER "use co_spawn or submit")
millrace_misuse(COROUTINE_FOR_ANOTHER_EXECUTOR "with the default executor type")
millrace_misuse(LAZY_COROUTINE_EXECUTED "lazy coroutine that would never start")
millrace_misuse(TASK_AS_SERIES "cannot be periodic")
millrace_misuse(STRAND_ON_A_BOUNDED_VIEW "(query|context)")
