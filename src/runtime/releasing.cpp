#include "runtime/releasing.hpp"

#include "runtime/departure.hpp"
#include "runtime/notifying.hpp"
#include "runtime/thread_context.hpp"
#include "tasks/group_state.hpp"
#include "tasks/record_extras.hpp"

#include <utility>

namespace millrace::detail {
namespace {

/// For the exception that is being handled. The task counts as cancelled.
void fail_released(pool_core& pool, task_record& record) noexcept {
  const std::exception_ptr error = std::current_exception();
  const bool ends_here = record.begin_drop(drop_reason::cancelled, nullptr);
  pool.drops().never_queued.add_shared();
  if (ends_here && !record.has_future && offer_to_group(record, error)) pool.report(error);
  count_ended(pool, record);
  if (ends_here) record.end_drop(&pool, error);
  notify_of_room(pool);
}

void queue_one(pool_core& pool, task_record& record) noexcept {
  const record_ptr keep(record);
  task work = task_of(record);
  try {
    const at_back_of_queue back;
    pool.queues().tasks().commit(work);
  } catch (...) {
    return fail_released(pool, record);
  }
  announce_queued(pool, record);
}

/// The turns that this thread has yet to queue. A task that fails on its way releases the next, and that must
/// not deepen the stack.
struct release_in_progress {
  const pool_core* pool = nullptr;
  turn_chain* pending = nullptr;
  const release_in_progress* outer = nullptr;
};

void queue_all(pool_core& pool, turn_chain& pending) noexcept {
  while (const task_turn* turn = pending.pop()) queue_one(pool, *turn->record.load(relaxed));
}

}  // namespace

void queue_released(pool_core& pool, const turn_chain& released) noexcept {
  const release_in_progress* outer = per_thread<const release_in_progress*>();
  if (outer != nullptr && outer->pool == &pool) return outer->pending->append(released);

  const auto pin = this_worker(pool) == nullptr ? pool.pin() : nullptr;  // See visit.hpp.
  turn_chain pending = released;
  const release_in_progress call{&pool, &pending, outer};
  per_thread<const release_in_progress*>() = &call;
  queue_all(pool, pending);
  per_thread<const release_in_progress*>() = outer;

  // A worker that has ended a turn is about to look for its next job.
  const signal_bits bits = pool.signals();
  if ((bits & (signal::notify | signal::grow)) == 0) return;
  const bool notify = must_notify(bits, this_worker(pool) != nullptr && pool.queues().tasks().size() <= 1);
  const bool may_grow = (bits & signal::grow) != 0;
  if (notify || may_grow) report_job(pool, notify, may_grow ? spawn_cause::backlog : spawn_cause::none);
}

void queue_pending_releases(pool_core& pool) noexcept {
  for (const auto* call = per_thread<const release_in_progress*>(); call != nullptr; call = call->outer) {
    if (call->pool == &pool) queue_all(pool, *call->pending);
  }
}

void announce_queued(pool_core& pool, task_record& record) noexcept {
  if (record.ended_before_reaching_queue(pool)) remove_from_queue(pool, record);
}

void remove_from_held(pool_core& pool, task_record& record) noexcept {
  if (!pool.update([&](scheduler& state) { return state.withdraw_held(record); })) return;
  count_ended(pool, record);
  record.release();
}

}  // namespace millrace::detail
