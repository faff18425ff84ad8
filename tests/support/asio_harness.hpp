#pragma once

#include "support/answer.hpp"
#include "support/counters.hpp"
#include "support/errors.hpp"
#include "support/eventually.hpp"
#include "support/gate.hpp"
#include "support/journal.hpp"

#include <millrace/millrace.hpp>

#include <gtest/gtest.h>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>

namespace millrace::test {

namespace asio = boost::asio;
using boost::system::error_code;
using namespace std::chrono_literals;

inline const error_code success;

inline int throw_error() { throw std::domain_error("the task failed"); }
inline void must_not_run() { ADD_FAILURE() << "this function should never have run"; }

/// Holds its worker until it is asked to stop, and then returns 7.
inline int run_until_stopped() {
  EXPECT_FALSE(this_task::sleep_for(patience)) << "no stop request came";
  return 7;
}

/// One call of a completion handler.
struct completion {
  error_code code{};      ///< The handler's error code, or that of its `system_error`.
  std::string message{};  ///< The `what()` of its exception.
  int value = 0;
  std::thread::id thread = std::this_thread::get_id();
};

/// A handler with no executor of its own, for any of the library's signatures. Copies share their record.
class probe {
 public:
  void operator()(error_code code) const { calls_->add({.code = code}); }

  void operator()(const std::exception_ptr& error, int value = 0) const {
    completion call{.value = value};
    try {
      if (error) std::rethrow_exception(error);
    } catch (const boost::system::system_error& failure) {
      call.code = failure.code();
      call.message = failure.what();
    } catch (const std::exception& failure) {
      call.message = failure.what();
    }
    calls_->add(std::move(call));
  }

  [[nodiscard]] bool called() const { return calls_->size() != 0; }

  /// Waits for the call, which must be the only one.
  [[nodiscard]] completion result() const {
    if (!calls_->await_size(1)) throw std::runtime_error("the handler was never called");
    EXPECT_EQ(calls_->size(), 1U) << "the handler was called again";
    return calls_->entries().front();
  }

 private:
  std::shared_ptr<journal<completion>> calls_ = std::make_shared<journal<completion>>();
};

/// Tells whether a function's captures still exist.
class capture_watch {
 public:
  [[nodiscard]] std::shared_ptr<int> capture() {
    auto owned = std::make_shared<int>(42);
    watched_ = owned;
    return owned;
  }

  /// A function that owns a capture and must never run.
  [[nodiscard]] auto doomed() {
    return [owned = capture()] { must_not_run(); };
  }

  [[nodiscard]] bool released() const { return watched_.expired(); }

 private:
  std::weak_ptr<int> watched_;
};

/// A pool whose only worker is stuck, and whose only place in the queue `oldest` has taken.
struct full_pool {
  explicit full_pool(pool_options options = {}) : pool(one_of_each(std::move(options))) {}

  void drain() {
    stuck.open();
    pool.join();
  }

  static pool_options one_of_each(pool_options options) {
    options.core_threads = options.max_threads = options.queue_capacity = 1;
    return options;
  }

  thread_pool_executor pool;
  blocker stuck{pool};
  future<int> oldest = pool.submit(answer);
};

/// Runs `io` on this thread until it is out of work.
inline void run(asio::io_context& io) {
  io.restart();
  io.run_for(patience);
  if (!io.stopped()) throw std::runtime_error("the io_context still has work");
}

/// Runs a coroutine on `io`, on this thread, to its end.
inline void run(asio::io_context& io, std::function<asio::awaitable<void>()> coroutine) {
  const probe ended;
  asio::co_spawn(io, std::move(coroutine), ended);
  run(io);
  EXPECT_EQ(ended.result().message, "");
}

/// Suspends on a timer, which a cancellation ends with an exception.
inline asio::awaitable<void> pause(std::chrono::nanoseconds length) {
  const asio::any_io_executor executor = co_await asio::this_coro::executor;
  asio::steady_timer timer(executor, length);
  co_await timer.async_wait(asio::use_awaitable);
}

/// Suspends until `holds()`, leaving the thread free.
inline asio::awaitable<void> until(std::function<bool()> holds) {
  while (!holds()) co_await pause(200us);
}

}  // namespace millrace::test
