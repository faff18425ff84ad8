// A full pool says no: as an exception, an error code or a completion. Or its policy makes the caller work.

#include <millrace/millrace.hpp>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/io_context.hpp>
#include <exception>
#include <iostream>
#include <latch>

namespace asio = boost::asio;

int main() {
  std::latch release(1);
  asio::io_context io;
  millrace::thread_pool_executor pool({.name = "small", .max_threads = 1, .queue_capacity = 1});
  pool.execute([&release] { release.wait(); });  // Takes the only worker.
  pool.execute([] {});                           // Takes the only place in the queue.

  try {
    pool.execute([] {});
  } catch (const millrace::rejected_execution& refusal) {
    if (refusal.code() == millrace::errc::saturated) std::cout << "execute: threw\n";
  }

  if (pool.try_execute([] {}) == millrace::errc::saturated) std::cout << "try_execute: returned an error\n";

  pool.submit([] {}, asio::bind_executor(io, [](const std::exception_ptr& error) {
                if (error) std::cout << "submit with a token: completed with an error\n";
              }));
  io.run();

  pool.reconfigure({.on_full = millrace::rejection::caller_runs()});
  pool.execute([] { std::cout << "caller_runs: ran in the caller\n"; });

  release.count_down();
  pool.join();
  std::cout << "completed: " << pool.stats().completed << ", rejected: " << pool.stats().rejected << '\n';
}
