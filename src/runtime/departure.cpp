#include "runtime/departure.hpp"

#include "runtime/notifying.hpp"
#include "runtime/preparation.hpp"
#include "runtime/turns.hpp"
#include "tasks/outcomes.hpp"
#include "tasks/record_extras.hpp"

namespace millrace::detail {
namespace {

void tell_observers(const pool_core& pool, const task_info& info, drop_reason reason) noexcept {
  if (pool.reports().observed()) pool.reports().notify(&observer::on_dropped, info, code_of(reason));
}

void count(pool_core& pool, const task_info& info, drop_reason reason) noexcept {
  tell_observers(pool, info, reason);
  switch (reason) {
    case drop_reason::evicted:
      return pool.drops().evicted.add_shared();
    case drop_reason::expired:
    case drop_reason::timed_out:
      return pool.drops().expired.add_shared();
    case drop_reason::cancelled:
      return pool.drops().cancelled.add_shared();
    default:
      return pool.drops().abandoned.add_shared();
  }
}

task_info info_of(const task& work) noexcept { return {work.name(), work.origin()}; }

}  // namespace

task_info info_of(const task_record& record) noexcept {
  const record_extras* extras = record.extras_if_any();
  return {extras != nullptr ? extras->options.name : std::string_view(), record.origin};
}

void release_coroutine_permit(pool_core& pool) noexcept {
  pool.update([](scheduler& state) { state.release_coroutine_permit(); });
}

void release_resources(pool_core& pool, task_record& record) noexcept {
  disarm(pool, record);
  if (task_turn* turn = turn_of(&record)) end_turn(pool, *turn);
  if (record.is_series) {
    pool.update([&](scheduler& state) { state.forget_series(record); });
    plan_of(record).set_next(never);
  }
  if (record.is_coroutine) release_coroutine_permit(pool);
}

void count_ended(pool_core& pool, task_record& record) noexcept {
  // Otherwise a worker that waited for the task has claimed it, and counts it.
  if (!record.dropped()) return;
  release_resources(pool, record);
  count(pool, info_of(record), record.reason());
}

void drop_accepted(pool_core& pool, task work, drop_reason reason) noexcept {
  task_record* record = task_access::record(work);
  if (record == nullptr) return count(pool, info_of(work), reason);
  const bool ends_here = record->begin_drop(reason, pool.describe());
  if (ends_here && reason == drop_reason::timed_out) pool.count_timeout();
  if (ends_here) report_loss_to_group(*record, reason, pool.describe());
  count_ended(pool, *record);
  if (ends_here) record->end_drop(&pool);
}

bool return_accepted(pool_core& pool, task& work) noexcept {
  if (task_record* record = task_access::record(work)) {
    if (!record->detach(drop_reason::shut_down, pool.describe())) {
      count_ended(pool, *record);
      return false;
    }
    release_resources(pool, *record);
    // It is now the caller's, so no join waits for it and its group does not cancel it.
    if (group_state* group = record->has_future ? nullptr : group_of(*record)) {
      group->note_failure(error_of(drop_reason::shut_down, pool.describe()), false);
    }
    leave_group(*record);
  }
  count(pool, info_of(work), drop_reason::shut_down);
  return true;
}

void remove_from_queue(pool_core& pool, task_record& record) noexcept {
  if (!pool.queues().tasks().withdraw(record)) return;
  count_ended(pool, record);
  notify_of_room(pool);
}

void remove_if_ended_on_the_way(pool_core& pool, task_record& record) noexcept {
  if (record.done_waiting_in(pool)) remove_from_queue(pool, record);
}

void remove_from_timers(pool_core& pool, task_record& record) noexcept {
  if (!pool.update([&](scheduler& state) { return state.unschedule(record); })) return;
  count_ended(pool, record);
  record.release();
}

void count_expired_on_arrival(pool_core& pool, task work) noexcept {
  task_record& record = *task_access::record(work);
  disarm(pool, record);
  pool.drops().never_queued.add_shared();
  count(pool, info_of(record), record.reason());
}

void drop_rejected(pool_core& pool, task work, drop_reason reason) noexcept {
  task_record* record = task_access::record(work);
  const bool ends_here = record != nullptr && record->begin_drop(reason, pool.describe());
  if (record != nullptr) disarm(pool, *record);
  tell_observers(pool, info_of(work), record != nullptr ? record->reason() : reason);
  count_rejection(pool, record);
  if (ends_here) record->end_drop(&pool);
}

void return_rejected(pool_core& pool, task& work, drop_reason reason) noexcept {
  if (task_record* record = task_access::record(work)) {
    record->detach(reason, pool.describe());
    disarm(pool, *record);
  }
  count_rejection(pool, task_access::record(work));
}

bool fail_submission(pool_core& pool, task work, const std::exception_ptr& error) noexcept {
  task_record* record = task_access::record(work);
  if (record == nullptr) return false;
  disarm(pool, *record);
  if (record->begin_drop(drop_reason::cancelled, nullptr)) record->end_drop(&pool, error);
  return record->has_future;
}

}  // namespace millrace::detail
