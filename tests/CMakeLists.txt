find_package(GTest REQUIRED)
include(GoogleTest)

# One more suite, ecosystem, needs a newer Boost and a Redis server, and is built only when it is named.
set(suites policy core features requests calendar sizing asio context servers adapters interleavings contention
    stress compatibility docs package)
set(MILLRACE_TEST_SUITES "" CACHE STRING "The directories of tests/ to build, as a list; empty for all")
if(MILLRACE_TEST_SUITES)
  set(suites ${MILLRACE_TEST_SUITES})
elseif(MILLRACE_SANITIZE)
  # The simulated machines switch stacks behind a sanitizer's back,
  # and a consumer would not link the sanitizer's runtime. The compatibility suite runs no code that others do not.
  list(REMOVE_ITEM suites interleavings contention package compatibility)
endif()

# Most of a test file's compile time goes to the headers and templates that its neighbours share.
function(millrace_compile_together target batch_size)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE ${batch_size})
  # GCC then takes each source for a header, in which an unnamed namespace would be a mistake.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

foreach(suite IN LISTS suites)
  add_subdirectory(${suite})
endforeach()
