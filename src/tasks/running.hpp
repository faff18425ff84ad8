#pragma once

// Running a record's body, in a pool or for whoever called the task.

#include <millrace/detail/task_record.hpp>

#include <exception>

namespace millrace::detail {

/// Runs the body of a claimed task that is no coroutine, and returns what it threw. `pool` may be null.
std::exception_ptr run_in_frame(task_record& record, task_owner* pool) noexcept;

/// Starts a claimed coroutine task, for `pool` or, if that is null, for whoever called it. Only then can this
/// throw, as run_detached() does.
void launch_coroutine(task_record& record, task_owner* pool);
/// Before this thread waits for tasks. One that it runs in place of a pool's workers gives up its tenant's
/// turn, since this thread cannot lend that to the tasks that it waits for.
void give_up_callers_turns() noexcept;

/// Runs a task that is in no pool's care. Throws its exception if it has no future.
void run_detached(task_record& record, bool on_worker);
/// The same, for a prepared task that the caller has claimed.
void run_claimed_detached(task_record& record, bool on_worker);

}  // namespace millrace::detail
