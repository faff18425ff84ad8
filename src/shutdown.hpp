#pragma once

#include "pool_core.hpp"

#include <vector>

namespace millrace::detail {

void shut_down(pool_core& pool) noexcept;

/// The unstarted tasks go to `unstarted` or, if that is null or cannot grow, fail with `shut_down`.
void stop_now(pool_core& pool, std::vector<task>* unstarted) noexcept;

}  // namespace millrace::detail
