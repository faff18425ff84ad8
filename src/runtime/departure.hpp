#pragma once

// How a task leaves a pool without running there. Whoever takes it out of its container counts it, once, even
// if another thread has ended it.
//
// A task is either accepted or rejected. To drop it is to end it, and to return it is to leave it alive for
// the caller.

#include "runtime/pool_core.hpp"

#include <exception>

namespace millrace::detail {

/// For a task that the caller has taken from its container.
void drop_accepted(pool_core& pool, task work, drop_reason reason) noexcept;
/// Counts such a task as abandoned. False if it has already ended.
bool return_accepted(pool_core& pool, task& work) noexcept;

void drop_rejected(pool_core& pool, task work, drop_reason reason) noexcept;
/// Destroying the task afterwards gives `reason`.
void return_rejected(pool_core& pool, task& work, drop_reason reason) noexcept;

/// Ends a task whose submission threw. False if it has no future to take `error`.
bool fail_submission(pool_core& pool, task work, const std::exception_ptr& error) noexcept;

// These take a record that has just ended out of its container, if it is still there.
void remove_from_queue(pool_core& pool, task_record& record) noexcept;
void remove_from_timers(pool_core& pool, task_record& record) noexcept;
/// After queueing a `cancellable` record: whoever ended or claimed it a moment ago did not find it there.
void remove_if_ended_on_the_way(pool_core& pool, task_record& record) noexcept;

/// For a record that the caller has taken from its container, but could not claim.
void count_ended(pool_core& pool, task_record& record) noexcept;
/// For a task that had room, but that its deadline ended before it got there.
void count_expired_on_arrival(pool_core& pool, task work) noexcept;

/// Frees what a pool holds for an accepted record: its alarms, its turn, its series' entry and its coroutine
/// permit.
void release_resources(pool_core& pool, task_record& record) noexcept;
void release_coroutine_permit(pool_core& pool) noexcept;

task_info info_of(const task_record& record) noexcept;

}  // namespace millrace::detail
