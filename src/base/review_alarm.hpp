#pragma once

#include "base/parker.hpp"

#include <algorithm>
#include <mutex>

namespace millrace::detail {

/// Schedules the next review of the process's blocked waits for deadlock and starvation. One of the blocked
/// threads, the *keeper*, sleeps until then and does the review. Thread-safe; its lock is always taken last.
class review_alarm {
 public:
  static review_alarm& of_process() noexcept { return process_wide<review_alarm>(); }

  /// Requests a review by `real_time`, for a change that a wait depends on. Does nothing if nobody waits.
  void request(time_point real_time = time_point::min()) noexcept {
    pending_wake wake;
    const std::lock_guard lock(guard_);
    if (keeper_ == nullptr) return;
    const time_point before = due_locked();
    wanted_ = std::min(wanted_, real_time);
    if (due_locked() < before) wake.add(*keeper_);
  }

  /// `keeper` is null if no wait is blocked. A new keeper is woken if a review has been requested.
  void set_keeper(parker* keeper) noexcept {
    pending_wake wake;
    const std::lock_guard lock(guard_);
    keeper_ = keeper;
    if (keeper == nullptr) wanted_ = never;
    if (wanted_ != never) wake.add(*keeper);
  }

  void review_began() noexcept {
    const std::lock_guard lock(guard_);
    wanted_ = never;
  }

  /// Keeps the reviews of many waits from taking more than a small share of a processor.
  void pause_until(time_point real_time) noexcept {
    const std::lock_guard lock(guard_);
    not_before_ = real_time;
  }

  [[nodiscard]] time_point due() const noexcept {
    const std::lock_guard lock(guard_);
    return due_locked();
  }

  /// As due(), ignoring the pause.
  [[nodiscard]] time_point wanted() const noexcept {
    const std::lock_guard lock(guard_);
    return wanted_;
  }

 private:
  [[nodiscard]] time_point due_locked() const noexcept { return std::max(wanted_, not_before_); }

  mutable spin_lock guard_;  // Guards all below.
  parker* keeper_ = nullptr;
  time_point wanted_ = never;
  time_point not_before_ = time_point::min();
};

}  // namespace millrace::detail
