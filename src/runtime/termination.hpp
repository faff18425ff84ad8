#pragma once

#include "runtime/pool_core.hpp"

namespace millrace::detail {

/// For `effects::terminate`.
void terminate(pool_core& pool) noexcept;
/// Whether this thread is in user code that terminate() called before the pool had terminated.
bool inside_termination(const pool_core& pool) noexcept;

/// True once terminated. Retries starting a worker for stranded work.
bool wait_for_termination(pool_core& pool, time_point real_deadline);

/// Joins the workers' threads. The pool has no worker left but, perhaps, the caller.
void join_workers(pool_core& pool) noexcept;

}  // namespace millrace::detail
