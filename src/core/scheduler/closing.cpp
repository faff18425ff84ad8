// The scheduler's events for shutdown and termination.

#include "base/review_alarm.hpp"
#include "core/scheduler/scheduler.hpp"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <mutex>

namespace millrace::detail {

void scheduler::begin_shutdown_call(run_state next) noexcept {
  life_.begin_shutdown_call();
  // Close before the state is published, so that a submitter is either refused or already has a reservation.
  queues_.tasks().close();
  unlocked_.outstanding.close();
  life_.advance_to(next);
  effects_.unpark_all = true;
  if (state() >= run_state::stop) {
    const std::lock_guard lock(held_);
    held_.stop();
  }
  for_each_hook([this](scheduler_hook& hook) { hook.closing(*this); });
  review_alarm::of_process().request();
}

time_point scheduler::keeps_workers_until() const noexcept {
  time_point until = time_point::min();
  for_each_hook(
      [&until](const scheduler_hook& hook) { until = std::max(until, hook.keeps_workers_until()); });
  return until;
}

bool scheduler::keeps_workers_after_stop() const noexcept {
  if (state() != run_state::stop) return false;
  const time_point until = keeps_workers_until();
  return until != time_point::min() && os::now() < until;
}

std::size_t scheduler::outstanding_work_count() const noexcept {
  // A running worker's count may be stale, which can only make an idle worker retire early or late.
  std::ptrdiff_t outstanding = unlocked_.outstanding.count();
  for (std::size_t index = 0; index < workers_.size(); ++index) {
    outstanding += workers_[index].outstanding.load(relaxed);
  }
  return outstanding > 0 ? static_cast<std::size_t>(outstanding) : 0;
}

void scheduler::finish_outstanding_work() noexcept {
  unlocked_.outstanding.finish();
  ++outstanding_work_finished_;
}

termination_view scheduler::view_for_termination(const scheduler_hook* except) const noexcept {
  const pending_work pending = pending_in_hooks(except);
  termination_view view{.state = state(),
                        .workers = counts(),
                        .outstanding_work = pending.may_arrive || pending.is_running,
                        .has_scheduled = has_delayed(),
                        .runs_handlers = queues_.handlers().has_been_used(),
                        .in_call = life_.in_shutdown_call() || admitting_ || pending.is_running};
  // The remaining fields are costly to read, and matter only to a shut-down pool that expects no more work.
  if (state() != run_state::shutdown || expects_work(view)) return view;

  view.outstanding_work = has_outstanding_work() || held_.has_any() || !waiters_.empty();
  // Read the backlog last: outstanding work posts its handlers before it ends.
  view.has_backlog = counts().threads() == 0 && synced_backlog().total() != 0;
  return view;
}

std::uint64_t scheduler::add_termination_callback(const std::shared_ptr<completion_callback>& terminated) {
  return state() == run_state::terminated ? 0 : life_.add_callback(terminated);
}

life_cycle::callbacks scheduler::terminated() noexcept {
  life_.advance_to(run_state::terminated);
  return life_.take_callbacks();
}

}  // namespace millrace::detail
