#pragma once

#include <chrono>
#include <cstdint>
#include <optional>

namespace millrace::cron_detail {

/// Bit n stands for the number n.
using number_set = std::uint64_t;

/// The local dates and times that an expression names. It knows no time zone.
struct pattern {
  number_set seconds = 0, minutes = 0, hours = 0, months = 0;
  number_set days = 0;
  number_set days_before_last = 0;  ///< 0 is the last of its month.
  number_set weekdays = 0;          ///< 0 is Sunday.
  number_set last_weekdays = 0;     ///< Those that match only as the last of their kind in a month.
  bool either_day = false;          ///< One of the two day fields is enough.
  bool fixed_time = false;          ///< Neither the minute nor the hour starts with `*`.
};

/// The first match at or after `from`. Empty only if no date matches at all.
std::optional<std::chrono::local_seconds> first_match(const pattern& wanted,
                                                      std::chrono::local_seconds from) noexcept;

}  // namespace millrace::cron_detail
