#pragma once

#include "runtime/pool_core.hpp"

namespace millrace::detail {

/// For one of the pool's workers. False if it made no mark, as inside another.
bool begin_blocking(pool_core& pool, blocked_in where) noexcept;
void end_blocking(pool_core& pool) noexcept;

}  // namespace millrace::detail
