#pragma once

// The two threads that stand in for busy workers: the I/O thread, and the runner, which is the caller of
// `run()`.

#include "runtime/pool_core.hpp"

namespace millrace::detail {

/// Runs I/O operations whenever the workers do not, until the I/O thread is closed.
void run_io_thread(pool_core& pool) noexcept;

/// The same, and handlers too, until the pool terminates. Returns at once if there is a runner already.
void serve_as_runner(pool_core& pool) noexcept;

/// For a pool that has terminated. Once this is true the runner serves it no more and, if it was stopped, no
/// operation touches a buffer. It waits for a moment even if the deadline has passed.
bool wait_for_fallbacks(pool_core& pool, time_point real_deadline);

}  // namespace millrace::detail
