#pragma once

// What a task needs in order to wait for a wall time.

#include "runtime/pool_core.hpp"

#include <optional>

namespace millrace::detail {

/// Starts the threads that `record` will depend on. False if one cannot be started.
[[nodiscard]] bool prepare_for_wall_time(pool_core& pool, const task_record& record);

/// Throws what `next_time` does, and `std::invalid_argument` if its answer is not later.
std::optional<wall_time> ask_trigger(const trigger& next_time, wall_time after);

}  // namespace millrace::detail
