#pragma once

#include "sync/parker.hpp"

#include <millrace/detail/spin_lock.hpp>

#include <algorithm>
#include <mutex>

namespace millrace::detail {

/// When all the process's blocked waits are next to be reviewed. One of their threads, the keeper, sleeps
/// until then. Thread-safe, and its lock comes after every other.
class review_alarm {
 public:
  static review_alarm& of_process() noexcept { return process_wide<review_alarm>(); }

  /// Something that a wait needs has changed, or will have by then. Does nothing if nobody waits.
  void request(time_point real_time = time_point::min()) noexcept {
    pending_wake wake;
    const std::lock_guard lock(guard_);
    if (keeper_ == nullptr) return;
    const time_point before = due_locked();
    wanted_ = std::min(wanted_, real_time);
    if (due_locked() < before) wake.add(*keeper_);
  }

  /// Null if there is none. A new one is woken if it has a time to keep.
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

  /// As due(), but for the pause.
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
