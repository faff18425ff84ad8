#pragma once

// Running one task or handler. For each: its body, `after_execute`, the counters, then its future.

#include "core/pool/pool_core.hpp"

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
    pool.report(caught_exception(), {next.work.origin()});
    return false;
  }
  task_access::reset(next.work);
  self.counts.count_run(is_handler, false);
  return true;
}

/// Runs a task that this worker has claimed. `queued` is `never` if unknown, and `now` is now_if_measured().
/// `on_worker` is as for record_listener::on_ready(). Returns false as run_job() does.
bool run_claimed(pool_core& pool, worker& self, task_record& record, time_point queued, time_point now,
                 bool on_worker) noexcept;

inline time_point now_if_measured(const pool_core& pool) noexcept {
  return pool.measured() ? pool.clock().now() : never;
}

/// Destroys a handler that a stopped pool may not start.
inline bool drop_if_stopped(const pool_core& pool, job& next) noexcept {
  if (!pool.signalled(signal::stopping) || task_access::runs_after_stop(next.work)) return false;
  next.work = {};
  return true;
}

/// Ends a task that has run: destroys its function, releases its permits and publishes the outcome. Returns
/// false as run_job() does.
bool conclude(pool_core& pool, task_record& record, std::exception_ptr error, bool on_worker) noexcept;

}  // namespace millrace::detail
