#pragma once

// Running a record's body, in a pool or for whoever called the task.

#include "core/task/identity.hpp"
#include "core/task/observed_run.hpp"

#include <exception>

namespace millrace::detail {

/// Runs the body of a claimed task, and returns what it threw. `pool` may be null. Unless `observed` is
/// null, the pool's observers are told inside the task: before the body, and after one that is not resumable.
std::exception_ptr run_in_frame(task_record& record, task_owner* pool, observed_run* observed) noexcept;

/// Calls `action` with what the task has inherited, and with nothing of this thread's. Any thread may.
void call_in_scope_of(task_record& record, inline_call action) noexcept;

/// Calls a hook of the pool's observers, with what the task has inherited.
template <class Hook, class Detail>
void notify_about(const task_owner& pool, task_record& record, Hook hook, const Detail& detail) noexcept {
  if (!pool.reports().observed()) return;
  auto notify = [&] { pool.reports().notify(hook, info_of(record), detail); };
  call_in_scope_of(record, {std::in_place, notify});
}

/// Starts a claimed task that `is_resumable`. If `pool` is null, this may throw as run_detached() does.
void launch(task_record& record, task_owner* pool, observed_run* observed);

/// Runs a task that no pool holds. Throws its exception if it has no future.
void run_detached(task_record& record, bool on_worker);
/// As run_detached(), for a prepared task that the caller has claimed.
void run_claimed_detached(task_record& record, bool on_worker);
/// Publishes the outcome of a detached task. Returns the exception if no future or supervisor takes it.
std::exception_ptr finish_detached(task_record& record, std::exception_ptr error, bool on_worker);

}  // namespace millrace::detail
