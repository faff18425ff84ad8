#pragma once

// What a task gains on its way into a pool.

#include "core/pool/pool_core.hpp"

#include <optional>

namespace millrace::detail {

/// Decorates `work`, lets the services add their hooks, makes its permits, and ties it to its stop token.
/// False if it has a deadline, and the timer thread cannot be started. After an exception, a record that
/// `work` had is still in it. `due` is for a delayed task.
[[nodiscard]] bool prepare(pool_core& pool, task& work, std::optional<time_point> due = std::nullopt);

/// Starts the timer thread if the options have a deadline. False if that fails.
[[nodiscard]] bool start_timers_for(pool_core& pool, const task_options& options);

/// `record` may be null. See task_hook::outlasts_shutdown().
inline bool outlasts_shutdown(const pool_core& pool, const task_record* record) noexcept {
  const auto says_so = [&pool](const task_hook& hook) { return hook.outlasts_shutdown(pool); };
  return record != nullptr && find_hook(*record, says_so) != nullptr;
}

/// Frees the storage of `work` from `offset` on.
void make_room(task& work, std::size_t offset);
/// The last part of prepare(), for a task that has no record.
void prepare_plain(const pool_core& pool, task& work);
/// Notes the time in `work`, if the pool is `measured`.
void stamp(const pool_core& pool, task& work) noexcept;

inline void stamp_handler(const pool_core& pool, task& handler) {
  if (!pool.measured()) [[likely]]
    return;
  make_room(handler, task_access::stamp_offset);
  stamp(pool, handler);
}

}  // namespace millrace::detail
