#pragma once

// A pool's delay queue: who watches it, and what leaves it.

#include "pool_lock.hpp"

#include <exception>

namespace millrace::detail {

/// Needs no lock.
inline bool has_due_task(const pool_core& pool) noexcept {
  const time_point due{time_point::duration(pool.next_due.load(relaxed))};
  return due != never && due <= pool.clock.now();
}

/// Sees to it that somebody wakes for the next due time: the most recently idle worker or, if none is idle
/// and the pool may grow, the deadline thread.
void tend_timers(pool_lock& lock) noexcept;

/// Takes over one reference to `record`. Needs reserved room.
void push_delayed(pool_lock& lock, task_record& record, time_point due) noexcept;
void pop_due_task(pool_lock& lock, job& next) noexcept;

/// Marks the entries that the state of the pool no longer lets run, which makes them due.
void condemn_delayed(pool_lock& lock) noexcept;

// These take the lock themselves.

/// Takes an ended record out, if it is still there.
void unschedule(pool_core& pool, task_record& record) noexcept;
/// Takes a record out and claims it, if it is due.
bool claim_if_due(pool_core& pool, task_record& record, time_point& due) noexcept;

// For a series.

void plan_next_run(const pool_core& pool, task_record& record, time_point due) noexcept;
/// Schedules the next run or ends the series. Always true, since a series' exception costs no worker.
bool end_run(pool_core& pool, task_record& record, std::exception_ptr error) noexcept;
void forget_series(pool_core& pool, task_record& record) noexcept;
bool allows_series(pool_lock& lock) noexcept;

}  // namespace millrace::detail
