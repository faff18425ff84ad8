#pragma once

// The two threads that stand in for busy workers: the I/O thread, and the runner, which is the caller of
// `run()`.

#include "core/pool/pool_core.hpp"

namespace millrace::detail {

/// Runs I/O operations whenever the workers do not, until the I/O thread is closed.
void run_io_thread(pool_core& pool) noexcept;

/// Runs I/O operations and handlers until the pool terminates. Returns at once if there is a runner already.
void serve_as_runner(pool_core& pool) noexcept;

}  // namespace millrace::detail
