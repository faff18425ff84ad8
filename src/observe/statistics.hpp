#pragma once

#include "core/pool/pool_core.hpp"

namespace millrace::detail {

pool_stats stats_of(pool_core& pool, const scheduler& state) noexcept;

}  // namespace millrace::detail
