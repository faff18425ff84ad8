#include "core/pool/permits.hpp"

#include "core/pool/notifying.hpp"

#include <algorithm>
#include <chrono>
#include <exception>
#include <mutex>
#include <utility>

namespace millrace::detail {
namespace {

/// The tasks that this thread has yet to queue. A task that fails on its way makes the next runnable, and
/// that must not deepen the stack.
struct queueing_in_progress {
  const pool_core* pool = nullptr;
  permit_set_list* pending = nullptr;
  const queueing_in_progress* outer = nullptr;
};

void queue_all(pool_core& pool, permit_set_list& pending) noexcept {
  while (!pending.empty()) {
    const bool is_needed = pending.front().is_ahead_of_needed;
    const record_ptr record(pending.front().record());
    pending.pop_front();
    task work = task_of(*record);
    try {
      const at_back_of_queue back;
      pool.queues().tasks().commit(work);
    } catch (...) {
      pool.fail_queueing(*record, std::current_exception());
      continue;
    }
    record->announce_queued(pool);
    if (!is_needed) continue;
    for (pool_service* service : pool.services()) service->needed_task_queued(*record);
  }
}

void release_some(pool_core& pool, permit_set& permits, bool only_workers) noexcept {
  if (const time_point started = std::exchange(permits.started, never); started != never) {
    permits.ran = std::max(pool.clock().now() - started, std::chrono::nanoseconds::zero());
  }
  const bool was_uncontended = permits.try_release(only_workers);
  permit_set_list runnable;
  if (!was_uncontended) {
    const std::lock_guard lock(pool.held());
    pool.held().release(permits, only_workers, runnable);
  }
  permits.ran.reset();
  if (was_uncontended) return;

  const auto pin = this_worker(pool) == nullptr ? pool.pin() : nullptr;  // See use_guard.hpp.
  queue_runnable(pool, runnable);
  notify_of_room(pool);
}

}  // namespace

std::unique_ptr<permit_set> make_permits(const pool_core& pool, const task_traits& task, gate* own_gate) {
  std::unique_ptr<permit_set> permits;
  for (gate* next : pool.gates()) permit_set::add(permits, *next, task);
  if (own_gate != nullptr) permit_set::add(permits, *own_gate, task);
  return permits;
}

bool try_acquire_now(pool_core& pool, permit_set& permits, bool may_borrow) noexcept {
  const std::lock_guard lock(pool.held());
  return pool.held().try_enter_now(permits, may_borrow);
}

void show_as_holder(task_record& record) noexcept {
  if (permit_set* permits = permits_of(&record)) permits->set_record(&record);
}

void start_using(pool_core& pool, permit_set& permits, bool on_worker) noexcept {
  if (permits.leave_queue() && pool.signalled(signal::waiters)) {
    pool.update([&](scheduler& state) {
      const std::lock_guard lock(pool.held());
      permits.for_each([&pool](const permit& claim) { pool.held().producers().note_change(*claim.at); });
      state.room_made();
    });
  }
  if (on_worker && permits.counts_workers) permits.started = pool.clock().now();
}

void release_permits(pool_core& pool, permit_set& permits) noexcept {
  permits.caller_runs_for = nullptr;
  release_some(pool, permits, false);
}

void release_worker_permits(pool_core& pool, task_record& record) noexcept {
  permit_set* permits = permits_of(&record);
  if (permits == nullptr || !permits->counts_workers) return;
  release_some(pool, *permits, true);
  record.announce_need();
}

void queue_runnable(pool_core& pool, permit_set_list& runnable) noexcept {
  if (runnable.empty()) return;
  const queueing_in_progress* outer = per_thread<const queueing_in_progress*>();
  if (outer != nullptr && outer->pool == &pool)
    return outer->pending->splice(outer->pending->end(), runnable);

  const queueing_in_progress call{&pool, &runnable, outer};
  per_thread<const queueing_in_progress*>() = &call;
  queue_all(pool, runnable);
  per_thread<const queueing_in_progress*>() = outer;

  // A worker that has released a permit is about to look for its next job.
  notify_of_task(pool, wake_rule::unless_lone);
}

void queue_pending_runnable(pool_core& pool) noexcept {
  for (const auto* call = per_thread<const queueing_in_progress*>(); call != nullptr; call = call->outer) {
    if (call->pool == &pool) queue_all(pool, *call->pending);
  }
}

}  // namespace millrace::detail
