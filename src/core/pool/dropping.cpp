#include "core/pool/dropping.hpp"

#include "core/pool/notifying.hpp"
#include "core/pool/permits.hpp"
#include "core/task/running.hpp"
#include "core/task/supervision.hpp"

#include <mutex>

namespace millrace::detail {
namespace {

void tell_observers(const pool_core& pool, task_record& record, drop_reason reason) noexcept {
  notify_about(pool, record, &observer::on_dropped, code_of(reason));
}

void tell_observers(const pool_core& pool, const task& work, drop_reason reason) noexcept {
  if (task_record* record = task_access::record(work)) return tell_observers(pool, *record, reason);
  if (!pool.reports().observed()) return;
  call_without_inheritance(
      [&] { pool.reports().notify(&observer::on_dropped, identity_of(work).info(), code_of(reason)); });
}

/// `dropped` is a task or its record.
void count(pool_core& pool, auto& dropped, drop_reason reason) noexcept {
  tell_observers(pool, dropped, reason);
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

}  // namespace

void count_rejection(pool_core& pool, const task_options* options) noexcept {
  const task_options none;
  for (gate* next : pool.gates()) next->count_rejection(options != nullptr ? *options : none);
  pool.drops().rejected.add_shared();
}

void count_rejection(pool_core& pool, const task& work) noexcept {
  count_rejection(pool, options_of(task_access::record(work)));
}

void tell_hooks_it_left(pool_core& pool, task_record& record) noexcept {
  for_each_hook(record, [&](task_hook& hook) { hook.left_pool(record, pool); });
}

void release_resources(pool_core& pool, task_record& record) noexcept {
  tell_hooks_it_left(pool, record);
  if (permit_set* permits = permits_of(&record)) release_permits(pool, *permits);
}

void count_ended(pool_core& pool, task_record& record) noexcept {
  // If the task was not dropped, a worker that waited for it has claimed it, and counts it.
  if (!record.dropped()) return;
  release_resources(pool, record);
  count(pool, record, record.reason());
}

void drop_accepted(pool_core& pool, task work, drop_reason reason) noexcept {
  task_record* record = task_access::record(work);
  if (record == nullptr) {
    count(pool, work, reason);
    return call_without_inheritance([&work] { work = {}; });
  }
  const bool ends_here = record->begin_drop(reason, pool.describe());
  if (ends_here && reason == drop_reason::timed_out) pool.count_timeout();
  if (ends_here) report_loss(*record, reason, pool.describe());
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
    report_abandonment(*record, pool.describe());
    for_each_hook(*record, [record](task_hook& hook) { hook.handed_back(*record); });
  }
  count(pool, work, drop_reason::shut_down);
  return true;
}

void remove_from_queue(pool_core& pool, task_record& record) noexcept {
  if (!pool.queues().tasks().withdraw(record)) return;
  count_ended(pool, record);
  notify_of_room(pool);
}

void remove_from_held(pool_core& pool, task_record& record) noexcept {
  permit_set* permits = permits_of(&record);
  permit_set_list runnable;
  {
    const std::lock_guard lock(pool.held());
    if (permits == nullptr || permits->stage() != permit_stage::held) return;
    pool.held().release(*permits, false, runnable);
  }
  queue_runnable(pool, runnable);
  count_ended(pool, record);
  pool.update([](scheduler& state) { state.room_made(); });
  record.release();
}

void drop_failed_queueing(pool_core& pool, task_record& record, const std::exception_ptr& error) noexcept {
  const bool ends_here = record.begin_drop(drop_reason::cancelled, nullptr);
  pool.drops().never_queued.add_shared();
  if (ends_here && !record.has_future && offer_to_supervisor(record, error))
    pool.report(error, identity_of(record));
  count_ended(pool, record);
  if (ends_here) record.end_drop(&pool, error);
  notify_of_room(pool);
}

void remove_from_delayed(pool_core& pool, task_record& record) noexcept {
  if (!pool.update([&](scheduler& state) { return state.remove_delayed(record); })) return;
  count_ended(pool, record);
  record.release();
}

void count_expired_on_arrival(pool_core& pool, task work) noexcept {
  task_record& record = *task_access::record(work);
  tell_hooks_it_left(pool, record);
  pool.drops().never_queued.add_shared();
  count(pool, record, record.reason());
}

void drop_rejected(pool_core& pool, task work, drop_reason reason) noexcept {
  task_record* record = task_access::record(work);
  const bool ends_here = record != nullptr && record->begin_drop(reason, pool.describe());
  if (record != nullptr) tell_hooks_it_left(pool, *record);
  tell_observers(pool, work, record != nullptr ? record->reason() : reason);
  count_rejection(pool, work);
  if (ends_here) record->end_drop(&pool);
}

void return_rejected(pool_core& pool, task& work, drop_reason reason) noexcept {
  if (task_record* record = task_access::record(work)) {
    record->detach(reason, pool.describe());
    tell_hooks_it_left(pool, *record);
  }
  count_rejection(pool, work);
}

bool fail_submission(pool_core& pool, task work, const std::exception_ptr& error) noexcept {
  task_record* record = task_access::record(work);
  if (record == nullptr) return false;
  tell_hooks_it_left(pool, *record);
  if (record->begin_drop(drop_reason::cancelled, nullptr)) record->end_drop(&pool, error);
  return record->has_future;
}

}  // namespace millrace::detail
