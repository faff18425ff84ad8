// The scheduler's events for a worker that waits for a task that is not in the queue.

#include "scheduler/scheduler.hpp"
#include "tasks/task_frame.hpp"

#include <algorithm>
#include <array>
#include <new>
#include <utility>

namespace millrace::detail {
namespace {

bool runs_here(const task_turn& turn) noexcept {
  const task_record* record = turn.record.load(acquire);
  return record != nullptr && record->running_here();
}

/// For two plans to sleep. False if there is no memory.
bool merge_into(help_plan& plan, const help_plan& other) noexcept {
  plan.lacks_permit = plan.lacks_permit || other.lacks_permit;
  try {
    plan.coroutines.insert(plan.coroutines.end(), other.coroutines.begin(), other.coroutines.end());
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

}  // namespace

help_plan scheduler::plan_help(task_record& awaited, const task_owner& owner, helper& self,
                               bool blocks) noexcept {
  // Only a pool that has stopped hands accepted tasks back, so the record is still this pool's.
  if (state() >= run_state::stop) return {};
  const std::optional<task_location> location = awaited.location_in(owner);
  if (!location) return {};
  help_plan plan{help_action::retry};
  if (task_turn* turn = turn_of(&awaited)) {
    plan = plan_help_for(*turn, owner, blocks ? &self : nullptr);
  } else if (*location == task_location::waiter_queue) {
    plan = plan_to_run_waiter(awaited.position.load(relaxed));
  }
  if (plan.action == help_action::sleep) add_helper(self);
  return plan;
}

help_plan scheduler::plan_to_run_waiter(std::uint64_t ticket) noexcept {
  const waiter* found = waiters_.find(ticket);
  if (found == nullptr) return {help_action::retry};
  if (task_access::record(found->work)->is_coroutine) {
    if (coroutines_.free_permits() == 0) return {.action = help_action::sleep, .lacks_permit = true};
    coroutines_.take_permit();
  }
  return {.action = help_action::run_waiter, .taken = remove_waiter(ticket)};
}

/// Follows those that `turn` waits for. Each is at a later limit than the last, or is ahead of it in one.
help_plan scheduler::plan_help_for(task_turn& turn, const task_owner& owner, helper* blocked) noexcept {
  task_record* record = turn.record.load(acquire);
  if (turn.stage == turn_stage::producer) {
    if (held_tasks::follows_producer_of_key(turn)) {
      return plan_help_for(*turn.limits[by_key]->producers.front(), owner, blocked);
    }
    if (turn.is_coroutine && coroutines_.free_permits() == 0) return plan_to_run_waiter(turn.arrival);
    if (take_turn_now(turn, true)) return plan_to_run_waiter(turn.arrival);
    return plan_help_at(*turn.limits[held_tasks::first_without_turn(turn)], owner, blocked);
  }
  if (record == nullptr || turn.stage == turn_stage::outside) return {help_action::retry};

  if (turn.stage == turn_stage::held) {
    const run_limit& limit = *turn.limits[turn.limits_passed];
    if (turn.limits_passed != by_tenant || !has_turn_here(limit)) return plan_help_at(limit, owner, blocked);
    held_.lend_tenants_turn(turn);
    update_queue_limit();
    wants_admission_ = true;
    return {.action = help_action::run_held, .taken = waiter{task_of(*record), nullptr, {}}};
  }

  const std::optional<task_location> location = record->location_in(owner);
  if (location == task_location::queue) return {help_action::run_queued, record_ptr(*record)};
  if (location) return {help_action::retry};
  help_plan plan{help_action::sleep};
  try {
    if (turn.is_coroutine) plan.coroutines.emplace_back(*record);
  } catch (const std::bad_alloc&) {
    plan.action = help_action::retry;
  }
  return plan;
}

help_plan scheduler::plan_help_at(const run_limit& limit, const task_owner& owner, helper* blocked) noexcept {
  help_plan plan{help_action::sleep};
  std::size_t turns_here = 0, turns_stuck = 0;
  const task_turn* helped = limit.passed.find([&](task_turn& holder) {
    if (runs_here(holder)) {
      ++turns_here;
      return false;
    }
    // Where there are several turns, any one will do.
    help_plan next = plan_help_for(holder, owner, limit.most_running == 1 ? blocked : nullptr);
    if (next.action == help_action::deadlock) {
      ++turns_stuck;
      return false;
    }
    if (next.action == help_action::sleep && merge_into(plan, next)) return false;
    plan = next.action == help_action::sleep ? help_plan{help_action::retry} : std::move(next);
    return true;
  });
  if (helped != nullptr || turns_here + turns_stuck == 0) return plan;

  std::size_t turns_elsewhere = 0;
  helpers_.for_each([&](const helper& other) {
    if (blocked != nullptr && &other != blocked && other.blocked_at == &limit)
      turns_elsewhere += other.turns_there;
  });
  if (turns_here + std::max(turns_stuck, turns_elsewhere) >= limit.running) {
    plan.action = help_action::deadlock;
  } else if (blocked != nullptr) {
    blocked->blocked_at = &limit;
    blocked->turns_there = turns_here;
  }
  return plan;
}

bool scheduler::needs_own_turn(task_record& awaited, const task_owner& owner) const noexcept {
  const task_turn* turn =
      state() < run_state::stop && awaited.location_in(owner) ? turn_of(&awaited) : nullptr;
  if (turn == nullptr || (turn->stage != turn_stage::held && turn->stage != turn_stage::producer))
    return false;
  return std::ranges::any_of(std::array{by_key, by_group}, [turn](std::size_t kind) {
    const run_limit* limit = kind >= turn->limits_passed ? turn->limits[kind] : nullptr;
    return limit != nullptr && limit->running == limit->most_running &&
           limit->passed.find([](const task_turn& holder) { return !runs_here(holder); }) == nullptr;
  });
}

bool scheduler::has_turn_here(const run_limit& tenant) noexcept {
  for (const task_frame* frame = this_task_context().frame; frame != nullptr; frame = frame->outer) {
    // A frame that runs nothing belongs to a task that has ended, and whose turn is over.
    const task_turn* turn = frame->runs_body ? turn_of(frame->record) : nullptr;
    if (turn != nullptr && turn->limits[by_tenant] == &tenant) return true;
  }
  return false;
}

void scheduler::add_helper(helper& sleeper) noexcept {
  if (!sleeper.link.linked()) helpers_.push_back(sleeper.link, sleeper);
}

void scheduler::remove_helper(helper& sleeper) noexcept {
  sleeper.link.unlink();
  sleeper.blocked_at = nullptr;
}

void scheduler::wake_helpers() const noexcept {
  helpers_.for_each([](helper& sleeper) {
    sleeper.blocked_at = nullptr;
    sleeper.wakeup->unpark();
  });
}

}  // namespace millrace::detail
