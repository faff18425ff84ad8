#pragma once

// How a task leaves a pool without running there. The thread that takes the task out of its container counts
// it, once, even if another thread has ended it.
//
// A task is either accepted or rejected. To drop it is to end it, and to return it is to leave it alive for
// the caller.

#include "core/pool/pool_core.hpp"

#include <exception>

namespace millrace::detail {

/// Ends and counts a task that the caller has taken from its container.
void drop_accepted(pool_core& pool, task work, drop_reason reason) noexcept;
/// Counts a task taken from its container as abandoned. Returns false if the task has already ended.
bool return_accepted(pool_core& pool, task& work) noexcept;

void drop_rejected(pool_core& pool, task work, drop_reason reason) noexcept;
/// If the task is then destroyed without running, it fails with `reason`.
void return_rejected(pool_core& pool, task& work, drop_reason reason) noexcept;

/// Ends a task whose submission threw. Returns false if it has no future to take `error`.
bool fail_submission(pool_core& pool, task work, const std::exception_ptr& error) noexcept;

// These take a record that has just ended out of its container, if it is still there.
void remove_from_queue(pool_core& pool, task_record& record) noexcept;
void remove_from_delayed(pool_core& pool, task_record& record) noexcept;
void remove_from_held(pool_core& pool, task_record& record) noexcept;
/// See pool_core::fail_queueing().
void drop_failed_queueing(pool_core& pool, task_record& record, const std::exception_ptr& error) noexcept;

/// Counts a record that the caller has taken from its container, but could not claim.
void count_ended(pool_core& pool, task_record& record) noexcept;
/// Counts a task that had a reservation, but expired or was cancelled before it used it.
void count_expired_on_arrival(pool_core& pool, task work) noexcept;

/// Frees whatever the hooks of a record keep in the pool.
void tell_hooks_it_left(pool_core& pool, task_record& record) noexcept;
/// Frees that, and its permits.
void release_resources(pool_core& pool, task_record& record) noexcept;

/// `options` may be null.
void count_rejection(pool_core& pool, const task_options* options) noexcept;
void count_rejection(pool_core& pool, const task& work) noexcept;

}  // namespace millrace::detail
