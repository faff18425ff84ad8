#pragma once

// How a task leaves a pool without running there. Whoever takes it out of its container counts it, once, even
// if another thread has ended it. None of this is called with the pool's lock held.

#include "pool_core.hpp"

#include <exception>

namespace millrace::detail {

/// Ends an accepted task that the caller has taken from its container.
void discard(pool_core& pool, task work, drop_reason reason) noexcept;

/// Counts such a task as abandoned, but leaves it alive for the caller. False if it has already ended.
bool hand_back(pool_core& pool, task& work) noexcept;

/// Takes a record that has just ended out of its container, if it is still there.
void withdraw(pool_core& pool, task_record& record, residence place) noexcept;

/// For a record that the caller has taken from its container, but could not claim.
void count_ended(pool_core& pool, task_record& record) noexcept;

/// For a task that had room, but that its deadline ended before it got there.
void count_lapsed_on_arrival(pool_core& pool, task work) noexcept;

/// Ends a task that was never accepted, and counts it as rejected.
void refuse(pool_core& pool, task work, drop_reason reason) noexcept;

/// Counts a task as rejected, but leaves it alive for the caller. Destroying it then gives `reason`.
void turn_back(pool_core& pool, task& work, drop_reason reason) noexcept;

/// Ends a task whose submission threw. False if it has no future to take `error`.
bool fail_submission(pool_core& pool, task work, const std::exception_ptr& error) noexcept;

/// Frees what a pool holds for an accepted record: its alarms, and its place among coroutines and series.
void release_holdings(pool_core& pool, task_record& record) noexcept;
void release_coroutine_place(pool_core& pool) noexcept;

task_info info_of(const task_record& record) noexcept;

}  // namespace millrace::detail
