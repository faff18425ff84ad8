#pragma once

// Running a record's body, in a pool or for whoever called the task.

#include "core/task/task_owner.hpp"

#include <exception>

namespace millrace::detail {

/// Runs the body of a claimed task, and returns what it threw. `pool` may be null.
std::exception_ptr run_in_frame(task_record& record, task_owner* pool) noexcept;

/// Starts a claimed task that `is_resumable`. If `pool` is null, this may throw as run_detached() does.
void launch(task_record& record, task_owner* pool);

/// Runs a task that no pool holds. Throws its exception if it has no future.
void run_detached(task_record& record, bool on_worker);
/// As run_detached(), for a prepared task that the caller has claimed.
void run_claimed_detached(task_record& record, bool on_worker);
/// Publishes the outcome of a detached task. Returns the exception if no future or supervisor takes it.
std::exception_ptr finish_detached(task_record& record, std::exception_ptr error, bool on_worker);

}  // namespace millrace::detail
