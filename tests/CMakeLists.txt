find_package(GTest REQUIRED)
include(GoogleTest)

set(suites core features asio servers adapters interleavings stress docs package)
set(MILLRACE_TEST_SUITES "" CACHE STRING "The directories of tests/ to build, as a list; empty for all")
if(MILLRACE_TEST_SUITES)
  set(suites ${MILLRACE_TEST_SUITES})
elseif(MILLRACE_SANITIZE)
  # Relacy switches stacks behind a sanitizer's back, and a consumer would not link the sanitizer's runtime.
  list(REMOVE_ITEM suites interleavings package)
endif()

foreach(suite IN LISTS suites)
  add_subdirectory(${suite})
endforeach()
