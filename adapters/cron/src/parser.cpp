#include "parser.hpp"

#include "field.hpp"
#include "text.hpp"

namespace millrace::cron_detail {
namespace {

/// Debian's cron looks at the first character alone, so `*/2` counts and `1-31` does not.
bool is_wildcard(std::string_view text) noexcept { return text.starts_with('*') || text.starts_with('?'); }

}  // namespace

pattern parse(const layout& fields, std::string_view expression) {
  const pattern parsed{.seconds = read_seconds(fields.second),
                       .minutes = read_minutes(fields.minute),
                       .hours = read_hours(fields.hour),
                       .days = read_days(fields.day),
                       .months = read_months(fields.month),
                       .weekdays = read_weekdays(fields.weekday, fields.written_for),
                       .either_day = !is_wildcard(fields.day) && !is_wildcard(fields.weekday),
                       .fixed_time = !is_wildcard(fields.minute) && !is_wildcard(fields.hour)};
  if (parsed.either_day && fields.written_for != dialect::crontab) {
    refuse_expression(
        expression,
        "restricts both day fields, so a date could need both, as in Spring, or either, as in cron; "
        "for a day such as the first Monday write ? and MON#1, and for either use 5 fields");
  }
  if (!first_match(parsed, {})) {
    refuse_expression(expression, "can never match: no date has day of month " + in_quotes(fields.day) +
                                      ", month " + in_quotes(fields.month) + " and day of week " +
                                      in_quotes(fields.weekday));
  }
  return parsed;
}

}  // namespace millrace::cron_detail
