#pragma once

#include "base/counter.hpp"
#include "base/escaping.hpp"
#include "base/wording.hpp"

#include <millrace/detail/spin_lock.hpp>
#include <millrace/dump.hpp>

#include <exception>
#include <mutex>
#include <new>
#include <string>

namespace millrace::detail {

/// How the runs of a periodic task have gone. The thread that runs the task writes it, and any may read it.
class run_history {
 public:
  explicit run_history(wall_time now) noexcept : scheduled_at_(now) {}

  void succeeded(wall_time now) noexcept {
    last_success_.set(now);
    failures_in_a_row_.set(0);
  }

  void failed(const std::exception_ptr& error, bool is_final) noexcept {
    std::string message;
    try {
      message = shown_part(message_of(error));
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it still counts.
    }
    const std::lock_guard lock(guard_);
    last_error_.swap(message);
    failures_.add();
    failures_in_a_row_.add();
    has_ended_.set(is_final);
  }

  [[nodiscard]] bool is_failing() const noexcept { return failures_in_a_row_.get() != 0; }
  [[nodiscard]] bool ended_by_error() const noexcept { return has_ended_.get(); }

  void add_to(periodic_snapshot& snapshot) const {
    const std::lock_guard lock(guard_);
    snapshot.failures = failures_.get();
    snapshot.failures_in_a_row = failures_in_a_row_.get();
    snapshot.last_error = last_error_;
    if (const wall_time last = last_success_.get(); last != wall_time::min()) snapshot.last_success = last;
    snapshot.scheduled_at = scheduled_at_;
    snapshot.ended_by_error = has_ended_.get();
  }

 private:
  const wall_time scheduled_at_;
  reported<wall_time> last_success_{wall_time::min()};
  counter failures_, failures_in_a_row_;
  reported<bool> has_ended_;
  mutable spin_lock guard_;  // Guards the next.
  std::string last_error_;
};

}  // namespace millrace::detail
