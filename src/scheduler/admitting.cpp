// The scheduler's events for tasks that ask for a place, and for producers that wait for one.

#include "scheduler/scheduler.hpp"

#include <millrace/detail/task_access.hpp>

#include <algorithm>
#include <utility>

namespace millrace::detail {

admission_result scheduler::request_permit(const permit_request& request) noexcept {
  task_turn* turn = request.turn;
  bool is_member = request.is_member;
  if (const waiter* first =
          request.for_waiter ? waiters_.find(waiters_.first(request.is_coroutine)) : nullptr) {
    turn = turn_of(task_access::record(first->work));
    is_member = first->outlasts_shutdown;
  }
  const bool comes_first = request.for_waiter || request.replaces;
  admission_view view{.state = state_for(state(), is_member),
                      .workers = counts(),
                      .waiters_ahead = comes_first ? 0 : waiters_.in_line(),
                      .coroutines_ahead = comes_first ? 0 : waiters_.coroutines(),
                      .free_coroutine_permits = coroutines_.free_permits(),
                      .is_coroutine = request.is_coroutine,
                      .spawn_failed = request.spawn_failed,
                      .may_wait = request.may_wait && may_wait_for_first_worker(),
                      .steady = unlocked_.takers.steady(),
                      .in_a_hurry = request.in_a_hurry,
                      .last_start_failed = last_start_failed_};
  const bool would_wait =
      request.then == if_saturated::waits ||
      (request.then == if_saturated::follows_policy && config_.on_full.kind() == rejection_kind::wait &&
       config_.on_full.timeout() == std::chrono::nanoseconds::max());
  view.waits_for_room = request.for_waiter || (would_wait && waiters_.size() < config_.max_waiters);
  if (may_spawn_for(view, limits())) {
    view.waiting = config_.grow == growth::eager ? synced_backlog() : backlog{0, queues_.handlers().size()};
  }
  // This look takes in every change so far, unless it is plain tasks that should now be tried.
  if (request.for_waiter) wants_admission_ = request.is_coroutine && coroutines_.free_permits() == 0;
  if (turn == nullptr || view.state != run_state::running) return request_place(request, view);

  admission_result result = request_turn(request, *turn, view);
  // Those behind it may still get in.
  if (request.for_waiter && result.verdict == admission::saturated && set_aside_if_refused(turn)) {
    wants_admission_ = true;
  }
  return result;
}

admission_result scheduler::request_place(const permit_request& request, admission_view view) noexcept {
  admission verdict = admit(view, limits());
  if (verdict == admission::queue && !reserve_place(request, view, true)) {
    view.queue_full = true;
    verdict = admit(view, limits());
  }
  if (verdict != admission::queue && verdict != admission::spawn) return {verdict};
  if (request.is_coroutine) coroutines_.take_permit();
  return {verdict, verdict == admission::spawn ? begin_spawn() : spawn_order{}};
}

bool scheduler::prepare_to_evict(bool is_coroutine) noexcept {
  if (queues_.tasks().size() <= counts().idle()) return false;
  if (!is_coroutine) return true;
  if (coroutines_.free_permits() == 0) return false;
  coroutines_.take_permit();
  return true;
}

bool scheduler::take_coroutine_permit(bool is_member) noexcept {
  if (state_for(state(), is_member) != run_state::running) return false;
  if (coroutines_.free_permits() <= waiters_.coroutines()) return false;
  coroutines_.take_permit();
  return true;
}

void scheduler::release_coroutine_permit() noexcept {
  coroutines_.release_permit();
  wants_admission_ = true;
}

void scheduler::job_queued(bool notify, spawn_cause cause) noexcept {
  wants_notify_ = notify;
  spawn_if_wanted(cause);
}

std::uint64_t scheduler::add_waiter(task& work, const std::shared_ptr<completion_callback>& admitted,
                                    task_owner& owner, bool outlasts_shutdown) {
  if (state_for(state(), outlasts_shutdown) != run_state::running || waiters_.size() >= config_.max_waiters)
    return 0;
  task_record* record = task_access::record(work);
  task_turn* turn = turn_of(record);
  const auto [ticket, entry] = waiters_.add(record != nullptr && record->is_coroutine);
  try {
    if (turn != nullptr) held_.bind(*turn);
  } catch (...) {
    waiters_.take(ticket);
    throw;
  }
  if (record != nullptr) {
    record->cancellable = true;  // Its producer can cancel it while it is being admitted.
    if (!record->attach(owner, task_location::waiter_queue)) {
      waiters_.take(ticket);
      if (turn != nullptr) end_turn(*turn);
      return 0;
    }
    record->position.store(ticket, relaxed);
  }
  if (admitted) admitted->ticket = ticket;
  entry = {std::move(work), admitted, {}, outlasts_shutdown};
  if (turn != nullptr) held_tasks::add_producer(*turn, ticket);
  set_aside_if_refused(turn);
  publish();
  queues_.tasks().synced_size();
  wants_admission_ = true;
  return ticket;
}

bool scheduler::set_patience(std::uint64_t ticket, alarm_id alarm) noexcept {
  waiter* found = waiters_.find(ticket);
  if (found != nullptr) found->patience = alarm;
  return found != nullptr;
}

std::optional<waiter> scheduler::remove_waiter(std::uint64_t ticket) noexcept {
  std::optional<waiter> leaving = waiters_.take(ticket);
  if (!leaving) return leaving;
  task_record* record = task_access::record(leaving->work);
  if (record != nullptr) record->position.store(0, relaxed);
  if (task_turn* turn = turn_of(record); turn != nullptr && turn->stage == turn_stage::producer)
    end_turn(*turn);
  wants_admission_ = state() < run_state::stop;
  return leaving;
}

std::optional<waiter> scheduler::remove_closed_out_waiter(std::uint64_t& after) noexcept {
  while ((after = waiters_.next_after(after)) != waiter_queue::nobody) {
    if (state_for(state(), waiters_.find(after)->outlasts_shutdown) != run_state::running)
      return remove_waiter(after);
  }
  return std::nullopt;
}

std::optional<waiter> scheduler::take_waiter_in_turn(bool is_coroutine) noexcept {
  const waiter* first = waiters_.find(waiters_.first(is_coroutine));
  task_turn* turn = first != nullptr ? turn_of(task_access::record(first->work)) : nullptr;
  return turn == nullptr || take_turn_now(*turn, false) ? take_waiter(is_coroutine) : std::nullopt;
}

std::optional<waiter> scheduler::take_waiter(bool is_coroutine) noexcept {
  return remove_waiter(waiters_.first(is_coroutine));
}

std::optional<bool> scheduler::next_waiter(bool blocked) noexcept {
  const bool recalled = recall_waiter();
  const bool changed = std::exchange(wants_admission_, false) || recalled;
  const bool coroutine = coroutines_.free_permits() != 0 && waiters_.first(true) < waiters_.first(false);
  const bool has_candidate = state() < run_state::stop && waiters_.first(coroutine) != waiter_queue::nobody;
  if (has_candidate && (changed || !blocked)) {
    // Producers may come back as fast as they enter, and this thread has work of its own.
    const bool hands_over =
        admissions_owed_ == 0 && counts().responsive() != 0 && counts().live() <= config_.max_threads;
    admissions_owed_ = excess(admissions_owed_, 1);
    if (!hands_over) return coroutine;
    wants_idle_admitter_ = true;
    wants_notify_ = true;
  }
  admitting_ = false;
  return std::nullopt;
}

}  // namespace millrace::detail
