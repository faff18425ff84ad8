#pragma once

#include "core/pool/pool_core.hpp"

#include <chrono>

namespace millrace::detail {

/// See pool_core::block_for_room().
void block_until_admitted(pool_core& pool, task& work, std::chrono::nanoseconds timeout,
                          time_point cancel_at);

}  // namespace millrace::detail
