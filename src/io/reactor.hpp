#pragma once

#include "base/parker.hpp"
#include "io/poller_count.hpp"

#include <millrace/detail/io_driver.hpp>

#include <cstddef>
#include <cstdint>
#include <exception>

namespace millrace::detail {

struct poll_result {
  bool ran_operation = false;    ///< Wake-ups and alarms do not count.
  bool ran_out_of_work = false;  ///< The driver had stopped, and this thread has restarted it.
  std::exception_ptr error{};    ///< What the operation threw.
};

/// Shares a pool's `io_driver` among its threads. Thread-safe.
///
/// A thread that waits in the driver is interrupted by a wake-up, which is an operation like any other and so
/// may reach the wrong thread. A thread that gets one therefore reposts it while any interrupt is unanswered.
class reactor final : public interruptible {
 public:
  void attach(io_driver& driver) noexcept;
  /// Call once no thread of the pool is left to poll. Other threads may still call interrupt().
  void detach() noexcept;
  [[nodiscard]] bool has_io_objects() const noexcept;

  /// Runs at most one operation, without waiting.
  poll_result poll(poller who) noexcept;
  /// As poll(), but waits until `sleeper` is unparked or the deadline passes. May return early. Before
  /// `awake_until` it waits by polling.
  poll_result wait(poller who, parker& sleeper, time_point real_deadline, time_point awake_until) noexcept;

  /// Called by `parker`, once for each wait that it interrupts.
  void interrupt() noexcept override;
  /// Whether an interrupted thread has yet to leave wait(). It is waking, or is inside an operation.
  [[nodiscard]] bool has_unanswered_interrupt() const noexcept {
    const std::int64_t answered = answers_.load();
    return interrupts_.load() > answered;
  }

  /// Does nothing if a wake-up is already queued.
  void post_wakeup() noexcept;
  /// Once this is false, every operation that the driver had queued before the wake-up has begun.
  [[nodiscard]] bool has_queued_wakeup() const noexcept { return wakeup_queued_.load(); }

  // Called by the driver's own operations.
  void wakeup_arrived() noexcept;
  void alarm_ended(bool rang) noexcept;

  /// The first poll or wait after the driver has stopped reports `ran_out_of_work`. Until then waits have no
  /// deadline, since the alarm would count as work.
  void release_work_guard() noexcept;

  [[nodiscard]] std::uint64_t operations_run() const noexcept { return pollers_.operations_run(); }
  [[nodiscard]] std::uint64_t worker_polls() const noexcept { return pollers_.worker_polls(); }
  /// The index of a worker that recently ran operations.
  [[nodiscard]] std::size_t last_poller() const noexcept { return last_poller_.load(relaxed); }

 private:
  enum class found : std::uint8_t { nothing, operation, wakeup, alarm };
  /// What the operation that this thread is running has turned out to be.
  struct running_operation {
    found kind = found::operation;
  };

  found run(poller who, bool waits, time_point real_deadline, poll_result& result) noexcept;
  found keep_polling(poller who, const parker& sleeper, time_point until, poll_result& result) noexcept;
  bool restart_if_stopped() noexcept;
  bool set_alarm(time_point real_deadline) noexcept;
  bool pass_wakeup_on() noexcept;
  void step_aside(parker& sleeper, time_point real_deadline) const noexcept;

  mutable mutex driver_guard_;  // Guards these three, and every call of the driver but the two that poll.
  io_driver* driver_ = nullptr;
  time_point alarm_ = never;
  atomic<bool> work_guard_released_{false};  // Also read without the lock.

  // A thread counts its interrupt and then reads wakeup_queued_, or clears that and then reads the counts. So
  // no interrupt is left without a wake-up. An answer may be counted a moment before its interrupt.
  atomic<std::int64_t> interrupts_{0}, answers_{0};
  atomic<bool> wakeup_queued_{false};

  poller_count pollers_;
  atomic<std::size_t> last_poller_{poller::no_worker};  // A hint for who should poll, which orders nothing.
};

}  // namespace millrace::detail
