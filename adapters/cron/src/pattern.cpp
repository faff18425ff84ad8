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

constexpr bool contains(const month_days& days, unsigned day, unsigned last_day) noexcept {
  return day >= 1 && day <= last_day &&
         (contains(days.from_start, day) || contains(days.from_end, last_day - day));
}

/// Whether `day` is one of `wanted` and on no weekend, or stands in for one that is.
bool is_nearest_weekday(const month_days& wanted, unsigned day, unsigned last_day,
                        chrono::weekday weekday) noexcept {
  if (weekday == chrono::Saturday || weekday == chrono::Sunday) return false;
  const auto is_wanted = [&](unsigned other) { return contains(wanted, other, last_day); };
  if (is_wanted(day)) return true;
  // A Saturday moves back and a Sunday forward, unless that would leave the month.
  if (weekday == chrono::Friday) return is_wanted(day + 1) || (day + 2 == last_day && is_wanted(last_day));
  return weekday == chrono::Monday && (is_wanted(day - 1) || (day == 3 && is_wanted(1)));
}

bool matches_day(const pattern& wanted, const chrono::year_month_day& date,
                 chrono::weekday weekday) noexcept {
  const auto day = static_cast<unsigned>(date.day());
  const auto last_day = static_cast<unsigned>((date.year() / date.month() / chrono::last).day());
  const bool by_day = contains(wanted.days.exact, day, last_day) ||
                      is_nearest_weekday(wanted.days.off_weekends, day, last_day, weekday);
  const number_set this_week = wanted.weekdays.every | wanted.weekdays.nth[(day - 1) / 7] |
                               (day + 7 > last_day ? wanted.weekdays.last : 0);
  const bool by_weekday = contains(this_week, weekday.c_encoding());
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
