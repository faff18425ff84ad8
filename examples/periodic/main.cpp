// A heartbeat, a cache refresh and a retry with backoff, on one scheduled pool.

#include "retry.hpp"

#include <millrace/millrace.hpp>

#include <atomic>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>
#include <chrono>
#include <exception>
#include <iostream>
#include <latch>
#include <stdexcept>
#include <string>

namespace asio = boost::asio;
using namespace std::chrono_literals;
using scheduler = millrace::scheduled_thread_pool_executor;

// A fixed rate does not drift. After a stall, `coalesce` sends one beat and not a burst.
void heartbeat(scheduler& pool) {
  std::latch three_beats(3);
  auto beat = [&three_beats, count = 0]() mutable {
    if (count == 3) return;
    std::cout << "heartbeat " << ++count << '\n';
    three_beats.count_down();
  };
  const millrace::scoped_periodic heart =
      pool.schedule_at_fixed_rate(0ms, 10ms, beat, {.missed = millrace::missed_runs::coalesce});

  three_beats.wait();
}  // `heart` cancels the series and waits for it, so no run outlives the latch.

// A fixed delay rests between runs, however long one takes. This series outlives a failed run.
void cache_refresh(scheduler& pool) {
  std::atomic<int> version = 0;
  auto reload = [&version, attempt = 0]() mutable {
    if (++attempt == 1) throw std::runtime_error("the database is starting");
    version = 7;
    version.notify_all();
  };
  const millrace::scoped_periodic refresh =
      pool.schedule_with_fixed_delay(0ms, 10ms, reload, {.continue_after_error = true});

  version.wait(0);
  std::cout << "cache holds version " << version << '\n';
}

void report(const std::exception_ptr& uncaught) {
  try {
    std::rethrow_exception(uncaught);
  } catch (const std::exception& error) {
    std::cout << "a run failed: " << error.what() << '\n';
  }
}

int main() {
  asio::io_context io;
  scheduler pool({.name = "timers", .core_threads = 2, .on_uncaught = report});

  heartbeat(pool);
  cache_refresh(pool);

  auto connect = [attempt = 0]() mutable -> std::string {
    if (++attempt < 4) throw std::runtime_error("connection refused");
    return "connected";
  };
  auto outcome = asio::co_spawn(io, retry_with_backoff(pool, connect), asio::use_future);
  io.run();
  std::cout << outcome.get() << '\n';
}
