#pragma once

// What a thread does after changing a queue without the pool's lock: it reads the signals, and tells the
// scheduler if they ask for that. See `published_state`.

#include "core/pool/thread_context.hpp"

#include <cstdint>

namespace millrace::detail {

/// Wakes a worker if `notify`, and starts one if `cause` calls for it.
inline void report_job(pool_core& pool, bool notify, spawn_cause cause) noexcept {
  pool.update([=](scheduler& state) { state.job_queued(notify, cause); });
}

/// Call after queueing jobs that need no new worker. Runs no user code.
inline void notify_after_push(pool_core& pool) noexcept {
  if (!pool.signalled(signal::notify)) return;
  pool.update_quietly([](scheduler& state) { state.job_queued(true, spawn_cause::none); });
}

/// What follows the push of a task.
enum class wake_rule : std::uint8_t {
  as_admitted,  ///< The scheduler has admitted it, and so has seen to the pool's size.
  if_asleep,    ///< Its submitter may go on to block on it.
  unless_lone   ///< A worker that queues it will probably run it next. See must_notify().
};

[[gnu::noinline]] inline void wake_or_spawn(pool_core& pool, signal_bits bits, wake_rule wakes) noexcept {
  if (wakes == wake_rule::as_admitted) return notify_after_push(pool);
  const worker* self = this_worker(pool);
  const bool lone =
      self != nullptr && wakes == wake_rule::unless_lone &&
      pool.queues().tasks().size() + pool.queues().handlers().size_of_local_queue(self->index) <= 1;
  const bool notify = must_notify(bits, lone);
  const bool may_grow = (bits & signal::grow) != 0;
  if (notify || may_grow) report_job(pool, notify, may_grow ? spawn_cause::backlog : spawn_cause::none);
}

[[gnu::always_inline]] inline void notify_of_task(pool_core& pool, wake_rule wakes) noexcept {
  const signal_bits bits = pool.signals();
  if ((bits & (signal::notify | signal::grow)) != 0) wake_or_spawn(pool, bits, wakes);
}

/// Call after a steal, which may have moved more jobs to the worker's own queue than it is about to run.
inline void notify_of_local_jobs(pool_core& pool, const worker& self) noexcept {
  if (pool.queues().handlers().size_of_local_queue(self.index) == 0) return;
  if (pool.signalled(signal::handler_thread)) pool.io().wake_handler_thread();
  notify_after_push(pool);
}

/// Call after making room in the task queue.
inline void notify_of_room(pool_core& pool) noexcept {
  if (!pool.signalled(signal::waiters | signal::no_worker)) return;
  pool.update([](scheduler& state) { state.room_made(); });
}

}  // namespace millrace::detail
