// The end of a task that went on after its function had returned.
#pragma once

#include "runtime/pool_core.hpp"

#include <exception>

namespace millrace::detail {

/// See `task_owner`.
void end_coroutine(pool_core& pool, task_record& record, std::exception_ptr error, bool added,
                   bool on_worker) noexcept;

/// For the destructor: asks those that have started to stop. False if there are none.
bool cancel_coroutines(pool_core& pool) noexcept;

/// Counts those that a stopped pool will not resume. Each ends when its frame is destroyed, with the pool.
void count_suspended_coroutines(pool_core& pool) noexcept;

}  // namespace millrace::detail
