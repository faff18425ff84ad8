# Warnings and sanitizers for one of the project's own targets. None of it reaches a consumer.
function(millrace_own_target target)
  if(MSVC)
    _millrace_own_msvc_target(${target})
    return()
  endif()
  # Clang's -Wconversion includes sign conversions and GCC's does not; this makes them agree.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion
                         $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-sign-conversion>
                         $<$<BOOL:${MILLRACE_WERROR}>:-Werror>)
  if(MILLRACE_BUILD_TESTS)
    # GCC otherwise spends a seventh of its time collecting garbage, to stay in a small heap.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=786432>)
  endif()
  if(MILLRACE_SANITIZE)
    # GCC warns that ThreadSanitizer cannot see the fences in Asio.
    target_compile_options(${target} PRIVATE -fsanitize=${MILLRACE_SANITIZE} -fno-sanitize-recover=all
                           -fno-omit-frame-pointer $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
    target_link_options(${target} PRIVATE -fsanitize=${MILLRACE_SANITIZE})
    if(MILLRACE_SANITIZE STREQUAL "thread")
      # Clang's own operator new would clash with those of the tests that count allocations.
      target_link_options(${target} PRIVATE $<$<CXX_COMPILER_ID:Clang>:-fno-sanitize-link-c++-runtime>)
    endif()
  endif()
endfunction()

# The same for compilers with MSVC's command line, which include clang-cl.
function(_millrace_own_msvc_target target)
  # A unity build needs /bigobj, and the admin page is UTF-8. C5030 is about the [[gnu::]] attributes, which are
  # only hints, and C4324 about padding that alignas asks for.
  target_compile_options(${target} PRIVATE /W4 /permissive- /bigobj /utf-8 /wd5030 /wd4324
                         $<$<BOOL:${MILLRACE_WERROR}>:/WX>)
  if(MILLRACE_SANITIZE STREQUAL "address" AND CMAKE_CXX_COMPILER_ID STREQUAL "MSVC")
    target_compile_options(${target} PRIVATE /fsanitize=address)
  elseif(MILLRACE_SANITIZE)
    message(FATAL_ERROR "MILLRACE_SANITIZE can only be address with MSVC, and must be empty with clang-cl")
  endif()
endfunction()

# Most of a file's compile time goes to the headers and templates that its neighbours share. A `batch_size` of 0
# puts all the sources in one batch.
function(millrace_compile_together target batch_size)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE ${batch_size})
  # GCC then takes each source for a header, in which an unnamed namespace would be a mistake.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()
