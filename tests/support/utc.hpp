#pragma once

#include <millrace/duration.hpp>

#include <chrono>

namespace millrace::test {

constexpr wall_time utc(int year, unsigned month, unsigned day, int hour = 0, int minute = 0,
                        int second = 0) {
  namespace chrono = std::chrono;
  return chrono::sys_days(chrono::year(year) / chrono::month(month) / chrono::day(day)) +
         chrono::hours(hour) + chrono::minutes(minute) + chrono::seconds(second);
}

}  // namespace millrace::test
