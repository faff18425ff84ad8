#pragma once

#include "base/intrusive_list.hpp"
#include "base/thread_status.hpp"
#include "wait/wait_subject.hpp"

#include <mutex>
#include <utility>

namespace millrace::detail {

/// A fair lock that lets one thread run at a time in a single-threaded pool that has spare threads. A spare
/// takes it before a job, and any thread after a wait. A thread gives it up after the job, and before a wait
/// that has no time limit. Thread-safe.
class baton final : public run_right {
 public:
  /// A thread that waits for the baton.
  class next_in_line final : public wait_subject {
   public:
    explicit next_in_line(baton& wanted) noexcept : wait_subject(wait_kind::sleep), wanted_(wanted) {}

    [[nodiscard]] bool can_go_on() const noexcept override {
      const std::lock_guard lock(wanted_.guard_);
      return !in_line.is_linked();
    }

    list_hook in_line;

   private:
    baton& wanted_;
  };

  /// Returns true if this worker or spare has the baton now. Otherwise it gets it once `self` can go on.
  bool take_or_queue(next_in_line& self) noexcept {
    if (std::exchange(thread_status::own()->held, this) == this) return true;
    const std::lock_guard lock(guard_);
    if (!std::exchange(taken_, true)) return true;
    line_.push_back(self);
    return false;
  }

  void give_up(thread_status& holder) noexcept override {
    holder.held = nullptr;
    pending_wake wake;
    const std::lock_guard lock(guard_);
    taken_ = !line_.empty();
    if (!taken_) return;
    next_in_line& next = line_.front();
    line_.pop_front();
    wake.add(next.wakeup);
  }

 private:
  spin_lock guard_;  // Guards all below.
  bool taken_ = false;
  intrusive_list<next_in_line, &next_in_line::in_line> line_;
};

}  // namespace millrace::detail
