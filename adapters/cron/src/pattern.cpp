#include "pattern.hpp"

#include <bit>

namespace millrace::cron_detail {
namespace {

namespace chrono = std::chrono;

// The rarest date is the 29th of February on a given weekday, which around 2100 takes 40 years to return.
constexpr chrono::days longest_wait{41 * 366};

constexpr bool contains(number_set set, unsigned number) noexcept { return ((set >> number) & 1U) != 0; }

/// The least member that is at least `from`, or else 64.
constexpr int first_from(number_set set, int from) noexcept { return std::countr_zero(set >> from << from); }

bool matches_day(const pattern& wanted, const chrono::year_month_day& date,
                 chrono::weekday weekday) noexcept {
  const auto day = static_cast<unsigned>(date.day());
  const unsigned days_left = static_cast<unsigned>((date.year() / date.month() / chrono::last).day()) - day;
  const bool by_day = contains(wanted.days, day) || contains(wanted.days_before_last, days_left);
  const bool by_weekday = contains(wanted.weekdays, weekday.c_encoding()) ||
                          (days_left < 7 && contains(wanted.last_weekdays, weekday.c_encoding()));
  return wanted.either_day ? by_day || by_weekday : by_day && by_weekday;
}

/// Both count from midnight.
std::optional<chrono::seconds> first_time_of_day(const pattern& wanted, chrono::seconds from) noexcept {
  const auto start = static_cast<int>(from.count());
  const int from_hour = start / 3600;
  const int from_minute = start / 60 % 60;
  for (int hour = first_from(wanted.hours, from_hour); hour < 24; hour = first_from(wanted.hours, hour + 1)) {
    for (int minute = first_from(wanted.minutes, hour == from_hour ? from_minute : 0); minute < 60;
         minute = first_from(wanted.minutes, minute + 1)) {
      const int second =
          first_from(wanted.seconds, hour == from_hour && minute == from_minute ? start % 60 : 0);
      if (second < 60) return chrono::hours(hour) + chrono::minutes(minute) + chrono::seconds(second);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<chrono::local_seconds> first_match(const pattern& wanted, chrono::local_seconds from) noexcept {
  const chrono::local_days first_day = chrono::floor<chrono::days>(from);
  for (chrono::local_days day = first_day; day <= first_day + longest_wait; day += chrono::days(1)) {
    const chrono::year_month_day date(day);
    if (!contains(wanted.months, static_cast<unsigned>(date.month()))) {
      day = chrono::local_days(date.year() / date.month() / chrono::last);
    } else if (matches_day(wanted, date, chrono::weekday(day))) {
      const auto time = first_time_of_day(wanted, day == first_day ? from - day : chrono::seconds(0));
      if (time) return day + *time;
    }
  }
  return std::nullopt;
}

}  // namespace millrace::cron_detail
