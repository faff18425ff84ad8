// The scheduler's events for admitting new tasks.

#include "core/scheduler/scheduler.hpp"

#include <chrono>
#include <mutex>

namespace millrace::detail {

admission_result scheduler::request_admission(const admission_request& request) noexcept {
  const waiter* first = request.for_waiter ? waiters_.find(waiters_.first()) : nullptr;
  permit_set* permits = first != nullptr ? first->permits() : request.permits;
  const bool outlasts_shutdown = first != nullptr ? first->outlasts_shutdown : request.outlasts_shutdown;

  admission_view view{.state = state_for(state(), outlasts_shutdown),
                      .workers = counts(),
                      .waiters_ahead = request.for_waiter || request.replaces ? 0 : waiters_.in_line(),
                      .spawn_failed = request.spawn_failed,
                      .may_wait = request.may_wait && may_wait_for_first_worker(),
                      .steady = unlocked_.takers.steady(),
                      .cannot_wait_for_start = request.cannot_wait_for_start,
                      .last_start_failed = last_start_failed_};
  const bool would_wait =
      request.then == if_saturated::waits ||
      (request.then == if_saturated::follows_policy && config_.on_full.kind() == rejection_kind::wait &&
       config_.on_full.timeout() == std::chrono::nanoseconds::max());
  view.waits_for_room = request.for_waiter || (would_wait && waiters_.size() < config_.max_waiters);
  if (may_spawn_for(view, limits())) {
    view.waiting = config_.grow == growth::eager ? synced_backlog() : backlog{0, queues_.handlers().size()};
  }
  // This attempt sees all the room that has been made so far.
  if (request.for_waiter) wants_admission_ = false;

  // Without this lock, a task that is moving into or out of `held_` could be counted twice.
  const std::lock_guard lock(held_);
  if (permits == nullptr || view.state != run_state::running) return request_reservation(request, view);

  admission_result result = request_permits(request, *permits, view);
  // A waiter that one of its limits refuses must not block the waiters behind it.
  if (request.for_waiter && result.verdict == admission::saturated && set_aside_if_refused(*permits)) {
    wants_admission_ = true;
  }
  return result;
}

admission_result scheduler::request_reservation(const admission_request& request,
                                                admission_view view) noexcept {
  admission verdict = admit(view, limits());
  if (verdict == admission::queue && !try_reserve_room(request, view, true)) {
    view.queue_full = true;
    verdict = admit(view, limits());
  }
  return {verdict, verdict == admission::spawn ? begin_spawn() : spawn_order{}};
}

admission_result scheduler::request_permits(const admission_request& request, permit_set& permits,
                                            admission_view view) noexcept {
  try {
    held_tasks::bind(permits);
  } catch (const std::bad_alloc&) {
    return {admission::saturated};
  }
  const gate_decision decision = held_.decide(permits, counts().idle(), request.replaces);
  const bool refused = decision.refused_by != no_limit;
  admission_result result{view.steady ? admission::saturated : admission::retry};
  if (decision.held_at == no_limit && (!refused || decision.new_worker_would_do)) {
    view.queue_full = refused;
    result = request_reservation(request, view);
  } else if (!refused && try_reserve_room(request, view, false)) {
    result.verdict = admission::hold;
  }

  if (result.verdict == admission::queue || result.verdict == admission::hold) {
    held_.enter(permits);
  } else if (permits.stage() == permit_stage::outside) {
    held_.unbind_all(permits);
  }
  return result;
}

/// After a shutdown the queue is closed, so every reservation is made under the pool's lock.
bool scheduler::try_reserve_room(const admission_request& request, const admission_view& view,
                                 bool may_run) noexcept {
  run_queue& tasks = queues_.tasks();
  const std::ptrdiff_t allowance = queue_allowance(view, limits());
  if (!request.replaces && state() == run_state::running) return tasks.try_reserve(allowance);

  const room_view now{config_.queue_capacity, tasks.synced_size(), held_.size(), counts().idle()};
  const bool fits = request.replaces ? replacement_fits(now, request.overdraft, may_run)
                                     : run_queue::has_room(now.queued, held_.queue_limit(), allowance);
  if (fits) tasks.force_reserve();
  return fits;
}

void scheduler::job_queued(bool notify, spawn_cause cause) noexcept {
  wants_notify_ = notify;
  spawn_if_wanted(cause);
}

eviction_plan scheduler::plan_eviction(permit_set* permits, gate* chooser) noexcept {
  if (state() >= run_state::stop) return {};
  if (!unlocked_.takers.steady()) return {.retry = true};
  const std::lock_guard lock(held_);
  try {
    if (permits != nullptr) held_tasks::bind(*permits);
  } catch (const std::bad_alloc&) {
    return {};
  }
  const room_view now = held_.room(counts().idle());
  eviction_plan plan{choose_victim(held_, now, permits, chooser, queues_.tasks().pushed())};
  if (permits != nullptr) held_.unbind_all(*permits);
  if (!plan.chosen.record && !plan.chosen.is_first_in_queue) return plan;

  plan.overdraft = excess(held_.size() + now.queued_without_worker(), config_.queue_capacity);
  held_.begin_replacement();
  return plan;
}

void scheduler::end_replacement() noexcept {
  const std::lock_guard lock(held_);
  held_.end_replacement();
  wants_admission_ = true;
}

}  // namespace millrace::detail
