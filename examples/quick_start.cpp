// A handler, a periodic task and an awaited task, on one bounded pool.

#include <millrace/millrace.hpp>

#include <atomic>
#include <boost/asio.hpp>
#include <chrono>
#include <iostream>
#include <string>

namespace asio = boost::asio;
using namespace std::chrono_literals;

std::string render_page() { return "Hello, world!\n"; }

int main() {
  std::atomic<bool> is_warm = false, is_alive = false;
  const auto warm_cache = [&is_warm] { is_warm = true; };
  const auto send_heartbeat = [&is_alive] { is_alive = true; };

  asio::io_context io;
  millrace::scheduled_thread_pool_executor pool({.core_threads = 2, .max_threads = 8, .queue_capacity = 100});

  // Post a handler, as on any Asio executor. It is never rejected.
  asio::post(pool, warm_cache);

  // Run a periodic task, until `heartbeat` is destroyed.
  const millrace::scoped_periodic heartbeat = pool.schedule_at_fixed_rate(0s, 1s, send_heartbeat);

  // Await a task. It runs on a worker, and the coroutine resumes on the I/O thread.
  const auto request = [&pool]() -> asio::awaitable<void> {
    try {
      std::cout << co_await pool.submit(render_page, asio::use_awaitable);
    } catch (const millrace::rejected_execution&) {
      std::cout << "503\n";  // 8 tasks were running, and 100 waiting.
    }
  };
  asio::co_spawn(io, request, asio::detached);
  io.run();

  pool.wait_idle(1min);
  std::cout << std::boolalpha << "cache warmed: " << is_warm << "\nheartbeat sent: " << is_alive << '\n';
}
