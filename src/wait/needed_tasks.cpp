#include "wait/needed_tasks.hpp"

#include "core/gates/enclosing_permits.hpp"
#include "core/pool/backpressure.hpp"
#include "core/pool/dropping.hpp"
#include "core/pool/execution.hpp"
#include "core/pool/notifying.hpp"
#include "core/pool/permits.hpp"
#include "core/pool/preparing.hpp"
#include "time/scheduled_tasks.hpp"
#include "wait/inside_wait.hpp"
#include "wait/task_needs.hpp"

#include <optional>
#include <utility>

namespace millrace::detail {

namespace {

/// Whether this thread is inside a task that has a permit which others may be waiting to borrow.
bool has_permit_to_lend() noexcept {
  const auto is_scarce = [](const permit& claim) {
    return claim.at != nullptr && claim.source.rules.counts_workers &&
           claim.source.rules.most_running != unbounded;
  };
  return find_enclosing_permit(is_scarce) != nullptr;
}

void run_in_wait(pool_core& pool, task_record& claimed, time_point queued) noexcept {
  const inside_wait nested(pool);
  run_claimed(pool, *this_thread().self, claimed, queued, now_if_measured(pool), false);
}

/// Ends a task that may no longer start. Returns false if another thread has already ended it.
bool drop_in_place(pool_core& pool, task_record& record, drop_reason reason) noexcept {
  if (reason != drop_reason::timed_out) return record.drop(reason, pool.describe());
  record.time_out(pool, pool.describe());
  return true;
}

bool run_queued(pool_core& pool, task_record& record) noexcept {
  if (const drop_reason reason = reason_to_drop(record); reason != drop_reason::none)
    return drop_in_place(pool, record, reason);

  // Claim first, so that the task cannot move to another pool's queue. A worker that has just popped it then
  // fails to claim it.
  if (!record.claim_in_queue(pool)) return false;
  if (pool.queues().tasks().withdraw(record)) notify_of_room(pool);
  const record_extras* extras = record.extras_if_any();
  run_in_wait(pool, record, pool.measured() && extras != nullptr ? extras->queued : never);
  return true;
}

bool run_delayed(pool_core& pool, task_record& record) noexcept {
  auto& scheduled = service_of<scheduled_tasks>(pool);
  drop_reason reason = drop_reason::none;
  const std::optional<time_point> claimed = pool.update([&](scheduler& state) -> std::optional<time_point> {
    // The wall thread may be a moment behind, and there may be no other worker to run the task afterwards.
    if (scheduled.waiting().waits_for_wall_time(record)) scheduled.check_wall_clock(state);
    const std::optional<time_point> due = scheduled.due_time_of(record);
    if (!due) return std::nullopt;
    reason = reason_to_drop(record);
    if (reason == drop_reason::none && due == delayed_tasks::cancelled_by_shutdown)
      reason = drop_reason::shut_down;
    return reason == drop_reason::none && *due <= pool.clock().now() && scheduled.claim(record)
               ? due
               : std::nullopt;
  });
  if (!claimed) return reason != drop_reason::none && drop_in_place(pool, record, reason);
  run_in_wait(pool, record, *claimed);
  return true;
}

/// Runs a task that is held back or waits for room, if it can have its permits.
bool run_unqueued(pool_core& pool, task_record& record, task_location location) noexcept {
  if (location == task_location::held && !has_permit_to_lend()) return false;
  std::optional<waiter> taken = take_to_run_here(pool, record);
  if (!taken) return false;
  if (location == task_location::waiter_queue) {
    pool.drops().never_queued.add_shared();
    stamp(pool, taken->work);
    tell_admitted(pool, *taken);
  }

  if (const drop_reason reason = reason_to_drop(record); reason != drop_reason::none) {
    drop_accepted(pool, std::move(taken->work), reason);
  } else if (!record.claim()) {
    count_ended(pool, record);
  } else {
    show_as_holder(record);
    run_in_wait(pool, record, task_access::stamp(taken->work));
  }
  return true;
}

bool run_waiting(pool_core& pool, task_record& record, task_location location) noexcept {
  if (location == task_location::in_transit || pool.signalled(signal::stopping)) return false;
  if (location == task_location::queue) return run_queued(pool, record);
  return location == task_location::delay_queue ? run_delayed(pool, record)
                                                : run_unqueued(pool, record, location);
}

}  // namespace

bool run_needed(pool_core& pool, task_record& record, bool even_if_timed) noexcept {
  const task_place place = record.place_in(pool);
  bool ran = false;
  if (!place.location) {
    ran = place.is_running && record.is_resumable && known_hook<resumable_task>(record).resume_here(pool);
  } else if (!record.is_repeating && (!place.has_timeout || even_if_timed || record.is_resumable)) {
    ran = run_waiting(pool, record, *place.location);
  }
  if (ran && record.is_resumable) known_hook<resumable_task>(record).after_steps_in_wait(pool);
  return ran;
}

void run_handler_in_wait(pool_core& pool) noexcept {
  job next{.work = {}, .kind = job_kind::handler};
  if (!pool.queues().handlers().try_pop_any(next.work)) return;
  const inside_wait nested(pool);
  const task_frame no_task(nullptr, &pool, frame_role::handler);
  if (!drop_if_stopped(pool, next)) run_job(pool, *this_thread().self, next);
}

}  // namespace millrace::detail
