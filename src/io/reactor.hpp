#pragma once

#include "sync/parker.hpp"

#include <millrace/detail/io_driver.hpp>
#include <millrace/detail/sync.hpp>

#include <cstddef>
#include <cstdint>

namespace millrace::detail {

/// Shares a pool's `io_driver` among its threads, one at a time. Thread-safe.
class reactor final : public interruptible {
 public:
  static constexpr std::size_t nobody = SIZE_MAX;

  void attach(io_driver& driver) noexcept;
  /// Once no thread of the pool is left to poll. Others may still be about to interrupt.
  void detach() noexcept;

  void start_if_needed() noexcept {
    if (dormant_.load(relaxed)) driver_->start_if_needed();
  }
  void mark_started() noexcept { dormant_.store(false, relaxed); }

  /// For a worker between jobs. Does nothing while another thread polls. True if it found operations.
  bool poll(std::size_t worker) noexcept;
  /// Polls until there are operations, `sleeper` is unparked or the deadline passes. May return early.
  /// `worker` may be `nobody`. True if it found operations.
  bool wait(std::size_t worker, parker& sleeper, time_point real_deadline) noexcept;
  void interrupt() noexcept override;

  /// Changes whenever a worker polls or tries to.
  [[nodiscard]] std::uint64_t worker_polls() const noexcept { return worker_polls_.load(relaxed); }
  /// The worker that last found operations.
  [[nodiscard]] std::size_t last_poller() const noexcept { return last_poller_.load(relaxed); }

 private:
  bool try_take() noexcept;
  bool give_back(std::size_t worker, std::size_t found) noexcept;
  void count_poll() noexcept;

  atomic<bool> dormant_{false};
  mutex driver_guard_;  // Keeps detach() from overtaking interrupt().
  io_driver* driver_ = nullptr;

  alignas(line_size) atomic<bool> taken_{false};
  // Hints for who should poll. They order nothing, and a lost update only delays a decision.
  atomic<std::uint64_t> worker_polls_{0};
  atomic<std::size_t> last_poller_{nobody};
};

}  // namespace millrace::detail
