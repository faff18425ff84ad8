#pragma once

// Arithmetic on wall times, which may be anywhere in their range, without overflow.

#include <millrace/duration.hpp>

#include <chrono>
#include <cstdint>

namespace millrace::detail {

inline constexpr wall_time wall_never = wall_time::max();

/// `to - from`, clamped between zero and `nanoseconds::max()`.
inline std::chrono::nanoseconds time_between(wall_time from, wall_time to) noexcept {
  if (to <= from) return std::chrono::nanoseconds::zero();
  if (to == wall_never) return std::chrono::nanoseconds::max();
  const auto bits = [](wall_time time) {
    return static_cast<std::uint64_t>(time.time_since_epoch().count());
  };
  const std::chrono::duration<std::uint64_t, wall_time::period> length(bits(to) - bits(from));
  return any_duration(length).checked("time");
}

/// `start + length`, rounded up and saturating at `wall_never`. `length` is not negative.
inline wall_time wall_after(wall_time start, std::chrono::nanoseconds length) noexcept {
  if (length == std::chrono::nanoseconds::max()) return wall_never;
  const auto step = std::chrono::ceil<wall_time::duration>(length);
  return start >= wall_never - step ? wall_never : start + step;
}

}  // namespace millrace::detail
