#pragma once

// Running I/O operations on a pool's threads.

#include "runtime/pool_core.hpp"

#include <chrono>

namespace millrace::detail {

/// An interrupted thread that takes longer to leave the reactor is taken to be inside an operation.
inline constexpr std::chrono::milliseconds time_to_answer{100};

/// Calls `body` once, inside the host's frame if it has one.
void run_in_host_frame(const pool_core& pool, task body) noexcept;

/// Workers poll from now on.
void mark_io_started(pool_core& pool) noexcept;

// These run at most one operation. It is no job to observers: the completion that it queues is.

/// Without waiting. False if none was ready.
bool poll_io(pool_core& pool) noexcept;

enum class io_wait_end : std::uint8_t {
  nothing,
  operation,
  running  ///< The operation has queued a handler, and the scheduler counts this worker as running.
};
/// For an idle worker or a fallback. May return early.
io_wait_end wait_for_io(pool_core& pool, parker& sleeper, time_point real_deadline) noexcept;

/// Has the fallbacks leave the reactor, so that a worker's next poll sees all that is ready.
void recall_fallbacks(pool_core& pool, time_point real_deadline) noexcept;

/// True if no operation was ready or in progress. Asio does not show its queue, so this waits for the pool's
/// threads to go through it, for a moment even if the deadline has passed.
bool io_is_idle(pool_core& pool, time_point real_deadline) noexcept;

}  // namespace millrace::detail
