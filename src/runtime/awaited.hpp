// A pool's part in the tasks that a wait needs. See `wait_host`.
#pragma once

#include "runtime/pool_core.hpp"

namespace millrace::detail {

/// For a worker or a spare.
bool run_needed(pool_core& pool, task_record& record, bool even_if_timed) noexcept;
task_needs needs_of(pool_core& pool, task_record& record, const known_limits& is_known);

}  // namespace millrace::detail
