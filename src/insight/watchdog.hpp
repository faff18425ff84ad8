#pragma once

// Looks the pool over from the deadline thread, and only while it has work.

#include "insight/tally.hpp"
#include "time/alarm_id.hpp"

#include <millrace/options.hpp>

#include <utility>

namespace millrace::detail {

struct pool_core;
class pool_lock;

struct watchdog_state {
  explicit watchdog_state(watchdog_options chosen) noexcept : options(std::move(chosen)) {}

  const watchdog_options options;
  alarm_id next_look;  ///< Guarded by the pool's lock.

  // These belong to the deadline thread.
  time_point backlog_since = never;
  time_point reported_stall = never;  ///< When the last job before it began.

  /// From when the handler lane passes its threshold until it is seen at half of that.
  reported<bool> handlers_reported;
};

/// To call whenever the pool may have stopped being idle.
void arm_watchdog(pool_lock& lock) noexcept;

/// Brings the next look forward if the handler lane has passed its threshold.
void note_posted_handler(pool_core& pool) noexcept;

}  // namespace millrace::detail
