#include "runtime/awaited.hpp"

#include "runtime/backpressure.hpp"
#include "runtime/execution.hpp"
#include "runtime/preparation.hpp"
#include "runtime/strand_state.hpp"
#include "tasks/record_extras.hpp"
#include "tasks/task_frame.hpp"

namespace millrace::detail {
namespace {

/// Whether this thread is inside a task that counts toward its tenant's `max_running`.
bool has_limited_tenant() noexcept {
  for (const task_frame* frame = this_task_context().frame; frame != nullptr; frame = frame->outer) {
    const task_turn* turn = running_turn(*frame);
    const run_limit* tenant = turn != nullptr ? turn->limits[by_tenant] : nullptr;
    if (tenant != nullptr && tenant->most_running != unbounded) return true;
  }
  return false;
}

bool take_and_run(pool_core& pool, task_record& record, task_location location) noexcept {
  if (location == task_location::held && (pool.queues().fair() == nullptr || !has_limited_tenant()))
    return false;
  std::optional<waiter> taken =
      pool.update([&](scheduler& state) { return state.take_awaited(record, pool); });
  if (!taken) return false;
  if (location == task_location::waiter_queue) {
    pool.drops().never_queued.add_shared();
    stamp(pool, taken->work);
    tell_admitted(pool, *taken);
  }
  run_taken(pool, std::move(taken->work));
  return true;
}

bool resume(pool_core& pool, task_record& coroutine) noexcept {
  const strand_ptr strand = run_of(coroutine).strand();
  return strand && strand->watch() && run_steps(pool, *strand);
}

}  // namespace

bool run_needed(pool_core& pool, task_record& record, bool even_if_timed) noexcept {
  const task_place place = record.place_in(pool);
  const outside_strands hidden;
  bool ran = false;
  if (!place.location) {
    ran = place.is_running && record.is_coroutine && resume(pool, record);
  } else if (record.is_series || (place.has_timeout && !even_if_timed && !record.is_coroutine)) {
    return false;
  } else if (place.location == task_location::queue || place.location == task_location::delay_queue) {
    ran = run_awaited(pool, record, *place.location);
  } else {
    ran = take_and_run(pool, record, *place.location);
  }
  if (ran && record.is_coroutine) strand_state::drop_stale_tickets(pool);
  return ran;
}

task_needs needs_of(pool_core& pool, task_record& record, const known_limits& is_known) {
  if (record.waiting()) {
    return pool.update_quietly([&](scheduler& state) { return state.needs_of(record, pool, is_known); });
  }
  task_needs needs{.strand = record.is_coroutine ? run_of(record).strand() : nullptr};
  if (!needs.strand) return needs;
  if (needs.strand->watch()) needs.lacks = obstacle::thread;
  needs.awaited = needs.strand->coroutine()->awaited();
  return needs;
}

}  // namespace millrace::detail
