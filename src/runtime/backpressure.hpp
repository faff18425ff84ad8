#pragma once

// Producers that wait for room, and enter in the order in which they came.

#include "runtime/pool_core.hpp"

#include <chrono>
#include <memory>

namespace millrace::detail {

/// Admits a prepared task when there is room, or refuses it once `patience` of real time has passed.
/// `admitted`, which may be null, is told which. After an exception `work` is still the caller's. One that
/// `outlasts_shutdown` goes on waiting after shutdown(), as the member of a group does.
void wait_for_room(pool_core& pool, task& work, const std::shared_ptr<completion_callback>& admitted,
                   std::chrono::nanoseconds patience, bool outlasts_shutdown = false);

/// The same, blocking. Throws what ended the wait. At `cancel_at`, in real time, it cancels the task.
void block_for_room(pool_core& pool, task& work, std::chrono::nanoseconds patience, time_point cancel_at);

/// For `effects::admit_waiters`.
void admit_waiters(pool_core& pool) noexcept;

/// For a waiter that a worker has taken, to run it.
void tell_admitted(pool_core& pool, const waiter& entering) noexcept;

/// For a closing pool. After shutdown(), the members of groups go on waiting.
void reject_waiters(pool_core& pool) noexcept;

void remove_ended_waiter(pool_core& pool, task_record& record) noexcept;

}  // namespace millrace::detail
