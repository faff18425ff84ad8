#pragma once

#include "core/pool/pool_core.hpp"

#include <optional>
#include <string>

namespace millrace::detail {

/// The thread name that dumps and reports give to the caller of `run()`.
inline std::string runner_name(const pool_core& pool) { return pool.name() + "-run"; }

work_snapshot running_work(const activity& current, time_point now);

// The work that has waited longest. These may call a user's queue, so the pool's lock must not be held.
std::optional<work_snapshot> oldest_task(pool_core& pool, time_point now);
std::optional<work_snapshot> oldest_handler(pool_core& pool, time_point now);

}  // namespace millrace::detail
