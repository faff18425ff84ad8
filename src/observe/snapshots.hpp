#pragma once

// Single tasks and handlers, as a dump and a report show them.

#include "core/pool/pool_core.hpp"
#include "core/task/weak_record.hpp"

#include <algorithm>
#include <chrono>
#include <optional>

namespace millrace::detail {

/// Empty if `since` is `never`, as in a pool that is not measured.
inline std::optional<std::chrono::nanoseconds> elapsed(time_point since, time_point now) noexcept {
  return since != never ? std::optional(now - std::min(since, now)) : std::nullopt;
}

work_snapshot snapshot_of(const task_identity& work, std::optional<std::chrono::nanoseconds> length = {});
/// For a record in any phase.
work_snapshot snapshot_of(task_record& record, std::optional<std::chrono::nanoseconds> length = {});

/// The one with the longer `elapsed`, or else the first that is there.
std::optional<work_snapshot> older_of(std::optional<work_snapshot> first,
                                      std::optional<work_snapshot> second);

struct waiting_work {
  std::size_t count = 0;
  std::optional<work_snapshot> oldest{};
  weak_record record{};  ///< Of the oldest that is held back.
};

// These may call a user's queue, so the pool's lock must not be held.
waiting_work held_back_tasks(pool_core& pool, time_point now);
/// Adds to `held` those that are queued, or scheduled and due. Counts up to 1,024 of the last.
waiting_work waiting_tasks(pool_core& pool, time_point now, waiting_work held);
inline waiting_work waiting_tasks(pool_core& pool, time_point now) {
  return waiting_tasks(pool, now, held_back_tasks(pool, now));
}
waiting_work waiting_handlers(pool_core& pool, time_point now);

}  // namespace millrace::detail
