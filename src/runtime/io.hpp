#pragma once

// Running I/O operations, on a worker or on the fallback poller.

#include "runtime/pool_core.hpp"

namespace millrace::detail {

/// Calls `body` once, inside the host's frame if it has one.
void run_in_host_frame(const pool_core& pool, task body) noexcept;

/// Leaves `operation` empty. It is no job to observers: the completion that it dispatches is. Returns false
/// as run_job() does.
bool run_io_operation(pool_core& pool, job& operation) noexcept;

constexpr io_mode io_mode_of(signal_bits bits) noexcept {
  if ((bits & signal::io) == 0) return io_mode::none;
  return (bits & signal::single) != 0 ? io_mode::ordered : io_mode::parallel;
}

}  // namespace millrace::detail
