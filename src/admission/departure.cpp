#include "admission/departure.hpp"

#include "admission/preparation.hpp"
#include "admission/waiting_room.hpp"
#include "tasks/outcomes.hpp"
#include "tasks/record_extras.hpp"
#include "time/timers.hpp"

namespace millrace::detail {
namespace {

void tell_observers(const pool_core& pool, const task_info& info, drop_reason reason) noexcept {
  if (pool.reports.observed()) pool.reports.notify(&observer::on_dropped, info, code_of(reason));
}

void count(pool_core& pool, const task_info& info, drop_reason reason) noexcept {
  tell_observers(pool, info, reason);
  switch (reason) {
    case drop_reason::evicted:
      return pool.drops.evicted.add_shared();
    case drop_reason::expired:
    case drop_reason::timed_out:
      return pool.drops.expired.add_shared();
    case drop_reason::cancelled:
      return pool.drops.cancelled.add_shared();
    default:
      return pool.drops.abandoned.add_shared();
  }
}

task_info info_of(const task& work) noexcept { return {work.name(), work.origin()}; }

}  // namespace

task_info info_of(const task_record& record) noexcept {
  const record_extras* extras = record.extras_if_any();
  return {extras != nullptr ? extras->options.name : std::string_view(), record.origin};
}

void release_coroutine_place(pool_core& pool) noexcept {
  pool_lock lock(pool);
  --pool.coroutines;
  admit_waiters(lock);
}

void release_holdings(pool_core& pool, task_record& record) noexcept {
  disarm(pool, record);
  if (record.is_series) forget_series(pool, record);
  if (record.is_coroutine) release_coroutine_place(pool);
}

void count_ended(pool_core& pool, task_record& record) noexcept {
  // No reason: a worker that waited for the task has claimed it, and counts it.
  const drop_reason reason = record.reason();
  if (reason == drop_reason::none) return;
  release_holdings(pool, record);
  count(pool, info_of(record), reason);
}

void discard(pool_core& pool, task work, drop_reason reason) noexcept {
  task_record* record = task_access::record(work);
  if (record == nullptr) return count(pool, info_of(work), reason);
  const bool ends_here = record->begin_drop(reason, pool.describe());
  count_ended(pool, *record);
  if (ends_here) record->end_drop(&pool);
}

bool hand_back(pool_core& pool, task& work) noexcept {
  if (task_record* record = task_access::record(work)) {
    if (!record->move_out(drop_reason::shut_down, pool.describe())) {
      count_ended(pool, *record);
      return false;
    }
    release_holdings(pool, *record);
  }
  count(pool, info_of(work), drop_reason::shut_down);
  return true;
}

void withdraw(pool_core& pool, task_record& record, residence place) noexcept {
  switch (place) {
    case residence::queue:
      if (!pool.tasks->withdraw(record)) return;
      count_ended(pool, record);
      return offer_room(pool);
    case residence::delay_queue:
      return unschedule(pool, record);
    case residence::waiting_room:
      return leave_waiting_room(pool, record);
  }
}

void count_lapsed_on_arrival(pool_core& pool, task work) noexcept {
  task_record& record = *task_access::record(work);
  disarm(pool, record);
  pool.never_queued.add_shared();
  count(pool, info_of(record), record.reason());
}

void refuse(pool_core& pool, task work, drop_reason reason) noexcept {
  task_record* record = task_access::record(work);
  const bool ends_here = record != nullptr && record->begin_drop(reason, pool.describe());
  if (record != nullptr) disarm(pool, *record);
  tell_observers(pool, info_of(work), record != nullptr ? record->reason() : reason);
  pool.drops.rejected.add_shared();
  if (ends_here) record->end_drop(&pool);
}

void turn_back(pool_core& pool, task& work, drop_reason reason) noexcept {
  if (task_record* record = task_access::record(work)) {
    record->move_out(reason, pool.describe());
    disarm(pool, *record);
  }
  pool.drops.rejected.add_shared();
}

bool fail_submission(pool_core& pool, task work, const std::exception_ptr& error) noexcept {
  task_record* record = task_access::record(work);
  if (record == nullptr) return false;
  disarm(pool, *record);
  if (record->begin_drop(drop_reason::cancelled, nullptr)) record->end_drop(&pool, error);
  return record->has_future;
}

}  // namespace millrace::detail
