#pragma once

#include "runtime/pool_core.hpp"

#include <millrace/dump.hpp>

#include <optional>

namespace millrace::detail {

/// What dumps and reports call the caller of `run()`.
inline std::string runner_name(const pool_core& pool) { return pool.name() + "-run"; }

work_snapshot running_work(const activity& current, time_point now);

// The work that has waited longest. A user's queue may run, so the pool's lock must not be held.
std::optional<work_snapshot> oldest_task(pool_core& pool, time_point now);
std::optional<work_snapshot> oldest_handler(pool_core& pool, time_point now);

}  // namespace millrace::detail
