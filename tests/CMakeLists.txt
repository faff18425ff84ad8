# One more suite, ecosystem, needs a newer Boost and a Redis server, and is built only when it is named.
# base and api have too few tests for programs of their own, so core builds them.
set(suites core locals wait limits groups time io sizing asio_support observe process
    layers servers adapters beast stacktrace opentelemetry
    interleavings contention stress compatibility docs package)
set(MILLRACE_TEST_SUITES "" CACHE STRING "The directories of tests/ to build, as a list; empty for all")
if(MILLRACE_TEST_SUITES)
  set(suites ${MILLRACE_TEST_SUITES})
elseif(MILLRACE_SANITIZE)
  # The simulated machines switch stacks behind a sanitizer's back,
  # and a consumer would not link the sanitizer's runtime. The compatibility suite runs no code that others do not.
  list(REMOVE_ITEM suites interleavings contention package compatibility)
elseif(MSVC)
  # The simulated machines need POSIX, and the consumers are built with GCC's flags.
  list(REMOVE_ITEM suites interleavings contention package)
endif()

# ThreadSanitizer can find nothing in a program that starts no thread.
set(build_single_threaded ON)
if(MILLRACE_SANITIZE MATCHES "thread")
  set(build_single_threaded OFF)
endif()
set(has_linux_layer OFF)
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND NOT MILLRACE_PORTABLE_OS)
  set(has_linux_layer ON)
endif()

# Adds the lock-free queue, if it is built, to the kinds of support/queue_kinds.hpp.
function(millrace_test_every_queue target)
  if(TARGET millrace::lockfree)
    target_link_libraries(${target} PRIVATE millrace::lockfree)
    target_compile_definitions(${target} PRIVATE MILLRACE_TEST_LOCKFREE)
  endif()
endfunction()

foreach(suite IN LISTS suites)
  add_subdirectory(${suite})
endforeach()
