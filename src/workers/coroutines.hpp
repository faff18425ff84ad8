#pragma once

// Tasks that go on after their function has returned.

#include "pool_lock.hpp"

namespace millrace::detail {

/// Starts a claimed coroutine task, for `pool` or, if that is null, for whoever called it. Only then can this
/// throw, as run_detached() does.
void launch_coroutine(pool_core* pool, task_record& record);

/// Fails those that are still suspended in a stopped pool. Lets go of the lock meanwhile.
void abandon_coroutines(pool_lock& lock) noexcept;

}  // namespace millrace::detail
