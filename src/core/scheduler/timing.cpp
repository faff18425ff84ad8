// The scheduler's part in `delayed_tasks`.

#include "core/scheduler/scheduler.hpp"

#include <algorithm>

namespace millrace::detail {

bool scheduler::has_due_task() const noexcept {
  const time_point due = next_due();
  return due != never && due <= clock_.now();
}

job scheduler::pop_delayed(time_point due_by) noexcept {
  return delayed_ != nullptr && delayed_->next_due() <= due_by ? delayed_->pop_first() : job{};
}

/// Ensures that a thread wakes at the next due time: the worker that would be woken for a job or, if none is
/// idle and the pool may grow, the timer thread.
void scheduler::ensure_timer_owner() noexcept {
  const time_point due = next_due();
  if (due == never || counts()[worker_status::searching] != 0) return;
  if (worker* sleeper = workers_.next_to_wake()) {
    time_point& wakes_for = workers_.times(*sleeper).wakes_for;
    if (wakes_for <= due) return;
    wakes_for = due;
    wake(sleeper->wakeup);
  } else if (wants_worker(spawn_cause::task_due, {state(), counts(), {}, true, thread_may_leave()},
                          limits())) {
    timers_.set(growth_check_, std::max(due, next_growth_attempt_));
  }
}

}  // namespace millrace::detail
