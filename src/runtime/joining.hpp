#pragma once

#include "runtime/pool_core.hpp"
#include "tasks/group_state.hpp"

#include <cstddef>

namespace millrace::detail {

/// Blocks until only the `own_members` that this thread is inside are left. A worker of `pool` runs waiting
/// members meanwhile.
void wait_for_members(pool_core& pool, group_state& group, std::size_t own_members) noexcept;

}  // namespace millrace::detail
