#include "waits.hpp"

#include "watchdog.hpp"

#include <millrace/millrace.hpp>
#ifdef HAS_STACKTRACE
#include <millrace/stacktrace.hpp>
#endif

#include <boost/asio/steady_timer.hpp>
#include <iostream>
#include <mutex>
#include <stdexcept>
#include <string>

namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using millrace::thread_pool_executor;

asio::awaitable<void> pause(std::chrono::milliseconds length) {
  asio::steady_timer timer(co_await asio::this_coro::executor, length);
  co_await timer.async_wait(asio::use_awaitable);
}

asio::awaitable<void> wait_for_a_reply_that_never_comes() { return pause(24h); }

void show_and_stop(thread_pool_executor& pool) {
  wait_for_reports(1);
  std::cout << '\n' << to_string(pool.dump()) << '\n' << std::flush;
  pool.stop();
}

asio::awaitable<void> transfer(thread_pool_executor& pool, std::string payee) {
  co_await pause(100ms);
  co_await pool.submit({.name = "credit", .key = payee}, [] {}, asio::use_awaitable);
}

std::mutex prices_mutex;

void update_prices(bool is_valid) {
  prices_mutex.lock();
  if (!is_valid) throw std::invalid_argument("a price is negative");
  prices_mutex.unlock();
}

void read_prices() { const std::lock_guard lock(prices_mutex); }

}  // namespace

void lost_coroutines() {
  millrace::watchdog_options watchdog = impatient_watchdog();
  watchdog.long_suspension = 1s;
  thread_pool_executor pool({.name = "rpc", .core_threads = 1, .watchdog = watchdog});
  for (int call = 0; call < 1000; ++call)
    pool.execute({.name = "call billing"}, wait_for_a_reply_that_never_comes);
  show_and_stop(pool);
}

void stuck_key() {
  thread_pool_executor pool({.name = "accounts", .core_threads = 1, .watchdog = impatient_watchdog()});
  pool.execute({.name = "check fraud", .key = "alice"}, wait_for_a_reply_that_never_comes);
  for (const std::string account : {"alice", "bob"}) {
    for (int order = 0; order < 50; ++order) pool.execute({.name = "debit", .key = account}, [] {});
  }
  show_and_stop(pool);
}

void cycle_of_awaits() {
  millrace::watchdog_options watchdog = impatient_watchdog();
  watchdog.stalled_backlog.reset();
  thread_pool_executor pool({.name = "bank", .core_threads = 1, .watchdog = watchdog});
  pool.execute({.name = "transfer", .key = "alice"}, [&pool] { return transfer(pool, "bob"); });
  pool.execute({.name = "transfer", .key = "bob"}, [&pool] { return transfer(pool, "alice"); });
  show_and_stop(pool);
}

void unreleased_mutex() {
  millrace::pool_options options{.name = "shop", .core_threads = 1, .watchdog = impatient_watchdog()};
#ifdef HAS_STACKTRACE
  options.stacks = millrace::read_stacks();
#endif
  thread_pool_executor pool(options);
  try {
    update_prices(false);
  } catch (const std::invalid_argument& error) {
    std::cout << "update refused: " << error.what() << '\n';
  }
  pool.execute({.name = "show basket"}, read_prices);

  wait_for_reports(1);
  std::cout << '\n' << to_string(pool.dump({.stacks = true}));
  prices_mutex.unlock();
}
