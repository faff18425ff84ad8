#pragma once

// The second half of "write, then read": what a thread does after changing a queue without the pool's lock.

#include "runtime/pool_core.hpp"

namespace millrace::detail {

/// Wakes a worker if `notify`, and starts one if `cause` calls for it.
inline void report_job(pool_core& pool, bool notify, spawn_cause cause) noexcept {
  pool.update([=](scheduler& state) { state.job_queued(notify, cause); });
}

/// After queueing jobs that start no worker. Runs no user code.
inline void notify_after_push(pool_core& pool) noexcept {
  if (!pool.signalled(signal::notify)) return;
  pool.update_quietly([](scheduler& state) { state.job_queued(true, spawn_cause::none); });
}

/// After a worker has stolen, which may have left more in its own queue than it is about to run.
inline void notify_of_local_jobs(pool_core& pool, const worker& self) noexcept {
  if (pool.queues().handlers().size_of_local_queue(self.index) == 0) return;
  if (pool.signalled(signal::runner)) pool.runner().wakeup.unpark();
  notify_after_push(pool);
}

/// After freeing a place in the task queue.
inline void notify_of_room(pool_core& pool) noexcept {
  if (!pool.signalled(signal::waiters | signal::no_worker)) return;
  pool.update([](scheduler& state) { state.room_made(); });
}

}  // namespace millrace::detail
