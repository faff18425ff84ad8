#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>

namespace millrace::cron_detail {

/// Bit n stands for the number n.
using number_set = std::uint64_t;

/// Days of a month, counted from either end.
struct month_days {
  number_set from_start = 0;  ///< 1 is the first.
  number_set from_end = 0;    ///< 0 is the last.
};

struct day_of_month_pattern {
  month_days exact{};
  month_days off_weekends{};  ///< Each stands for the Monday to Friday of its month that is nearest.
};

/// 0 is Sunday.
struct day_of_week_pattern {
  number_set every = 0;
  std::array<number_set, 5> nth{};  ///< Those that match only as the first to fifth of their kind in a month.
  number_set last = 0;
};

/// The local dates and times that an expression names. It knows no time zone.
struct pattern {
  number_set seconds = 0, minutes = 0, hours = 0;
  day_of_month_pattern days{};
  number_set months = 0;
  day_of_week_pattern weekdays{};
  bool either_day = false;  ///< One of the two day fields is enough.
  bool fixed_time = false;  ///< Neither the minute nor the hour starts with `*`.
};

/// The first match at or after `from`. Empty only if no date matches at all.
std::optional<std::chrono::local_seconds> first_match(const pattern& wanted,
                                                      std::chrono::local_seconds from) noexcept;

}  // namespace millrace::cron_detail
