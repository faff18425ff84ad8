#pragma once

// Running one task or handler. For each: its body, `after_execute`, the counters, then its future.

#include "runtime/pool_core.hpp"
#include "runtime/strand_state.hpp"

#include <millrace/detail/task_access.hpp>

#include <exception>

namespace millrace::detail {

bool run_job_in_full(pool_core& pool, worker& self, job& next) noexcept;

/// Runs `next` and leaves it empty. False if an exception escaped, and has gone to `on_uncaught`.
[[gnu::always_inline]] inline bool run_job(pool_core& pool, worker& self, job& next) noexcept {
  if (pool.instrumented() || task_access::record(next.work) != nullptr)
    return run_job_in_full(pool, self, next);
  const bool is_handler = next.kind == job_kind::handler;
  self.current.show(next.work.origin(), is_handler);
  try {
    task_access::invoke(next.work);
  } catch (...) {
    task_access::reset(next.work);
    self.counts.count_run(is_handler, true);
    pool.report(caught_exception());
    return false;
  }
  task_access::reset(next.work);
  self.counts.count_run(is_handler, false);
  return true;
}

/// Runs a task for which this thread, a worker of `pool`, is about to wait. False if it cannot be had.
bool run_awaited(pool_core& pool, task_record& record, task_location location);

/// The same for one that this thread has taken from its container, and that has its turn.
void run_taken(pool_core& pool, task work) noexcept;
/// The same for the steps that a coroutine task has ready. False if another thread has taken them.
bool run_steps(pool_core& pool, strand_state& strand) noexcept;

/// The same for any one handler.
void run_handler_in_wait(pool_core& pool) noexcept;

/// Destroys a handler that a stopped pool may not start. A strand picks out what its coroutine tasks need.
inline bool drop_if_stopped(const pool_core& pool, job& next) noexcept {
  if (!pool.signalled(signal::stopping) || strand_state::is_ticket(next.work)) return false;
  next.work = {};
  return true;
}

/// The end of a task whose run `pool` has counted. Returns false as run_job() does.
bool conclude(pool_core& pool, task_record& record, std::exception_ptr error, bool on_worker) noexcept;

}  // namespace millrace::detail
