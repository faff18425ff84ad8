#pragma once

// What a task gains on its way into a pool.

#include "runtime/pool_core.hpp"

#include <millrace/detail/task_access.hpp>

#include <optional>

namespace millrace::detail {

/// Decorates `work`, gives it the task-locals, makes room for its stamp, gives it a turn if it needs one, and
/// ties it to its group, its stop token and its deadlines. False if those need a thread that cannot be
/// started. After an exception, a record that `work` had is still in it. `due` is for a scheduled task.
[[nodiscard]] bool prepare(pool_core& pool, task& work, std::optional<time_point> due = std::nullopt);

inline bool has_deadline(const task_options& options) noexcept {
  return options.max_wait || options.timeout || options.deadline;
}

/// Removes the deadlines that prepare() set.
void disarm(pool_core& pool, task_record& record) noexcept;
/// Ends the first task whose deadline has passed, and has the deadline thread come back for the next.
void enforce_deadline(pool_core& pool) noexcept;

void make_room_for_stamp(task& work);
/// Notes the time in `work`, if the pool is `measured`.
void stamp(const pool_core& pool, task& work) noexcept;

inline void stamp_handler(const pool_core& pool, task& handler) {
  if (!pool.measured()) [[likely]]
    return;
  make_room_for_stamp(handler);
  stamp(pool, handler);
}

}  // namespace millrace::detail
