// Awaiting a task from a coroutine. The task runs on a worker, and the coroutine resumes on its own executor.
//
// GCC 12 destroys a lambda twice if it owns something and is written inside a co_await expression, so
// `co_await pool.submit([text] { ... })` is a double free there. Both captures below are safe.

#include <millrace/millrace.hpp>

#include <algorithm>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <iostream>
#include <string>
#include <utility>

namespace asio = boost::asio;

asio::awaitable<void> analyse(millrace::thread_pool_executor& pool, std::string text) {
  // With a completion token. This form never holds up the thread, whatever the policy.
  // A reference is safe here: the coroutine resumes only after the task has ended, even if it is cancelled.
  const auto spaces =
      co_await pool.submit([&text] { return std::ranges::count(text, ' '); }, asio::use_awaitable);
  std::cout << "words: " << spaces + 1 << '\n';

  // Awaiting the future. Under `caller_runs` or `wait`, a full pool holds up this thread.
  // This lambda owns its capture, so it has a name.
  auto reverse = [owned = std::move(text)] { return std::string(owned.rbegin(), owned.rend()); };
  const auto reversed = co_await pool.submit(std::move(reverse));
  std::cout << "reversed: " << reversed << '\n';
}

int main() {
  asio::io_context io;  // First, so that it outlives the pool that completes into it.
  millrace::thread_pool_executor pool(2);
  asio::co_spawn(io, analyse(pool, "water turns the wheel"), asio::detached);
  io.run();
}
