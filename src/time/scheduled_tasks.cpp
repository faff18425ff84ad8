#include "time/scheduled_tasks.hpp"

#include "time/deadlines.hpp"
#include "time/scheduling_policy.hpp"

#include <algorithm>
#include <utility>

namespace millrace::detail {

admission_result scheduled_tasks::schedule(scheduler& state, task& work, time_point due,
                                           std::optional<wall_time> wall_due, bool may_wait,
                                           bool tried_spawn) {
  const schedule_view view{.state = state.state(),
                           .workers = state.counts(),
                           .full = tasks_.load() >= limits_.max_scheduled,
                           .tried_spawn = tried_spawn,
                           .may_wait = may_wait && state.may_wait_for_first_worker()};
  const admission verdict = admit_scheduled(view, state.limits());
  if (verdict == admission::spawn) return {verdict, state.begin_spawn()};
  if (verdict != admission::queue) return {verdict};

  state.activate(*this);
  state.set_delayed_tasks(*this);
  task_record& record = *task_access::record(work);
  tasks_.prepare_for(record, wall_due.has_value());
  // This cannot fail for a periodic task, whose handle has not been given out yet.
  if (!record.attach(pool_, task_location::delay_queue)) return {verdict};
  task_access::disown(work);
  if (wall_due) {
    push_on_wall_clock(state, record, *wall_due);
    return {verdict};
  }
  // Only the earliest due time affects the scheduler.
  next_due() < due ? state.changed_nothing() : state.due_time_changed();
  tasks_.push(record, due);
  return {verdict};
}

bool scheduled_tasks::allows_periodic(const scheduler& state) const noexcept {
  if (state.state() == run_state::running) return true;
  return state.state() == run_state::shutdown && limits_.run_periodic_after_shutdown &&
         !state.life().destroying();
}

bool scheduled_tasks::reschedule(scheduler& state, task_record& periodic) noexcept {
  const periodic_plan& plan = plan_of(periodic);
  const time_point due = plan.next_due();
  const std::optional<wall_time> wall_due = plan.next_wall_time();
  const bool reachable =
      (wall_due ? *wall_due != wall_never : due != never) || state.state() == run_state::running;
  if (!reachable || !allows_periodic(state) || !periodic.rearm()) return false;

  tasks_.failures().rescheduled(plan_of(periodic));
  periodic.retain();
  if (wall_due) {
    push_on_wall_clock(state, periodic, *wall_due);
    return true;
  }
  tasks_.push(periodic, due);
  // A worker that has just run a due task is about to look at the due times itself.
  if (periodic.is_resumable) state.due_time_changed();
  return true;
}

void scheduled_tasks::set_period(scheduler& state, task_record& periodic,
                                 std::chrono::nanoseconds period) noexcept {
  periodic_plan& plan = plan_of(periodic);
  if (!plan.change_period(period, pool_.clock().now())) return;
  const delay_queue::entry* found = tasks_.queue().find(periodic);
  if (found == nullptr || found->due == cancelled_by_shutdown) return;

  const bool reachable = plan.next_due() != never || state.state() == run_state::running;
  tasks_.change_due(*found, reachable ? plan.next_due() : cancelled_by_shutdown);
  state.due_time_changed();
}

job scheduled_tasks::pop_first() noexcept {
  if (tasks_.queue().empty()) return {};
  const delay_queue::entry first = tasks_.remove(tasks_.queue().front());
  return {task_access::adopt(*first.record, first.record->origin), job_kind::due_task, first.due};
}

bool scheduled_tasks::remove(scheduler& state, task_record& record) noexcept {
  const delay_queue::entry* found = tasks_.queue().find(record);
  if (found == nullptr) return tasks_.remove_wall_task(record);
  if (found != &tasks_.queue().front()) state.changed_nothing();
  tasks_.remove(*found);
  return true;
}

std::optional<time_point> scheduled_tasks::due_time_of(const task_record& record) const noexcept {
  const delay_queue::entry* found = tasks_.queue().find(record);
  return found != nullptr ? std::optional(found->due) : std::nullopt;
}

bool scheduled_tasks::claim(task_record& record) noexcept {
  if (!record.claim()) return false;
  tasks_.remove(*tasks_.queue().find(record));
  record.release();
  return true;
}

void scheduled_tasks::closing(scheduler& state) noexcept {
  while (check_wall_clock(state)) {
  }
  if (state.state() != run_state::shutdown) {
    // Move the wall-time tasks to the main queue, so that `shutdown_now()` returns all tasks in order.
    while (tasks_.has_wall_tasks()) {
      tasks_.move_first_wall_task(after(latest_.pool, time_between(latest_.wall, tasks_.next_wall_time())));
    }
    return;
  }

  // A task that is never due would keep the pool from terminating.
  const bool keep_periodic = allows_periodic(state);
  const bool keep_delayed = limits_.run_delayed_after_shutdown && !state.life().destroying();
  tasks_.cancel_wall_tasks_if([&](const task_record& record, wall_time due) {
    return due == wall_never || !(record.is_repeating ? keep_periodic : keep_delayed);
  });
  const time_point now = pool_.clock().now();
  tasks_.cancel_if([&](const delay_queue::entry& entry) {
    return entry.due == never ||
           (entry.record->is_repeating ? !keep_periodic : !keep_delayed && entry.due > now);
  });
}

pending_work scheduled_tasks::pending(const scheduler& /*state*/) const noexcept {
  return {.is_imminent = tasks_.has_wall_tasks() &&
                         (setbacks_.is_searching() || has_wall_task_due_by(pool_.clock().wall_now()))};
}

bool scheduled_tasks::has_wall_task_due_by(wall_time time) const noexcept {
  const wall_time due = tasks_.next_wall_time();
  return due != wall_never && due <= time;
}

bool scheduled_tasks::check_wall_clock(scheduler& state) noexcept {
  const bool may_be_misplanned = setbacks_.check(state);
  return (tasks_.has_wall_tasks() && move_due_wall_tasks(state)) || may_be_misplanned;
}

bool scheduled_tasks::move_due_wall_tasks(scheduler& state) noexcept {
  const bool catches_up = has_wall_task_due_by(latest_.wall);
  if (!catches_up) {
    const wall_time wall_now = pool_.clock().wall_now();
    previous_ = std::exchange(latest_, {pool_.clock().now(), wall_now});
  }
  for (int moved = 0; has_wall_task_due_by(latest_.wall); ++moved) {
    if (moved == scheduled_set::batch_size) return true;
    // The two estimates agree unless the wall clock jumped. The earlier would then count the jump as waiting.
    const wall_time due = tasks_.next_wall_time();
    const time_point counted_back =
        latest_.pool - std::min(time_between(due, latest_.wall), latest_.pool - previous_.pool);
    const time_point counted_on =
        std::min(latest_.pool, after(previous_.pool, time_between(previous_.wall, due)));
    wall_task_fell_due(state, tasks_.move_first_wall_task(std::max(counted_back, counted_on)));
  }
  return catches_up;  // More may have fallen due since that reading.
}

void scheduled_tasks::push_on_wall_clock(scheduler& state, task_record& record, wall_time due) noexcept {
  const bool others_are_due = move_due_wall_tasks(state);
  if (due <= latest_.wall && !others_are_due) {
    tasks_.push(record, latest_.pool);
    return wall_task_fell_due(state, record);
  }
  if (others_are_due || due < tasks_.next_wall_time()) state.wake(wall_thread_.sleeper());
  tasks_.push(record, due);
  if (!record.is_repeating) return;
  setbacks_.add(record);
  if (setbacks_.check(state)) state.wake(wall_thread_.sleeper());
}

void scheduled_tasks::wall_task_fell_due(scheduler& state, task_record& record) noexcept {
  state.due_time_changed();
  record.announce_need();
  start_deadlines(pool_, record, latest_.pool);
}

void scheduled_tasks::clock_jumped(scheduler& state) noexcept {
  check_wall_clock(state);
  if (tasks_.has_wall_tasks()) state.wake(wall_thread_.sleeper());
}

void scheduled_tasks::start_wall_thread() {
  pool_.process().bind_to_process();
  wall_thread_.start(pool_.name(), pool_.attributes(), [this] {
    wall_time next = wall_never;
    const auto check = [&](scheduler& state) {
      const bool more_are_due = check_wall_clock(state);
      next = tasks_.next_wall_time();
      return more_are_due;
    };
    // Quietly, so that no user code can close the pool from this thread. The naps let others have the lock.
    while (pool_.update_quietly(check)) os::nap();
    return pool_.clock().real_wall_time_of(next);
  });
}

}  // namespace millrace::detail
