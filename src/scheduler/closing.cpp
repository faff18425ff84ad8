// The scheduler's events for shutdown and termination.

#include "scheduler/scheduler.hpp"

namespace millrace::detail {

void scheduler::begin_shutdown_call(run_state next) noexcept {
  life_.begin_shutdown_call();
  // Before the state is published, so that a submitter is either refused or already holds a place.
  queues_.tasks().close();
  unlocked_.outstanding.close();
  life_.advance_to(next);
  effects_.unpark_all = true;
  dismiss_spares();
  effects_.review_waits_at = time_point::min();
  if (state() == run_state::stop) begin_unwinding();

  const bool keep_series = allows_series();
  const bool keep_delayed = schedule_limits_.run_delayed_after_shutdown && !life_.destroying();
  close_wall_tasks(keep_series, keep_delayed);
  if (state() != run_state::shutdown) return;

  // Condemning an entry makes it due.
  const time_point now = clock_.now();
  timers_.condemn_if([&](const delay_queue::entry& entry) {
    // One that is never due would keep the pool from terminating.
    return entry.due == never || (entry.record->is_series ? !keep_series : !keep_delayed && entry.due > now);
  });
}

bool scheduler::has_outstanding_work() const noexcept {
  // A running worker's share may be stale, which can only make an idle one retire early or late.
  std::ptrdiff_t outstanding = unlocked_.outstanding.count();
  for (std::size_t index = 0; index < workers_.size(); ++index) {
    outstanding += workers_[index].outstanding.load(relaxed);
  }
  return outstanding > 0;
}

void scheduler::finish_outstanding_work() noexcept {
  unlocked_.outstanding.finish();
  context_work_ = after_event(context_work_, true);  // The scheduler did not hear of its start.
}

termination_view scheduler::view_for_termination() const noexcept {
  termination_view view = view_of_own_work();
  view.outstanding_work = view.outstanding_work || holds_off_termination(context_work_);
  return view;
}

termination_view scheduler::view_of_own_work() const noexcept {
  termination_view view{.state = state(),
                        .workers = counts(),
                        .outstanding_work = runner_busy_,
                        .has_scheduled = !timers_.empty(),
                        .runs_handlers = queues_.handlers().has_been_used(),
                        .in_call = life_.in_shutdown_call() || admitting_ || runner_busy_};
  // The rest is costly to read, and matters only otherwise.
  if (state() != run_state::shutdown || expects_work(view)) return view;

  view.outstanding_work = has_outstanding_work() || held_.size() != 0 || !waiters_.empty();
  // In this order: outstanding work posts its handlers before it ends.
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
