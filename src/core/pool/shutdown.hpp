#pragma once

#include "core/pool/pool_core.hpp"

#include <vector>

namespace millrace::detail {

void shut_down(pool_core& pool) noexcept;

/// The unstarted tasks go to `unstarted` or, if that is null or cannot grow, fail with `shut_down`.
void stop_now(pool_core& pool, std::vector<task>* unstarted) noexcept;

/// Whether this thread is in user code that shut_down() or stop_now() called.
bool inside_shutdown(const pool_core& pool) noexcept;

/// Lets the pool terminate although this thread is inside_shutdown(). For the pool's destructor, which has
/// already done the remaining work of the enclosing calls.
void end_enclosing_shutdowns(const pool_core& pool) noexcept;

}  // namespace millrace::detail
