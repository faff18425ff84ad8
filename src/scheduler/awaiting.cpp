// The scheduler's events for tasks that a wait needs, and that are not in the queue.

#include "scheduler/scheduler.hpp"
#include "tasks/task_frame.hpp"

#include <millrace/detail/task_access.hpp>

namespace millrace::detail {
namespace {

constexpr std::array<obstacle, limit_kinds> obstacle_of_limit{obstacle::key, obstacle::group,
                                                              obstacle::tenant};

record_ptr<> record_of(const task_turn& turn) noexcept {
  task_record* record = turn.record.load(acquire);
  return record != nullptr ? record_ptr(*record) : record_ptr();
}

/// The limit at which a task that is held back or waits for room has no turn, or `no_limit`.
std::size_t limit_ahead(const task_turn& turn) noexcept {
  if (turn.stage == turn_stage::producer) return held_tasks::first_without_turn(turn);
  return turn.stage == turn_stage::held ? turn.limits_passed : no_limit;
}

}  // namespace

task_turn* scheduler::lender_on_this_thread(const run_limit& tenant) noexcept {
  for (const task_frame* frame = this_task_context().frame; frame != nullptr; frame = frame->outer) {
    task_turn* turn = running_turn(*frame);
    if (turn != nullptr && turn->limits[by_tenant] == &tenant)
      return turn->borrower == nullptr ? turn : nullptr;
  }
  return nullptr;
}

/// Null unless `record` waits for room in this pool.
const waiter* scheduler::waiter_of(const task_record& record) const noexcept {
  const waiter* found = waiters_.find(record.position.load(relaxed));
  return found != nullptr && task_access::record(found->work) == &record ? found : nullptr;
}

/// Only a pool that has stopped hands accepted tasks back, so a record that has one stays this pool's.
std::optional<task_location> scheduler::lasting_location(task_record& record,
                                                         const task_owner& owner) const noexcept {
  return state() < run_state::stop ? record.location_in(owner) : std::nullopt;
}

std::optional<waiter> scheduler::take_awaited(task_record& record, const task_owner& owner) noexcept {
  const std::optional<task_location> location = lasting_location(record, owner);
  task_turn* turn = location ? turn_of(&record) : nullptr;
  if (location == task_location::waiter_queue) {
    if (waiter_of(record) == nullptr || (record.is_coroutine && coroutines_.free_permits() == 0))
      return std::nullopt;
    if (turn != nullptr && !take_turn_now(*turn, true)) return std::nullopt;
    if (record.is_coroutine) coroutines_.take_permit();
    return remove_waiter(record.position.load(relaxed));
  }
  if (location != task_location::held || turn == nullptr || turn->stage != turn_stage::held)
    return std::nullopt;
  task_turn* lender =
      turn->limits_passed == by_tenant ? lender_on_this_thread(*turn->limits[by_tenant]) : nullptr;
  if (lender == nullptr) return std::nullopt;
  held_.lend_tenants_turn(*lender, *turn);
  update_queue_limit();
  wants_admission_ = true;
  return waiter{task_of(record), nullptr, {}};
}

task_needs scheduler::needs_of(task_record& record, const task_owner& owner, const known_limits& is_known) {
  changed_nothing_ = true;
  const std::optional<task_location> location = lasting_location(record, owner);
  if (!location || record.is_series) return {};
  if (location == task_location::queue) return {obstacle::thread};
  if (location == task_location::delay_queue) {
    const delay_queue::entry* found = timers_.queue().find(record);
    if (found == nullptr) return {obstacle::time};
    return found->due <= clock_.now() ? task_needs{obstacle::thread}
                                      : task_needs{obstacle::time, clock_.real_time_of(found->due)};
  }

  const bool waits_for_room = location == task_location::waiter_queue;
  if (waits_for_room && waiter_of(record) == nullptr) return {};
  task_turn* turn = turn_of(&record);
  if (waits_for_room && turn != nullptr && held_tasks::follows_producer_of_key(*turn)) {
    const waiter& first = *waiters_.find(turn->limits[by_key]->producers.front()->arrival);
    return {.lacks = obstacle::key,
            .limit = &turn->limits[by_key]->producers,
            .holders = {record_ptr(*task_access::record(first.work))}};
  }
  const std::size_t kind = turn != nullptr ? limit_ahead(*turn) : no_limit;
  if (kind == no_limit) {
    if (!waits_for_room) return {};
    return {record.is_coroutine && coroutines_.free_permits() == 0 ? obstacle::coroutine_limit
                                                                   : obstacle::thread};
  }

  held_tasks::mark_needed(*turn);
  task_needs needs{.lacks = obstacle_of_limit[kind], .limit = turn->limits[kind]};
  if (is_known(needs.limit)) return needs;
  for (const task_turn* owner_of_turn = turn->limits[kind]->passed.front(); owner_of_turn != nullptr;
       owner_of_turn = linked_list<task_turn>::after(owner_of_turn->in_limit[kind])) {
    for (const task_turn* holder = owner_of_turn; holder != nullptr;
         holder = kind == by_tenant ? holder->borrower : nullptr) {
      const record_ptr<>& held_by = needs.holders.emplace_back(record_of(*holder));
      if (kind == by_tenant && held_by && holder->borrower == nullptr) needs.lenders.push_back(held_by);
    }
  }
  return needs;
}

void scheduler::lend_tenants_turn(task_record& borrower, const task_record& lender,
                                  const task_owner& owner) noexcept {
  task_turn* turn = lasting_location(borrower, owner) ? turn_of(&borrower) : nullptr;
  if (turn == nullptr || limit_ahead(*turn) != by_tenant) return;
  turn->limits[by_tenant]->passed.find([&](task_turn& owner_of_turn) {
    task_turn* last = &owner_of_turn;
    while (last->borrower != nullptr) last = last->borrower;
    if (last->record.load(acquire) != &lender) return false;
    held_.lend_tenants_turn(*last, *turn);
    turn_chain released;
    if (turn->stage == turn_stage::released) released.push(*turn);
    send_to_queue(released);
    wants_admission_ = true;
    return true;
  });
}

}  // namespace millrace::detail
