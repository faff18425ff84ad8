#pragma once

#include "layout.hpp"
#include "pattern.hpp"

#include <string_view>

// Each reader throws `std::invalid_argument` with the field's name, its text and the cause.
namespace millrace::cron_detail {

number_set read_seconds(std::string_view text);
number_set read_minutes(std::string_view text);
number_set read_hours(std::string_view text);
day_of_month_pattern read_days(std::string_view text);
number_set read_months(std::string_view text);
day_of_week_pattern read_weekdays(std::string_view text, dialect written_for);

/// Tells a day of week or a year, even a wrong one, from a command.
bool starts_like_a_weekday(std::string_view word);

}  // namespace millrace::cron_detail
