#include "field.hpp"

#include "text.hpp"

#include <array>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace millrace::cron_detail {
namespace {

using std::string_view;

constexpr std::array<string_view, 12> month_names{"January",   "February", "March",    "April",
                                                  "May",       "June",     "July",     "August",
                                                  "September", "October",  "November", "December"};
constexpr std::array<string_view, 7> weekday_names{"Sunday",   "Monday", "Tuesday", "Wednesday",
                                                   "Thursday", "Friday", "Saturday"};

struct field_rules {
  string_view name;
  unsigned least, most;
  unsigned period;                       ///< How many different values there are. Sunday has two numbers.
  std::span<const string_view> names{};  ///< For `least` and up.
  bool takes_question_mark = false;
};

/// A name may be cut short to three letters or more.
std::optional<unsigned> index_of_name(std::span<const string_view> names, string_view word) {
  for (unsigned index = 0; index < names.size() && word.size() >= 3; ++index) {
    if (lower_case(names[index]).starts_with(lower_case(word))) return index;
  }
  return std::nullopt;
}

/// What comes before `suffix`, a lower-case letter, if `item` ends with it in either case.
std::optional<string_view> before_suffix(string_view item, char suffix) {
  if (!lower_case(item).ends_with(suffix)) return std::nullopt;
  return item.substr(0, item.size() - 1);
}

/// The syntax that all fields share: lists of values and ranges, with steps.
class field {
 public:
  field(const field_rules& rules, string_view text) : rules_(rules), text_(text) {}

  [[noreturn]] void refuse(const std::string& cause) const {
    throw std::invalid_argument("millrace: cron's " + std::string(rules_.name) + " field " +
                                in_quotes(text_) + ": " + cause);
  }

  [[nodiscard]] std::vector<string_view> items() const {
    std::vector<string_view> found;
    for (std::optional rest = text_; rest;) {
      const auto [item, others] = cut(*rest, ',');
      found.push_back(item);
      rest = others;
    }
    return found;
  }

  [[nodiscard]] number_set single(string_view word) const { return only(value_of(word)); }

  [[nodiscard]] number_set range(string_view item) const {
    if (lower_case(leading(item, letters)) == "h") {
      refuse("H is a value that Jenkins picks from a job's name; write a number in its place");
    }
    const auto [ends, step_text] = cut(item, '/');
    const unsigned step = step_of(step_text.value_or("1"), item);
    const auto [first, last] = ends_of(ends, step_text.has_value());
    const unsigned end = first <= last ? last : last + rules_.period;
    number_set numbers = 0;
    for (unsigned value = first; value <= end; value += step) numbers |= only(value);
    return numbers;
  }

  [[nodiscard]] number_set all_ranges() const {
    number_set numbers = 0;
    for (const string_view item : items()) numbers |= range(item);
    return numbers;
  }

 private:
  [[nodiscard]] number_set only(unsigned value) const noexcept {
    return number_set{1} << (rules_.least + ((value - rules_.least) % rules_.period));
  }

  [[nodiscard]] unsigned value_of(string_view word) const {
    if (word.empty()) refuse("a value is missing");
    if (const auto index = index_of_name(rules_.names, word)) return rules_.least + *index;
    const auto number = whole_number(word);
    if (number && *number >= rules_.least && *number <= rules_.most) return *number;
    refuse(in_quotes(word) + " is not a number from " + std::to_string(rules_.least) + " to " +
           std::to_string(rules_.most) + (rules_.names.empty() ? "" : " or an English name"));
  }

  [[nodiscard]] unsigned step_of(string_view word, string_view item) const {
    const auto step = whole_number(word);
    if (!step || *step == 0) {
      refuse(in_quotes(item) + " needs a step from 1 to " + std::to_string(rules_.period));
    }
    if (*step > rules_.period) {
      refuse("the step " + std::to_string(*step) + " exceeds the field's " + std::to_string(rules_.period) +
             " values, so it could mean the first value alone, as in cron, or a period of " +
             std::to_string(*step) + "; write that value, or use schedule_at_fixed_rate");
    }
    return *step;
  }

  [[nodiscard]] std::pair<unsigned, unsigned> ends_of(string_view ends, bool has_step) const {
    if (ends == "*" || (ends == "?" && rules_.takes_question_mark)) return {rules_.least, rules_.most};
    if (ends == "?") refuse("? belongs only in the day of month or the day of week");
    const auto [from, to] = cut(ends, '-');
    const unsigned first = value_of(from);
    if (to) return {first, value_of(*to)};
    return {first, has_step ? rules_.most : first};
  }

  field_rules rules_;
  string_view text_;
};

/// `item` is `15`, `L` or `L-3`.
void add_one_day(month_days& days, const field& source, string_view item) {
  const auto [head, offset] = cut(item, '-');
  if (lower_case(head) != "l") {
    days.from_start |= source.single(item);
    return;
  }
  const auto count = whole_number(offset.value_or("0"));
  if (!count || *count > 30) source.refuse(in_quotes(item) + " needs a number from 0 to 30 after the dash");
  days.from_end |= number_set{1} << *count;
}

/// Quartz and AWS number the days from Sunday as 1, where cron and Spring have Monday.
void refuse_numbered_weekdays(const field& source, string_view item) {
  const string_view days = item.substr(0, item.find_first_of("/#"));
  const auto [from, to] = cut(days, '-');
  for (const string_view end : {from, to.value_or("")}) {
    const auto number = whole_number(leading(end, digits));
    if (!number || *number > 7) continue;
    source.refuse(std::to_string(*number) + " is " +
                  std::string(*number == 0 ? "no day" : weekday_names[*number - 1]) +
                  " in Quartz and AWS, but " + std::string(weekday_names[*number % 7]) +
                  " in cron and Spring; write names, as in MON-FRI, FRIL or FRI#3");
  }
}

/// A step with no range runs over the whole week, which Spring starts on Monday, and the others on Sunday.
void refuse_steps_over_a_week(const field& source, string_view item, dialect written_for) {
  const auto [days, step] = cut(item, '/');
  if (whole_number(step.value_or("1")).value_or(1) <= 1 || cut(days, '-').second) return;
  if (days == "*" || index_of_name(weekday_names, days) == 0U || written_for == dialect::quartz) {
    source.refuse(in_quotes(item) +
                  " could step through a week that starts on Sunday, as in cron and Quartz, or on Monday, "
                  "as in Spring; list the days by name");
  }
}

}  // namespace

number_set read_seconds(string_view text) { return field({"second", 0, 59, 60}, text).all_ranges(); }
number_set read_minutes(string_view text) { return field({"minute", 0, 59, 60}, text).all_ranges(); }
number_set read_hours(string_view text) { return field({"hour", 0, 23, 24}, text).all_ranges(); }
number_set read_months(string_view text) {
  return field({"month", 1, 12, 12, month_names}, text).all_ranges();
}

day_of_month_pattern read_days(string_view text) {
  const field source({"day of month", 1, 31, 31, {}, true}, text);
  day_of_month_pattern days;
  for (const string_view item : source.items()) {
    const bool from_end = lower_case(item).starts_with('l');
    if (const auto day = before_suffix(item, 'w')) {
      if (!from_end && !whole_number(*day)) source.refuse("W needs one day before it, as in 15W or LW");
      add_one_day(days.off_weekends, source, *day);
    } else if (from_end) {
      add_one_day(days.exact, source, item);
    } else {
      days.exact.from_start |= source.range(item);
    }
  }
  return days;
}

day_of_week_pattern read_weekdays(string_view text, dialect written_for) {
  const field source({"day of week", 0, 7, 7, weekday_names, true}, text);
  day_of_week_pattern weekdays;
  for (const string_view item : source.items()) {
    if (written_for == dialect::quartz) refuse_numbered_weekdays(source, item);
    if (written_for != dialect::crontab) refuse_steps_over_a_week(source, item, written_for);
    if (const auto [day, ordinal] = cut(item, '#'); ordinal) {
      const unsigned nth = whole_number(*ordinal).value_or(0);
      if (nth < 1 || nth > weekdays.nth.size()) {
        source.refuse(in_quotes(item) + " needs a number from 1 to 5 after the #");
      }
      weekdays.nth[nth - 1] |= source.single(day);
    } else if (const auto last = before_suffix(item, 'l')) {
      if (last->empty()) {
        source.refuse(
            "L alone could mean each Saturday, as in Quartz, or the last of some day in a month; write SAT, "
            "or a day before it, as in FRIL");
      }
      weekdays.last |= source.single(*last);
    } else {
      weekdays.every |= source.range(item);
    }
  }
  return weekdays;
}

bool starts_like_a_weekday(string_view word) {
  const std::string name = lower_case(leading(word, letters));
  if (name.empty()) return word.find_first_of("0123456789*?") == 0;
  return name == "l" || name == "h" || index_of_name(weekday_names, before_suffix(name, 'l').value_or(name));
}

}  // namespace millrace::cron_detail
