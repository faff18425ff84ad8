// The scheduler's events for producers that wait for room. While any producer waits, no submitter skips
// admission, and a new submitter gets only the room that the waiters do not need.

#include "core/gates/limit_views.hpp"
#include "core/scheduler/scheduler.hpp"

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace millrace::detail {

std::uint64_t scheduler::add_waiter(task& work, const std::shared_ptr<completion_callback>& admitted,
                                    task_owner& owner, bool outlasts_shutdown) {
  if (state_for(state(), outlasts_shutdown) != run_state::running || waiters_.size() >= config_.max_waiters)
    return 0;
  task_record* record = task_access::record(work);
  permit_set* permits = permits_of(record);
  const auto [ticket, entry] = waiters_.add();
  {
    const std::lock_guard lock(held_);
    try {
      if (permits != nullptr) held_tasks::bind(*permits);
    } catch (...) {
      waiters_.take(ticket);
      throw;
    }
    if (record != nullptr) {
      record->is_exposed = true;  // Its producer can cancel it while it is being admitted.
      if (!record->attach(owner, task_location::waiter_queue)) {
        waiters_.take(ticket);
        if (permits != nullptr) held_.unbind_all(*permits);
        return 0;
      }
      record->position.store(ticket, relaxed);
    }
    if (permits != nullptr) {
      refused_producers::add(*permits, ticket);
      set_aside_if_refused(*permits);
    }
  }
  if (admitted) admitted->ticket = ticket;
  entry = {std::move(work), admitted, {}, outlasts_shutdown};

  // Either a worker that pops a task sees the signal, or the attempt that follows sees the free room.
  publish();
  queues_.tasks().synced_size();
  wants_admission_ = true;
  return ticket;
}

bool scheduler::set_waiter_timeout(std::uint64_t ticket, alarm_ptr timeout) noexcept {
  waiter* found = waiters_.find(ticket);
  if (found != nullptr) found->timeout = std::move(timeout);
  return found != nullptr;
}

std::optional<waiter> scheduler::remove_waiter(std::uint64_t ticket) noexcept {
  std::optional<waiter> leaving = waiters_.take(ticket);
  if (!leaving) return leaving;
  if (task_record* record = task_access::record(leaving->work)) record->position.store(0, relaxed);
  if (permit_set* permits = leaving->permits();
      permits != nullptr && permits->stage() == permit_stage::producer) {
    const std::lock_guard lock(held_);
    held_.unbind_all(*permits);
  }
  wants_admission_ = state() < run_state::stop;
  return leaving;
}

std::optional<waiter> scheduler::take_waiter_to_run(std::uint64_t ticket, bool may_borrow) noexcept {
  const waiter* found = waiters_.find(ticket);
  if (permit_set* permits = found != nullptr ? found->permits() : nullptr) {
    const std::lock_guard lock(held_);
    if (!held_.try_enter_now(*permits, may_borrow)) return std::nullopt;
  }
  return remove_waiter(ticket);
}

std::optional<waiter> scheduler::remove_closed_out_waiter(std::uint64_t& after) noexcept {
  while ((after = waiters_.next_after(after)) != waiter_queue::nobody) {
    if (state_for(state(), waiters_.find(after)->outlasts_shutdown) != run_state::running)
      return remove_waiter(after);
  }
  return std::nullopt;
}

bool scheduler::has_waiter_to_admit(bool blocked) noexcept {
  const bool recalled = recall_waiter();
  const bool changed = std::exchange(wants_admission_, false) || recalled;
  if (state() < run_state::stop && waiters_.in_line() != 0 && (changed || !blocked)) {
    // Hand over to an idle worker: producers may return as fast as they enter, and this thread has a job.
    const bool hands_over =
        admissions_owed_ == 0 && counts().responsive() != 0 && counts().live() <= config_.max_threads;
    admissions_owed_ = excess(admissions_owed_, 1);
    if (!hands_over) return true;
    wants_idle_admitter_ = true;
    wants_notify_ = true;
  }
  admitting_ = false;
  return false;
}

bool scheduler::grows_for_waiters() const noexcept {
  const std::size_t most = leaves_growth_to_controller(limits()) ? least_workers() : config_.max_threads;
  // After a failed start, waiters rely on the existing workers. If there are none, each tries a start itself.
  return counts().counted() < most && (!last_start_failed_ || counts().counted() == 0);
}

/// Returns the permit whose limit refuses a waiting producer, or null if none does or a new worker would let
/// the producer in. This and set_aside_if_refused() need the lock of `held_`.
permit* scheduler::refusing_permit(const permit_set& producer, const gate_decision& decision) const noexcept {
  return decision.new_worker_would_do && grows_for_waiters() ? nullptr
                                                             : permit_at(producer, decision.refused_by);
}

bool scheduler::set_aside_if_refused(permit_set& producer) noexcept {
  permit* refused = refusing_permit(producer, held_.decide(producer, counts().idle(), false));
  if (refused == nullptr) return false;
  held_.producers().set_aside(*refused);
  waiters_.set_aside(producer.arrival);
  return true;
}

/// Puts one producer back in line, if the limit that set it aside would now let it in. Only one, since room
/// for a single task would otherwise recall them all.
bool scheduler::recall_waiter() noexcept {
  if (waiters_.in_line() == waiters_.size()) return false;
  const std::lock_guard lock(held_);
  const room_view now = held_.room(counts().idle());
  const bool has_room = now.free_places() != 0 || now.queued < now.idle_workers || grows_for_waiters();
  const auto judge = [&](const permit& refused) -> recall_verdict {
    const gate_decision decision = held_.decide(*refused.task, counts().idle(), false);
    if (refusing_permit(*refused.task, decision) != &refused) return {recall_verdict::nothing};
    if (refuses_whatever_the_room(view_of(refused), now)) return {recall_verdict::its_limit};
    const permit* full = permit_at(*refused.task, decision.full);
    return {recall_verdict::room, full != nullptr && full != &refused ? full->at : nullptr};
  };
  permit_set* producer = held_.producers().next_to_recall(has_room, judge);
  if (producer == nullptr) return false;
  held_.producers().recall(*producer);
  waiters_.recall(producer->arrival);
  return true;
}

/// Counts the waiting producers that a new worker would let in. They start no worker themselves and, if held
/// tasks fill the capacity, the queue shows the controller no backlog.
std::size_t scheduler::producers_left_to_controller() const noexcept {
  if (waiters_.empty() || !leaves_growth_to_controller(limits()) || counts().live() == 0) return 0;
  // The waiters that are set aside are costly to search, and an idle worker searches them itself.
  if (waiters_.in_line() != 0 || counts().idle() != 0) return waiters_.in_line();
  const std::lock_guard lock(held_);
  const auto lacks_only_a_worker = [this](const permit_set& producer) {
    return held_.decide(producer, 0, false).new_worker_would_do;
  };
  return held_.producers().any_first(lacks_only_a_worker) ? 1 : 0;
}

}  // namespace millrace::detail
