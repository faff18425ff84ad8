#pragma once

#include "core/pool/pool_core.hpp"

namespace millrace::detail {

/// Carries out `effects::terminate`.
void terminate(pool_core& pool) noexcept;
/// Whether this thread is in user code that terminate() called before the pool had terminated.
bool inside_termination(const pool_core& pool) noexcept;

/// Joins the workers' threads. The pool must have no worker left, except perhaps the caller.
void join_workers(pool_core& pool) noexcept;

}  // namespace millrace::detail
