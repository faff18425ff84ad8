#pragma once

// A wall clock that is set back a little must repeat no run. One that is set back far was wrong before, and
// so are the times that were planned by it.

#include <millrace/duration.hpp>

#include <chrono>

namespace millrace::detail {

/// How far the wall clock is ahead of the pool's. Only a jump changes it.
using wall_lead = std::chrono::duration<double>;

/// As in Debian's cron.
inline constexpr std::chrono::hours longest_setback{3};
/// A sleeping thread does not learn that the system's clock was set back, so it looks this often.
inline constexpr std::chrono::minutes setback_check_period{1};

constexpr wall_lead lead_of(wall_time wall, time_point pool) noexcept {
  return wall_lead(wall.time_since_epoch()) - wall_lead(pool.time_since_epoch());
}

constexpr bool is_correction(wall_lead before, wall_lead now) noexcept {
  return before > now + longest_setback;
}

}  // namespace millrace::detail
