#pragma once

// Producers that wait for room, and enter in the order in which they came.

#include "pool_lock.hpp"

#include <chrono>
#include <memory>

namespace millrace::detail {

/// Admits a prepared task when there is room, or refuses it once `patience` of real time has passed.
/// `admitted`, which may be null, is told which. After an exception `work` is still the caller's.
void wait_for_room(pool_core& pool, task& work, const std::shared_ptr<notice>& admitted,
                   std::chrono::nanoseconds patience);

/// The same, blocking. Throws what ended the wait. At `cancel_at`, in real time, it cancels the task.
void block_for_room(pool_core& pool, task& work, std::chrono::nanoseconds patience, time_point cancel_at);

/// Lets in those that fit. Lets go of the lock meanwhile.
void admit_waiters(pool_lock& lock) noexcept;

/// Turns them all away from a closing pool. Lets go of the lock meanwhile.
void dismiss_waiters(pool_lock& lock) noexcept;

/// To call after freeing a place in the queue.
void offer_room(pool_core& pool) noexcept;

void leave_waiting_room(pool_core& pool, task_record& record) noexcept;

}  // namespace millrace::detail
