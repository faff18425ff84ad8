// The scheduler's events for delayed and periodic tasks.

#include "scheduler/scheduler.hpp"

#include <millrace/detail/task_access.hpp>

#include <algorithm>

namespace millrace::detail {

bool scheduler::has_due_task() const noexcept {
  const time_point due = timers_.queue().next_due();
  return due != never && due <= clock_.now();
}

admission_result scheduler::schedule(task& work, time_point due, std::optional<wall_time> wall_due,
                                     task_owner& owner, bool may_wait, bool tried_spawn) {
  task_record& record = *task_access::record(work);
  const schedule_view view{.state = state(),
                           .workers = counts(),
                           .full = timers_.load() >= schedule_limits_.max_scheduled ||
                                   (record.is_coroutine && coroutines_.free_permits() == 0),
                           .tried_spawn = tried_spawn,
                           .may_wait = may_wait && may_wait_for_first_worker()};
  const admission verdict = admit_scheduled(view, limits());
  if (verdict == admission::spawn) return {verdict, begin_spawn()};
  if (verdict != admission::queue) return {verdict};

  timers_.prepare_for(record, wall_due.has_value());
  // This cannot fail for a series, whose handle has not been given out yet.
  if (!record.attach(owner, task_location::delay_queue)) return {verdict};
  if (record.is_coroutine) coroutines_.take_permit();
  task_access::disown(work);
  if (wall_due) {
    push_on_wall_clock(record, *wall_due);
    return {verdict};
  }
  // Only the first due time matters to anybody.
  changed_nothing_ = timers_.queue().next_due() < due;
  timers_need_cover_ = !changed_nothing_;
  timers_.push(record, due);
  return {verdict};
}

bool scheduler::allows_series() const noexcept {
  if (state() == run_state::running) return true;
  return state() == run_state::shutdown && schedule_limits_.run_periodic_after_shutdown &&
         !life_.destroying();
}

bool scheduler::reschedule(task_record& series) noexcept {
  const series_plan& plan = plan_of(series);
  const time_point due = plan.next();
  const std::optional<wall_time> wall_due = plan.next_wall_time();
  const bool reachable = (wall_due ? *wall_due != wall_never : due != never) || state() == run_state::running;
  if (!reachable || !allows_series() || !series.rearm()) return false;
  series.retain();
  if (wall_due) {
    push_on_wall_clock(series, *wall_due);
    return true;
  }
  timers_.push(series, due);
  // A worker that has just run a due task is about to look at the timers itself.
  timers_need_cover_ = series.is_coroutine;
  return true;
}

void scheduler::set_period(task_record& series, std::chrono::nanoseconds period) noexcept {
  series_plan& plan = plan_of(series);
  if (!plan.change_period(period, clock_.now())) return;
  const delay_queue::entry* found = timers_.queue().find(series);
  if (found == nullptr || found->due == delay_queue::condemned) return;
  const bool reachable = plan.next() != never || state() == run_state::running;
  timers_.change_due(*found, reachable ? plan.next() : delay_queue::condemned);
  timers_need_cover_ = true;
}

job scheduler::pop_scheduled() noexcept {
  const delay_queue::entry first = timers_.remove(timers_.queue().front());
  return {task_access::adopt(*first.record, first.record->origin), job_kind::due_task, first.due};
}

bool scheduler::unschedule(task_record& record) noexcept {
  const delay_queue::entry* found = timers_.queue().find(record);
  if (found == nullptr) return timers_.remove_wall_task(record);
  changed_nothing_ = found != &timers_.queue().front();
  timers_.remove(*found);
  return true;
}

std::optional<time_point> scheduler::claim_if_due(task_record& record) noexcept {
  const delay_queue::entry* found = timers_.queue().find(record);
  if (found == nullptr || found->due > clock_.now()) return std::nullopt;
  if (found->due == delay_queue::condemned) return found->due;
  if (!record.claim()) return std::nullopt;
  const time_point due = timers_.remove(*found).due;
  record.release();  // Never the last: the caller holds the future.
  return due;
}

void scheduler::check_growth() noexcept {
  if (tasks_are_stranded()) {
    spawn_if_wanted(spawn_cause::stranded);
  } else if (has_due_task()) {
    spawn_if_wanted(spawn_cause::task_due);
  }
  timers_need_cover_ = effects_.spawn == spawn_cause::none;
}

/// Somebody must wake for the next due time: the worker that would be woken for a job or, if none is idle and
/// the pool may grow, the deadline thread.
void scheduler::cover_timers() noexcept {
  const time_point due = timers_.queue().next_due();
  if (due == never || counts()[worker_status::searching] != 0) return;
  if (worker* sleeper = workers_.next_to_wake()) {
    time_point& wakes_for = workers_.times(*sleeper).wakes_for;
    if (wakes_for <= due) return;
    wakes_for = due;
    effects_.unpark[1] = sleeper;
  } else if (wants_worker(spawn_cause::task_due, {state(), counts(), {}, true, thread_may_leave()},
                          limits())) {
    effects_.check_growth_at = std::min(effects_.check_growth_at, std::max(due, next_growth_attempt_));
  }
}

}  // namespace millrace::detail
