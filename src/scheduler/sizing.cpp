// The scheduler's events for workers that block, and for the controller of `growth::adaptive`.

#include "scheduler/scheduler.hpp"

#include <algorithm>
#include <chrono>

namespace millrace::detail {

bool scheduler::begin_blocking(const worker& self) noexcept {
  if (workers_.status(self.index) != worker_status::running) return false;
  ++sizing_.blocked;
  // Either a submitter sees that the pool is below its core size, or this sees the submitter's job.
  publish();
  spawn_if_wanted(spawn_cause::core_raised);
  return true;
}

std::size_t scheduler::unserved_jobs() const noexcept {
  if (config_.grow != growth::adaptive || state() >= run_state::stop || counts().live() == 0) return 0;
  return unserved(view_for_growth());
}

/// Those that a new worker would let in. They start none themselves, and where held tasks have all the room,
/// no queued task shows that they wait.
std::size_t scheduler::producers_left_to_controller() const noexcept {
  if (waiters_.empty() || !leaves_growth_to_controller(limits()) || counts().live() == 0) return 0;
  const std::size_t permits = coroutines_.free_permits();
  const std::size_t in_line = waiters_.in_line() - excess(waiters_.coroutines(), permits);
  // The rest are costly to look through, and an idle worker does so itself.
  if (in_line != 0 || counts().idle() != 0) return in_line;
  const auto lacks_only_a_worker = [&](const task_turn& turn) {
    return (!turn.is_coroutine || permits != 0) && decide(turn, false).new_worker_would_do;
  };
  return held_.has_set_aside(lacks_only_a_worker) ? 1 : 0;
}

/// For a pool whose workers are all at rest.
bool scheduler::controller_owes_worker() const noexcept {
  return counts().counted() < config_.max_threads && !last_start_failed_ && unserved_jobs() != 0;
}

std::size_t scheduler::least_workers() const noexcept {
  return std::max<std::size_t>(limits().core_threads, 1);
}

void scheduler::resize(const sizing_decision& decision) noexcept {
  sizing_.decision = decision;
  if (decision.target != decision.workers) sizing_.to_retire = excess(decision.workers, decision.target);
  if (decision.reason != sizing_reason::no_backlog) return;
  sizing_.to_retire = 0;
  sizing_.sampling = false;
}

void scheduler::sampling_failed() noexcept {
  constexpr std::chrono::milliseconds retry_period{100};
  sizing_.sampling = false;
  sizing_.next_attempt = os::now() + retry_period;
}

bool scheduler::has_unwanted_workers() const noexcept {
  return sizing_.to_retire != 0 && counts().live() > least_workers() && thread_may_leave();
}

bool scheduler::awaits_backlog() const noexcept {
  return config_.grow == growth::adaptive && !sizing_.sampling &&
         counts().idle() == workers_.idle_for_due_tasks() && config_.core_threads < config_.max_threads;
}

/// After the signals, so that a job which this does not see is reported by whoever queued it.
void scheduler::cover_backlog() noexcept {
  if (!awaits_backlog() || unserved_jobs() == 0 || os::now() < sizing_.next_attempt) return;
  sizing_.sampling = effects_.start_sampling = true;
  publish();
}

}  // namespace millrace::detail
