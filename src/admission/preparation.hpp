#pragma once

// What a task gains on its way into a pool.

#include "pool_core.hpp"

#include <millrace/detail/task_access.hpp>

namespace millrace::detail {

/// Decorates `work`, makes room for its stamp, and sets its deadlines. False if those need a thread that
/// cannot be started. After an exception, a record that `work` had is still in it.
[[nodiscard]] bool prepare(pool_core& pool, task& work);

/// Cancels the alarms that prepare() set.
void disarm(pool_core& pool, task_record& record) noexcept;

void make_room_for_stamp(task& work);
/// Notes the time in `work`, if the pool is `measured`.
void stamp(const pool_core& pool, task& work) noexcept;

}  // namespace millrace::detail
