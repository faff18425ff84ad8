#pragma once

#include "pool_lock.hpp"

#include <millrace/stats.hpp>

namespace millrace::detail {

pool_stats stats_of(pool_lock& lock) noexcept;

}  // namespace millrace::detail
