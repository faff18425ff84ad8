#include <millrace/millrace.hpp>

#include <boost/asio.hpp>
#include <iostream>
#include <string>

namespace asio = boost::asio;

asio::awaitable<void> greet(millrace::thread_pool_executor& pool, std::string name) {
  try {
    // The lambda runs on a worker, and the coroutine resumes on the I/O thread.
    std::cout << co_await pool.submit([&name] { return "Hello, " + name + "!\n"; }, asio::use_awaitable);
  } catch (const millrace::rejected_execution& refusal) {
    std::cout << refusal.what() << '\n';  // 8 tasks were running and 100 waiting.
  }
}

int main() {
  asio::io_context io;
  millrace::thread_pool_executor pool({.core_threads = 2, .max_threads = 8, .queue_capacity = 100});
  asio::co_spawn(io, greet(pool, "world"), asio::detached);
  io.run();
}
