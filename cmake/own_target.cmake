# Warnings and sanitizers for one of the project's own targets. None of it reaches a consumer.
function(millrace_own_target target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion
                         $<$<BOOL:${MILLRACE_WERROR}>:-Werror>)
  if(MILLRACE_SANITIZE)
    # GCC warns that ThreadSanitizer cannot see the fences in Asio.
    target_compile_options(${target} PRIVATE -fsanitize=${MILLRACE_SANITIZE} -fno-sanitize-recover=all
                           -fno-omit-frame-pointer $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
    target_link_options(${target} PRIVATE -fsanitize=${MILLRACE_SANITIZE})
  endif()
endfunction()
