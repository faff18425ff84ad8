// The scheduler's events for tasks that wait for a wall time. Each joins the other scheduled tasks when it
// falls due, so workers know of one clock alone.

#include "scheduler/scheduler.hpp"

#include <algorithm>
#include <utility>

namespace millrace::detail {

bool scheduler::has_due_wall_task() const noexcept {
  const wall_time due = timers_.next_wall_time();
  return due != wall_never && due <= clock_.wall_now();
}

void scheduler::push_on_wall_clock(task_record& record, wall_time due) noexcept {
  const wall_time wall_now = clock_.wall_now();
  move_due_wall_tasks(wall_now);
  if (due <= wall_now) {
    timers_.push(record, last_wall_check_);
    return wall_task_fell_due(record, last_wall_check_);
  }
  effects_.wake_wall_thread = due < timers_.next_wall_time();
  timers_.push(record, due);
}

wall_time scheduler::check_wall_clock() noexcept {
  if (timers_.next_wall_time() != wall_never) move_due_wall_tasks(clock_.wall_now());
  return timers_.next_wall_time();
}

void scheduler::clock_jumped() noexcept {
  effects_.unpark_all = true;
  effects_.review_waits_at = time_point::min();
  effects_.wake_wall_thread = check_wall_clock() != wall_never;
}

void scheduler::move_due_wall_tasks(wall_time wall_now) noexcept {
  const time_point now = clock_.now();
  const time_point checked = std::exchange(last_wall_check_, now);
  const wall_time wall_checked = std::exchange(last_wall_reading_, wall_now);
  for (wall_time due = timers_.next_wall_time(); due != wall_never && due <= wall_now;
       due = timers_.next_wall_time()) {
    // The two agree unless the wall clock has jumped, and then the earlier would count the jump as waiting.
    const time_point counted_back = now - std::min(time_between(due, wall_now), now - checked);
    const time_point counted_on = std::min(now, after(checked, time_between(wall_checked, due)));
    wall_task_fell_due(timers_.move_first_wall_task(std::max(counted_back, counted_on)), now);
  }
}

/// Its `max_wait` and `timeout` start here, since nobody could tell when that would be.
void scheduler::wall_task_fell_due(task_record& record, time_point now) noexcept {
  timers_need_cover_ = true;
  record.announce_need();
  record_extras* extras = record.extras_if_any();
  if (extras == nullptr) return;
  const auto bring_forward = [&](task_deadline& deadline, const auto& length, time_point limit) {
    const time_point when = length ? after(now, std::max(*length, std::chrono::nanoseconds::zero())) : never;
    if (when >= std::min(deadline.when(), limit)) return;
    task_deadlines_.remove(deadline);
    task_deadlines_.add(deadline, record, when);
    effects_.check_deadlines_at = std::min(effects_.check_deadlines_at, when);
  };
  bring_forward(extras->timeout, extras->options.timeout, never);
  bring_forward(extras->expiry, extras->options.max_wait, extras->timeout.when());
}

/// Moves those that may no longer wait to where the shutdown looks for them.
void scheduler::close_wall_tasks(bool keep_series, bool keep_delayed) noexcept {
  if (state() == run_state::shutdown) {
    check_wall_clock();
    return timers_.condemn_wall_tasks_if([&](const task_record& record, wall_time due) {
      return due == wall_never || !(record.is_series ? keep_series : keep_delayed);
    });
  }
  if (!timers_.has_wall_tasks()) return;
  // One reading for all, or the time between readings would reorder them.
  const wall_time wall_now = clock_.wall_now();
  move_due_wall_tasks(wall_now);
  while (timers_.has_wall_tasks()) {
    timers_.move_first_wall_task(after(last_wall_check_, time_between(wall_now, timers_.next_wall_time())));
  }
}

}  // namespace millrace::detail
