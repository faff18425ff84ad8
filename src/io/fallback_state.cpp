#include "io/fallback_state.hpp"

#include <algorithm>
#include <utility>

namespace millrace::detail {

namespace {

// A fallback wakes this often for as long as there is traffic, so its period doubles while others serve.
constexpr std::chrono::milliseconds shortest_fallback_period{2}, longest_fallback_period{4};

fallback_view view_for_runner(const scheduler& state) noexcept {
  return runner_view(state.counts(), state.state() >= run_state::stop);
}

}  // namespace

void fallback_state::before_signals(scheduler& state) noexcept {
  if (polls_in_order_.load(relaxed) != needs_order(state)) polls_in_order_.store(needs_order(state));
  if (io_thread_.present && must_wake(state, io_thread_, view_for_io_thread(state)))
    state.wake(io_thread_sleeper_);
  if (runner_.present &&
      (must_wake(state, runner_, view_for_runner(state)) || state.state() == run_state::terminated)) {
    state.wake(runner_thread_.wakeup);
  }
}

signal_bits fallback_state::signals(const scheduler& /*state*/) const noexcept {
  return runner_.status == fallback_status::serving && !runner_busy_ ? signal::handler_thread : 0;
}

bool fallback_state::needs_order(const scheduler& state) const noexcept {
  return keeps_io_in_order(state.limits(), runner_.present);
}

bool fallback_state::must_wake(const scheduler& state, fallback& thread,
                               const fallback_view& view) const noexcept {
  if (!must_wake_fallback(thread.status, view)) return false;
  thread.status = fallback_status::watching;
  begin_period(state, thread, shortest_fallback_period);
  return true;
}

fallback_view fallback_state::view_for_io_thread(const scheduler& state) const noexcept {
  const bool stopped = state.life().was_stopped() && !state.keeps_workers_after_stop();
  fallback_view view =
      io_thread_view(state.counts(), state.is_polling() && needs_order(state), stopped, !runner_is_off());
  view.only_server =
      view.only_server || !state.is_polling();  // Workers poll only once there is known to be I/O.
  return view;
}

/// A number that changes while the threads that `thread` stands in for are doing the job.
std::uint64_t fallback_state::service_by_others(const scheduler& state,
                                                const fallback& thread) const noexcept {
  std::uint64_t served = io_.worker_polls();
  if (&thread == &io_thread_) return served + runner_thread_.jobs_run.load(relaxed);
  const worker_set& workers = state.workers();
  for (std::size_t index = 0; index < workers.size(); ++index)
    served += workers[index].jobs_run.load(relaxed);
  return served;
}

void fallback_state::begin_period(const scheduler& state, fallback& thread,
                                  std::chrono::milliseconds length) const noexcept {
  thread.period = length;
  thread.period_ends = os::now() + length;
  thread.service_seen = service_by_others(state, thread);
}

fallback_plan fallback_state::step(const scheduler& state, fallback& thread,
                                   fallback_view view) const noexcept {
  view.period_over = os::now() >= thread.period_ends;
  view.others_served = service_by_others(state, thread) != thread.service_seen;
  const bool renew_period = thread.status != fallback_status::watching || view.period_over;
  thread.status = fallback_step(thread.status, view);
  if (renew_period) {
    begin_period(
        state, thread,
        view.others_served ? std::min(2 * thread.period, longest_fallback_period) : shortest_fallback_period);
  }
  if (thread.status == fallback_status::serving) return {fallback_action::wait_for_io};
  return {fallback_action::sleep, thread.status == fallback_status::watching ? thread.period_ends : never};
}

fallback_plan fallback_state::next_io_thread_step(scheduler& state) noexcept {
  state.activate(*this);
  io_thread_.present = true;
  state.check_for_stuck_pollers(io_.has_unanswered_interrupt());
  return step(state, io_thread_, view_for_io_thread(state));
}

bool fallback_state::runner_arrived(scheduler& state) noexcept {
  state.activate(*this);
  return !std::exchange(runner_.present, true);
}

void fallback_state::runner_left() noexcept {
  runner_ = {};
  runner_busy_ = false;
}

fallback_plan fallback_state::next_runner_step(scheduler& state) noexcept {
  if (state.state() == run_state::terminated) runner_left();
  if (!runner_.present) return {fallback_action::leave};

  // A runner that a handler woke runs that handler, whatever the workers did while it slept.
  const bool was_woken = runner_.status == fallback_status::serving && !runner_busy_;
  runner_busy_ = false;
  const fallback_view view = view_for_runner(state);
  fallback_plan plan{fallback_action::wait_for_io};
  if (!was_woken || !view.needed || state.synced_backlog().handlers == 0) plan = step(state, runner_, view);
  if (plan.action != fallback_action::wait_for_io) return plan;

  // Either a poster sees the signal and wakes the runner, or the runner sees the handler here.
  state.publish();
  runner_busy_ = state.synced_backlog().handlers != 0;
  if (runner_busy_) return {fallback_action::run_handlers};
  return {state.is_polling() ? fallback_action::wait_for_io : fallback_action::sleep};
}

}  // namespace millrace::detail
