#pragma GCC system_header  // For #include_next.

// Takes the place of Millrace's header, so that examples/http_server.cpp compiles unchanged into a server
// whose main thread only waits.

#include_next <millrace/task_group.hpp>

#include <chrono>

namespace millrace {

struct pool_without_run : thread_pool_executor {
  using thread_pool_executor::thread_pool_executor;

  void run() { await_termination(std::chrono::hours::max()); }
};

}  // namespace millrace

#define thread_pool_executor pool_without_run
