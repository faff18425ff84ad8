#pragma once

// Finding out that a pool has I/O, and starting its I/O thread.

#include "runtime/pool_core.hpp"

namespace millrace::detail {

/// Starts the I/O thread if the pool needs one. For a pool whose `io_demand` is undecided.
void look_for_io(pool_core& pool) noexcept;
/// Shares the context if it has I/O objects. The pool converts to `io_context&`, so some may be its own.
void adopt_io_objects(pool_core& pool) noexcept;
/// Tries again, if the pool has I/O and that thread could not be started.
void retry_io_thread(pool_core& pool) noexcept;

}  // namespace millrace::detail
