#pragma once

#include "pool_core.hpp"

#include <millrace/dump.hpp>

#include <optional>

namespace millrace::detail {

/// What a busy worker runs. Needs the pool's lock.
work_snapshot running_work(const worker& member, time_point now);

/// The work that has waited longest in one of the pool's lanes. Call it without the pool's lock.
std::optional<work_snapshot> oldest_in(const pool_core& pool, lane& queue, time_point now);

}  // namespace millrace::detail
