// The scheduler's events for threads that start and end, and for new limits.

#include "core/scheduler/scheduler.hpp"

#include <algorithm>
#include <chrono>
#include <mutex>
#include <new>
#include <string>
#include <utility>

namespace millrace::detail {

growth_view scheduler::view_for_growth() const noexcept {
  backlog waiting = synced_backlog();
  if (waiting.tasks == 0) waiting.tasks = producers_left_to_controller();
  worker_counts workers = counts();
  const std::size_t stuck = stuck_pollers();
  workers[worker_status::preparing] -= stuck;
  workers[worker_status::running] += stuck;
  return {state(),
          workers,
          waiting,
          has_delayed(),
          thread_may_leave(),
          workers_.idle_for_due_tasks(),
          keeps_workers_after_stop()};
}

bool scheduler::thread_may_leave() const noexcept {
  return may_leave(counts()[worker_status::exiting] + threads_unjoined_, config_.max_threads);
}

bool scheduler::leaves_when_idle(const worker& member) const noexcept {
  return workers_.role_of(member) == worker_role::demoted && thread_may_leave() &&
         (!has_delayed() || counts().live() > 1);
}

/// A worker that was added for a due task retires rather than take a queued task. Otherwise a backlog of
/// blocking tasks would occupy each such worker in turn, and then no due task would run.
idle_view scheduler::keep_to_due_tasks(const worker& self, idle_view view) noexcept {
  if (workers_.role_of(self) != worker_role::for_due_tasks) return view;
  const bool extra = config_.grow != growth::eager && counts().live() > least_workers();
  if (extra && queues_.tasks().synced_size() != 0) {
    view.ran_due_task = false;
    view.surplus = view.surplus || !view.due_task;
  }
  const idle_action action = idle_step(view);
  if (!extra || action == idle_action::take_job || action == idle_action::serve_io)
    workers_.set_role(self, worker_role::ordinary);
  return view;
}

bool scheduler::stranded() const noexcept {
  return counts().counted() == 0 && is_stranded(view_for_growth());
}

bool scheduler::tasks_are_stranded() const noexcept { return stranded() && synced_backlog().tasks != 0; }

bool scheduler::may_wait_for_first_worker() const noexcept {
  return counts().live() == 0 && os::now() < first_start_overdue_;
}

void scheduler::spawn_if_wanted(spawn_cause cause) noexcept {
  if (cause == spawn_cause::none || counts().counted() >= config_.max_threads) return;
  if (wants_worker(cause, view_for_growth(), limits())) effects_.spawn = cause;
}

admission_result scheduler::request_worker(spawn_cause cause) noexcept {
  const bool steady = unlocked_.takers.steady();
  growth_view view = view_for_growth();
  if (cause == spawn_cause::task_due) view.has_scheduled = has_due_task();
  if (!wants_worker(cause, view, limits())) {
    check_timer_owner_ = cause == spawn_cause::task_due;
    return {admission::saturated};
  }
  view.waiting = {};
  const bool rests_on_backlog = !wants_worker(cause, view, limits());
  if (rests_on_backlog && !steady) return {admission::retry};
  spawn_order order = begin_spawn();
  if (order.member != nullptr && cause == spawn_cause::task_due) {
    workers_.set_role(*order.member, worker_role::for_due_tasks);
  }
  return {admission::spawn, std::move(order)};
}

spawn_order scheduler::begin_spawn(decltype(worker::own_loop) own_loop) noexcept {
  // A thread factory that is stuck must not hold up the other submitters for good.
  constexpr std::chrono::milliseconds longest_start{500};
  if (counts().live() == 0) first_start_overdue_ = os::now() + longest_start;
  try {
    queues_.handlers().add_worker(workers_.next_index());
    worker& member = workers_.vacancy(config_.timing, driver_);
    workers_.assign(member, own_loop != nullptr ? worker_status::auxiliary : worker_status::starting);
    member.own_loop = own_loop;
    workers_.set_role(member, worker_role::ordinary);
    return {&member, config_.threads, workers_.next_thread_number()};
  } catch (const std::bad_alloc&) {
    return {};
  }
}

void scheduler::worker_started(worker& member, thread_handle thread, std::string name,
                               bool has_task) noexcept {
  workers_.set_thread(member, std::move(thread), std::move(name));
  workers_.times(member).since = clock_.now();
  member.current.show({}, false);
  last_start_failed_ = false;
  assign(member, has_task ? worker_status::running : worker_status::preparing);
}

bool scheduler::spawn_failed(worker* member) noexcept {
  constexpr std::chrono::milliseconds retry_period{100};
  if (member != nullptr) assign(*member, worker_status::vacant);
  last_start_failed_ = true;
  next_growth_attempt_ = after(clock_.now(), retry_period);
  check_timer_owner_ = true;
  wants_admission_ = true;  // Waiters may have counted on this worker.

  publish();
  // Retry on a timer, since whoever waits for a stranded task may never call the pool again.
  if (tasks_are_stranded()) timers_.set(growth_check_, next_growth_attempt_);
  return stranded();
}

admission_result scheduler::request_replacement(worker& member) noexcept {
  // A thread that is stuck in a thread-local's destructor must not hold up the workers for good.
  constexpr std::chrono::milliseconds longest_leaving{500};
  if (state() >= run_state::stop || counts().live() > config_.max_threads) return {admission::saturated};
  const time_point now = os::now();
  if (!thread_may_leave()) return {now < leaving_overdue_ ? admission::retry : admission::saturated};
  leaving_overdue_ = now + longest_leaving;
  ++threads_unjoined_;
  return {admission::spawn, {&member, config_.threads, workers_.next_thread_number()}};
}

void scheduler::leaving_thread_gone() noexcept {
  --threads_unjoined_;
  check_timer_owner_ = true;
}

exit_plan scheduler::worker_replaced(worker& member, thread_handle thread, std::string name) noexcept {
  return plan_exit(workers_.set_thread(member, std::move(thread), std::move(name)));
}

exit_plan scheduler::worker_exited(worker& member) noexcept {
  workers_.assign(member, worker_status::vacant);
  ++threads_unjoined_;
  return plan_exit(workers_.take_thread(member));
}

exit_plan scheduler::plan_exit(thread_handle own) noexcept {
  if (unlocked_.published.destroyed()) return {std::move(own), true};
  return {workers_.exchange_last_exited(std::move(own)), false};
}

bool scheduler::begin_blocking(const worker& self) noexcept {
  if (workers_.status(self.index) != worker_status::running) return false;
  ++blocked_workers_;
  // Either a submitter sees that the pool is below its core size, or this sees the submitter's job.
  publish();
  spawn_if_wanted(spawn_cause::core_raised);
  return true;
}

std::size_t scheduler::least_workers() const noexcept {
  return std::max<std::size_t>(limits().core_threads, 1);
}

bool scheduler::has_unwanted_workers() const noexcept {
  return workers_to_retire_ != 0 && counts().live() > least_workers() && thread_may_leave();
}

void scheduler::check_growth() noexcept {
  if (tasks_are_stranded()) {
    spawn_if_wanted(spawn_cause::stranded);
  } else if (has_due_task()) {
    spawn_if_wanted(spawn_cause::task_due);
  }
  check_timer_owner_ = effects_.spawn == spawn_cause::none;
}

void scheduler::swap_settings(pool_config& other) noexcept {
  std::swap(config_.core_threads, other.core_threads);
  std::swap(config_.max_threads, other.max_threads);
  std::swap(config_.keep_alive, other.keep_alive);
  std::swap(config_.allow_core_timeout, other.allow_core_timeout);
  std::swap(config_.queue_capacity, other.queue_capacity);
  std::swap(config_.on_full, other.on_full);
  std::swap(config_.grow, other.grow);
  std::swap(config_.threads, other.threads);
  {
    const std::lock_guard lock(held_);
    held_.set_capacity(config_.queue_capacity);
  }
  publish();
  // A higher `max_threads` may also allow a replacement for a blocked worker.
  if (config_.core_threads > other.core_threads || blocked_workers_ != 0)
    spawn_if_wanted(spawn_cause::core_raised);
  effects_.unpark_all = true;
  check_timer_owner_ = true;
  wants_admission_ = true;
}

}  // namespace millrace::detail
