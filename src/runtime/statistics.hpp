#pragma once

#include "runtime/pool_core.hpp"

#include <millrace/stats.hpp>

namespace millrace::detail {

pool_stats stats_of(pool_core& pool, const scheduler& state) noexcept;

}  // namespace millrace::detail
