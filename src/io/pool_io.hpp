#pragma once

#include "core/pool/thread_context.hpp"
#include "io/busy_polling.hpp"
#include "io/fallback_state.hpp"
#include "io/io_demand.hpp"
#include "io/io_thread.hpp"
#include "io/shared_context.hpp"

#include <chrono>
#include <cstdint>

namespace millrace::detail {

/// An interrupted thread that takes longer to leave the reactor is taken to be inside an operation.
inline constexpr std::chrono::milliseconds time_to_answer{100};

/// Whether this thread is serving the pool inside `run()`.
inline bool is_runner(const pool_core& pool) noexcept {
  return this_thread().pool == &pool && this_thread().self == nullptr;
}

/// Runs I/O operations on a pool's threads. Observers do not see an operation as a job, only the completion
/// that it queues.
class pool_io final : public driver {
 public:
  pool_io(pool_core& pool, bool timing, std::chrono::nanoseconds busy_poll);

  bool poll() noexcept override;
  driver_wait wait(parker& sleeper, time_point real_deadline) noexcept override;

  /// Workers poll from now on.
  void start_polling() noexcept;
  /// Returns true if no operation was ready or in progress. Asio does not show its queue, so this waits for
  /// the pool's threads to go through it, for a moment even if the deadline has passed.
  bool is_idle(time_point real_deadline) noexcept;

  reactor operations;
  io_demand demand;
  io_thread_handle io_thread{operations};
  /// The state that the caller of `run()` writes. It is not one of the scheduler's workers, and has no queue.
  worker runner;
  fallback_state fallbacks{operations, io_thread.sleeper(), runner};
  shared_context context{operations};

 private:
  void interrupt() noexcept override { operations.interrupt(); }
  void recall_other_pollers(time_point real_deadline) noexcept override;
  void wake_handler_thread() noexcept override {
    if (!is_runner(pool_)) runner.wakeup.unpark();
  }
  [[nodiscard]] std::uint64_t worker_polls() const noexcept override { return operations.worker_polls(); }
  [[nodiscard]] std::size_t last_poller() const noexcept override { return operations.last_poller(); }

  [[nodiscard]] poller this_poller() const noexcept;
  io_phase leave_reactor(const poll_result& result) noexcept;
  void report_rare_result(const poll_result& result) noexcept;
  bool interrupt_fallbacks() noexcept;

  pool_core& pool_;
  busy_polling busy_;
};

inline pool_io& io_of(const pool_core& pool) noexcept { return static_cast<pool_io&>(pool.io()); }

}  // namespace millrace::detail
