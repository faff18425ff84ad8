#pragma once

// The runtime's part in a task's turn under its key, its group and its tenant.

#include "runtime/pool_core.hpp"
#include "tasks/group_state.hpp"
#include "tasks/record_extras.hpp"

#include <memory>

namespace millrace::detail {

/// Null if nothing can hold such a task back. It refers to `options`. `group` may be null.
std::unique_ptr<task_turn> make_turn(pool_core& pool, const task_options& options, group_state* group,
                                     bool is_coroutine);

/// Whether `record`, which may be null, is a member of one of the pool's groups.
bool is_member(const pool_core& pool, const task_record* record) noexcept;

/// Just before the task runs. Its tenant pays for the time if that is `on_worker`.
void begin_turn(pool_core& pool, task_turn& turn, bool on_worker) noexcept;
/// Lets the next task have it. Does nothing if it has ended.
void end_turn(pool_core& pool, task_turn& turn) noexcept;
/// For a task that goes on without occupying a worker, as a coroutine does once it has suspended.
void end_tenants_turn(pool_core& pool, task_turn& turn) noexcept;

void count_rejection(pool_core& pool, const std::string& tenant) noexcept;
/// `record` may be null.
void count_rejection(pool_core& pool, const task_record* record) noexcept;

}  // namespace millrace::detail
