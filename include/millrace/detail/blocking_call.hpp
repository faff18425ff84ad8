#pragma once

#include <millrace/detail/blocking_scope.hpp>
#include <millrace/detail/core_api.hpp>
#include <millrace/detail/pool_base.hpp>
#include <millrace/detail/stop_callback.hpp>
#include <millrace/errors.hpp>
#include <millrace/pool_control.hpp>

#include <chrono>
#include <concepts>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <source_location>
#include <stop_token>
#include <utility>

namespace millrace::detail {

/// One call of a function on a worker, shared by the handler that makes it and the thread that waits for it.
/// Either the handler starts or the waiter gives up, never both.
template <std::invocable F>
class blocking_call {
 public:
  /// Returns or throws as `function` does. Throws `errc::shut_down` if the pool stops before it has started.
  static void make(pool_base& pool, pool_core& core, F& function) {
    // Both outlive the pool, which whoever sees the function's effects may destroy.
    const std::optional<pool_control> control = weak_pool(pool).lock();
    const std::stop_token shutdown = pool.shutdown_token();

    if (!pool.is_shutdown() || !has_stopped(*control)) {
      const auto call = std::make_shared<blocking_call>();
      post_handler(core, task([call, &function] { call->run(function); }, std::source_location()));
      if (call->wait(*control, shutdown)) return;
    }
    throw rejected_execution(errc::shut_down, control->name());
  }

 private:
  enum class phase { queued, running, done, abandoned };

  static bool has_stopped(const pool_control& pool) { return pool.stats().state >= run_state::stop; }

  void run(F& function) {
    std::unique_lock lock(mutex_);
    if (phase_ == phase::abandoned) return;
    phase_ = phase::running;
    lock.unlock();
    try {
      function();
    } catch (...) {
      error_ = std::current_exception();
    }
    lock.lock();
    phase_ = phase::done;
    finished_.notify_one();
  }

  /// False if the function will never run.
  bool wait(const pool_control& pool, const std::stop_token& shutdown) {
    // A stopped pool keeps its handlers until it is destroyed, and signals only the start of its shutdown.
    constexpr std::chrono::milliseconds poll_period{5};
    const auto done = [this] { return phase_ == phase::done; };
    const blocking_scope blocked(blocked_in::library);
    const stop_callback on_shutdown(shutdown, [this] {
      const std::scoped_lock lock(mutex_);
      finished_.notify_one();
    });
    std::unique_lock lock(mutex_);
    finished_.wait(lock, [&] { return done() || shutdown.stop_requested(); });
    while (phase_ == phase::queued) {
      if (has_stopped(pool)) {
        phase_ = phase::abandoned;
        return false;
      }
      finished_.wait_for(lock, poll_period, done);
    }
    finished_.wait(lock, done);
    lock.unlock();
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
    return true;
  }

  std::mutex mutex_;
  std::condition_variable finished_;
  phase phase_ = phase::queued;  // Guarded by mutex_.
  std::exception_ptr error_;     // The worker's while `running`, and the waiter's once `done`.
};

}  // namespace millrace::detail
