#pragma once

// The end of a task that went on after its function had returned.

#include "runtime/pool_core.hpp"

#include <exception>

namespace millrace::detail {

/// See `task_owner`.
void end_coroutine(pool_core& pool, task_record& record, std::exception_ptr error, bool added,
                   bool on_worker) noexcept;

/// Fails those that are still suspended in a stopped pool.
void abandon_coroutines(pool_core& pool) noexcept;
/// See `task_owner`. Called when the pool stops, a coroutine starts, and a worker begins a rest or retires.
/// `caller` is what this thread waits for, if it is no worker and holds up termination all the same.
bool abandon_coroutines_if_stuck(pool_core& pool, const awaited_tasks* caller = nullptr) noexcept;

}  // namespace millrace::detail
