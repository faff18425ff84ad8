#pragma once

// Producers that wait for room, and enter in the order in which they came.

#include "core/pool/pool_core.hpp"

#include <chrono>
#include <cstdint>
#include <memory>

namespace millrace::detail {

/// Admits a prepared task when there is room, or refuses it once `timeout` of real time has passed.
/// `admitted`, which may be null, gets the outcome. After an exception `work` is still the caller's.
void wait_for_room(pool_core& pool, task& work, const std::shared_ptr<completion_callback>& admitted,
                   std::chrono::nanoseconds timeout, bool even_after_shutdown = false);
/// Refuses the task, unless it has been admitted.
void stop_waiting_for_room(pool_core& pool, const completion_callback& admitted, drop_reason reason) noexcept;
void stop_waiting_for_room(pool_core& pool, std::uint64_t ticket, drop_reason reason) noexcept;

/// Carries out `effects::admit_waiters`.
void admit_waiters(pool_core& pool) noexcept;

/// Reports admission to the producer of a waiter that a worker has taken to run directly.
void tell_admitted(pool_core& pool, const waiter& entering) noexcept;

/// Drops its task, and tells its producer.
void reject_waiter(pool_core& pool, waiter refused, drop_reason reason) noexcept;
/// Rejects the waiters of a closing pool. After shutdown(), tasks that outlast a shutdown go on waiting.
void reject_waiters(pool_core& pool) noexcept;

void remove_ended_waiter(pool_core& pool, task_record& record) noexcept;

}  // namespace millrace::detail
