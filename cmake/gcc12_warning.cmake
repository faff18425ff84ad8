# Read by Millrace's own build and by its package file. The cache entry makes it once for each build directory.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13
   AND NOT MILLRACE_GCC12_WARNED)
  set(MILLRACE_GCC12_WARNED ON CACHE INTERNAL "The warning about GCC 12 has been shown")
  message(WARNING
    "Millrace: GCC 12 destroys a lambda twice if it owns something and is written inside a co_await expression:\n"
    "  co_await pool.submit([body] { ... });  // Double free.\n"
    "Name it first:\n"
    "  auto job = [body] { ... };\n"
    "  co_await pool.submit(std::move(job));\n"
    "Write options as bare braces, not as task_options{...}. GCC 13 and later, and Clang, are not affected.")
endif()
