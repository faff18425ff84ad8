// The scheduler's events for who serves I/O, and for the work of a shared `io_context`.

#include "scheduler/scheduler.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace millrace::detail {
namespace {

// A fallback wakes this often for as long as there is traffic, so its period doubles while others serve.
constexpr std::chrono::milliseconds shortest_fallback_period{2}, longest_fallback_period{4};

}  // namespace

void scheduler::cover_io() noexcept {
  const std::size_t responsive = counts().responsive();
  if (has_io_ && responsive != 0 && responsive == counts()[worker_status::parked]) {
    worker& sleeper = *workers_.next_to_wake();
    assign(sleeper, worker_status::standby);
    begin_standby_period(sleeper);
    effects_.unpark[0] = &sleeper;
  }
  if (io_thread_.present) effects_.wake_io_thread = cover_fallback(io_thread_, view_for_io_thread());
  if (runner_.present) {
    effects_.wake_runner = cover_fallback(runner_, view_for_runner()) || state() == run_state::terminated;
  }
}

bool scheduler::cover_fallback(fallback& thread, const fallback_view& view) noexcept {
  if (!must_wake_fallback(thread.status, view)) return false;
  thread.status = fallback_status::watching;
  begin_fallback_period(thread, shortest_fallback_period);
  return true;
}

fallback_view scheduler::view_for_io_thread() const noexcept {
  const bool in_order = has_io_ && keeps_io_in_order(limits(), runner_.present);
  fallback_view view =
      io_thread_view(counts(), in_order, life_.was_stopped() && !is_unwinding(), !runner_is_off());
  view.only_server = view.only_server || !has_io_;  // Workers poll only once there is known to be I/O.
  return view;
}

fallback_view scheduler::view_for_runner() const noexcept {
  return runner_view(counts(), state() >= run_state::stop);
}

/// A number that changes while those whom `thread` stands in for do its job.
std::uint64_t scheduler::service_by_others(const fallback& thread) const noexcept {
  std::uint64_t served = io_.worker_polls();
  if (&thread == &io_thread_) return served + runner_thread_.jobs_run.load(relaxed);
  for (std::size_t index = 0; index < workers_.size(); ++index)
    served += workers_[index].jobs_run.load(relaxed);
  return served;
}

void scheduler::begin_fallback_period(fallback& thread, std::chrono::milliseconds length) noexcept {
  thread.period = length;
  thread.period_ends = os::now() + length;
  thread.service_seen = service_by_others(thread);
}

fallback_plan scheduler::step_fallback(fallback& thread, fallback_view view) noexcept {
  view.period_over = os::now() >= thread.period_ends;
  view.others_served = service_by_others(thread) != thread.service_seen;
  const bool renew_period = thread.status != fallback_status::watching || view.period_over;
  thread.status = fallback_step(thread.status, view);
  if (renew_period) {
    begin_fallback_period(thread, view.others_served ? std::min(2 * thread.period, longest_fallback_period)
                                                     : shortest_fallback_period);
  }
  if (thread.status == fallback_status::serving) return {fallback_action::wait_for_io};
  return {fallback_action::sleep, thread.status == fallback_status::watching ? thread.period_ends : never};
}

fallback_plan scheduler::next_io_thread_step() noexcept {
  io_thread_.present = true;
  cover_stuck_pollers();
  return step_fallback(io_thread_, view_for_io_thread());
}

/// A poller that does not answer has probably found an operation that blocks, so the pool grows as if it were
/// running. It stays idle for the bounds, which are exact: it may only have been kept from a processor.
void scheduler::cover_stuck_pollers() noexcept {
  has_stuck_poller_ = false;
  if (!io_.has_unanswered_interrupt()) return;
  const time_point now = os::now();
  for (std::size_t index = 0; index < workers_.size(); ++index) {
    worker& member = workers_[index];
    if (!is_idle(workers_.status(index)) || !member.wakeup.is_interrupted()) continue;
    time_point& answer_due = workers_.times(member).answer_due;
    answer_due = std::min(answer_due, now + shortest_fallback_period);
    if (now < answer_due) continue;
    assign(member, worker_status::preparing);
    has_stuck_poller_ = true;
  }
  if (!has_stuck_poller_) return;
  const growth_view view = view_for_growth();
  const bool handed_off = excess(view.waiting.tasks, queue_limit_) > view.workers.idle();
  spawn_if_wanted(has_due_task() ? spawn_cause::task_due : spawn_cause::none);
  spawn_if_wanted(handed_off ? spawn_cause::controller : spawn_cause::backlog);
}

std::size_t scheduler::stuck_pollers() const noexcept {
  if (!has_stuck_poller_) return 0;
  const time_point now = os::now();
  std::size_t stuck = 0;
  for (std::size_t index = 0; index < workers_.size(); ++index) {
    const worker& member = workers_[index];
    const bool overdue = member.wakeup.is_interrupted() && workers_.times(member).answer_due <= now;
    if (overdue && workers_.status(index) == worker_status::preparing) ++stuck;
  }
  return stuck;
}

bool scheduler::poller_found_work(worker& self) noexcept {
  if (workers_.status(self.index) == worker_status::running) return true;
  // A task that was admitted because this worker was idle must not wait behind a completion.
  if (excess(queues_.tasks().size(), queue_limit_) >= counts().idle()) return false;
  workers_.set_tenure(self, tenure::ordinary);
  stop_idling(self, worker_status::running, false);
  return true;
}

void scheduler::wake_poller(const worker* except) noexcept {
  for (worker* sleeper : workers_.asleep()) {
    if (sleeper != except && workers_.status(sleeper->index) == worker_status::polling) {
      effects_.unpark[2] = sleeper;
    }
  }
}

bool scheduler::runner_arrived() noexcept { return !std::exchange(runner_.present, true); }

void scheduler::runner_left() noexcept {
  runner_ = {};
  runner_busy_ = false;
}

fallback_plan scheduler::next_runner_step() noexcept {
  if (state() == run_state::terminated) runner_left();
  if (!runner_.present) return {fallback_action::leave};

  // The handler that woke it is run whatever the workers did while it slept.
  const bool was_woken = runner_.status == fallback_status::serving && !runner_busy_;
  runner_busy_ = false;
  const fallback_view view = view_for_runner();
  fallback_plan plan{fallback_action::wait_for_io};
  if (!was_woken || !view.needed || synced_backlog().handlers == 0) plan = step_fallback(runner_, view);
  if (plan.action != fallback_action::wait_for_io) return plan;

  // Either a poster sees the signal and wakes it, or it sees the handler here.
  publish();
  runner_busy_ = synced_backlog().handlers != 0;
  if (!runner_busy_) return {has_io_ ? fallback_action::wait_for_io : fallback_action::sleep};
  effects_.arm_watchdog = has_watchdog_;
  return {fallback_action::run_handlers};
}

void scheduler::context_shared() noexcept {
  if (context_work_ == context_work::unshared) context_work_ = context_work::guarded;
}

void scheduler::cover_context() noexcept {
  const termination_view own = view_of_own_work();
  const bool has_work =
      expects_work(own) || own.in_call || counts()[worker_status::running] != 0 || work_waits();
  const context_work before = std::exchange(context_work_, after_event(context_work_, has_work));
  effects_.release_work_guard = context_work_ == context_work::draining && before != context_work_;
}

}  // namespace millrace::detail
