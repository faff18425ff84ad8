// The scheduler's events for threads that start and end, and for new limits.

#include "scheduler/scheduler.hpp"

#include <algorithm>
#include <chrono>
#include <new>
#include <utility>

namespace millrace::detail {

growth_view scheduler::view_for_growth() const noexcept {
  backlog waiting = synced_backlog();
  if (waiting.tasks == 0) waiting.tasks = producers_left_to_controller();
  worker_counts workers = counts();
  const std::size_t stuck = stuck_pollers();
  workers[worker_status::preparing] -= stuck;
  workers[worker_status::running] += stuck;
  return {
      state(),       workers, waiting, !timers_.empty(), thread_may_leave(), workers_.idle_for_due_tasks(),
      is_unwinding()};
}

bool scheduler::thread_may_leave() const noexcept {
  return may_leave(counts()[worker_status::exiting] + threads_unjoined_, config_.max_threads);
}

bool scheduler::leaves_when_idle(const worker& member) const noexcept {
  return workers_.tenure_of(member) == tenure::demoted && thread_may_leave() &&
         (timers_.empty() || counts().live() > 1);
}

/// A worker that was added for a due task leaves rather than take a queued one. Otherwise a backlog of tasks
/// that block would take each such worker in turn, and then no due task would run.
idle_view scheduler::keep_to_due_tasks(const worker& self, idle_view view) noexcept {
  if (workers_.tenure_of(self) != tenure::for_due_tasks) return view;
  const bool extra = config_.grow != growth::eager && counts().live() > least_workers();
  if (extra && queues_.tasks().synced_size() != 0) {
    view.ran_due_task = false;
    view.surplus = view.surplus || !view.due_task;
  }
  const idle_action action = idle_step(view);
  if (!extra || action == idle_action::take_job || action == idle_action::serve_io)
    workers_.set_tenure(self, tenure::ordinary);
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
    timers_need_cover_ = cause == spawn_cause::task_due;
    return {admission::saturated};
  }
  view.waiting = {};
  const bool rests_on_backlog = !wants_worker(cause, view, limits());
  if (rests_on_backlog && !steady) return {admission::retry};
  spawn_order order = begin_spawn();
  if (order.member != nullptr && cause == spawn_cause::task_due) {
    workers_.set_tenure(*order.member, tenure::for_due_tasks);
  }
  return {admission::spawn, std::move(order)};
}

spawn_order scheduler::begin_spawn(worker_status status) noexcept {
  // A thread factory that is stuck must not hold up the other submitters for good.
  constexpr std::chrono::milliseconds longest_start{500};
  if (counts().live() == 0) first_start_overdue_ = os::now() + longest_start;
  try {
    queues_.handlers().add_worker(workers_.next_index());
    worker& member = workers_.vacancy(config_.timing, io_);
    workers_.assign(member, status);
    member.is_spare = status == worker_status::spare;
    workers_.set_tenure(member, tenure::ordinary);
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
  effects_.arm_watchdog = has_watchdog_;
}

bool scheduler::spawn_failed(worker* member) noexcept {
  constexpr std::chrono::milliseconds retry_period{100};
  if (member != nullptr) assign(*member, worker_status::vacant);
  last_start_failed_ = true;
  next_growth_attempt_ = after(clock_.now(), retry_period);
  timers_need_cover_ = true;
  wants_admission_ = true;  // Waiters may have counted on this worker.
  effects_.arm_watchdog = has_watchdog_;
  publish();
  // Whoever waits for such a task may never call the pool again.
  if (tasks_are_stranded()) effects_.check_growth_at = next_growth_attempt_;
  return stranded();
}

admission_result scheduler::request_replacement(worker& member) noexcept {
  // A thread that is stuck in a thread-local's destructor must not hold up the workers for good.
  constexpr std::chrono::milliseconds longest_departure{500};
  if (state() >= run_state::stop || counts().live() > config_.max_threads) return {admission::saturated};
  const time_point now = os::now();
  if (!thread_may_leave()) return {now < departure_overdue_ ? admission::retry : admission::saturated};
  departure_overdue_ = now + longest_departure;
  ++threads_unjoined_;
  return {admission::spawn, {&member, config_.threads, workers_.next_thread_number()}};
}

void scheduler::departure_ended() noexcept {
  --threads_unjoined_;
  timers_need_cover_ = true;
}

scheduler::exit_plan scheduler::worker_replaced(worker& member, thread_handle thread,
                                                std::string name) noexcept {
  return plan_exit(workers_.set_thread(member, std::move(thread), std::move(name)));
}

scheduler::exit_plan scheduler::worker_exited(worker& member) noexcept {
  workers_.assign(member, worker_status::vacant);
  ++threads_unjoined_;
  return plan_exit(workers_.take_thread(member));
}

scheduler::exit_plan scheduler::plan_exit(thread_handle own) noexcept {
  if (unlocked_.published.destroyed()) return {std::move(own), true};
  return {workers_.exchange_last_exited(std::move(own)), false};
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
  update_queue_limit();
  publish();
  // A blocked worker may have gone without a replacement for want of room below `max_threads`.
  if (config_.core_threads > other.core_threads || sizing_.blocked != 0)
    spawn_if_wanted(spawn_cause::core_raised);
  effects_.unpark_all = true;
  timers_need_cover_ = true;
  wants_admission_ = true;
}

}  // namespace millrace::detail
