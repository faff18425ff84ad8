// A heartbeat, a cache refresh and a retry with backoff, on one scheduled pool.

#include <millrace/millrace.hpp>

#include <atomic>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/system/system_error.hpp>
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

// No thread is held between attempts. Each is submitted anew, so that a full pool can refuse it: a scheduled
// task would pass the queue's bound.
asio::awaitable<std::string> retry_with_backoff(scheduler& pool, auto attempt) {
  asio::steady_timer backoff(co_await asio::this_coro::executor);
  for (auto delay = 10ms;; delay *= 2) {
    try {
      co_return co_await pool.submit([&attempt] { return attempt(); }, asio::use_awaitable);
    } catch (const boost::system::system_error&) {
      throw;  // Refused or cancelled: another attempt would only add to the load.
    } catch (const std::runtime_error& error) {
      if (delay > 1s) throw;
      std::cout << error.what() << ": next attempt in " << delay.count() << " ms\n";
    }
    backoff.expires_after(delay);
    co_await backoff.async_wait(asio::use_awaitable);
  }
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
