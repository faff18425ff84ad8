#include "parser.hpp"

#include <millrace/cron.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

namespace millrace::cron_detail {
namespace {

using std::string_view;
constexpr auto npos = string_view::npos;

constexpr std::array<string_view, 12> month_names{"jan", "feb", "mar", "apr", "may", "jun",
                                                  "jul", "aug", "sep", "oct", "nov", "dec"};
constexpr std::array<string_view, 7> weekday_names{"sun", "mon", "tue", "wed", "thu", "fri", "sat"};

struct shorthand {
  string_view name, meaning;
};
constexpr std::array<shorthand, 7> shorthands{{{"@yearly", "0 0 1 1 *"},
                                               {"@annually", "0 0 1 1 *"},
                                               {"@monthly", "0 0 1 * *"},
                                               {"@weekly", "0 0 * * 0"},
                                               {"@daily", "0 0 * * *"},
                                               {"@midnight", "0 0 * * *"},
                                               {"@hourly", "0 * * * *"}}};

enum class day_field { none, of_month, of_week };

struct field_rules {
  string_view name;
  unsigned least, most;
  std::span<const string_view> names{};  ///< For `least` and up.
  day_field day = day_field::none;
};

/// Ignores the case of ASCII letters, whatever the locale.
bool spells(string_view text, string_view lower_case) noexcept {
  return std::ranges::equal(text, lower_case, {}, [](char letter) {
    return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  });
}

std::optional<unsigned> whole_number(string_view text) noexcept {
  unsigned number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

/// What comes before the first `mark` and, if there is one, what comes after it.
std::pair<string_view, std::optional<string_view>> cut(string_view text, char mark) noexcept {
  const std::size_t at = text.find(mark);
  if (at == npos) return {text, std::nullopt};
  return {text.substr(0, at), text.substr(at + 1)};
}

std::vector<string_view> words_of(string_view text) {
  constexpr string_view blanks = " \t\r\n\f\v";
  std::vector<string_view> words;
  for (std::size_t start = text.find_first_not_of(blanks); start != npos;) {
    const std::size_t end = text.find_first_of(blanks, start);
    words.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(blanks, end);
  }
  return words;
}

/// One field, read.
class field {
 public:
  field(const field_rules& rules, string_view text) : rules_(rules), text_(text) {
    for (std::optional rest = text; rest;) {
      const auto [item, others] = cut(*rest, ',');
      if (!add_last(item)) add_range(item);
      rest = others;
    }
  }

  [[nodiscard]] number_set numbers() const noexcept { return numbers_; }
  /// What was written with `L`.
  [[nodiscard]] number_set from_end() const noexcept { return from_end_; }
  /// Debian's cron looks at the first character alone, so `*/2` counts and `1-31` does not.
  [[nodiscard]] bool is_wildcard() const noexcept { return text_.front() == '*' || text_.front() == '?'; }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    throw std::invalid_argument("millrace: cron's " + std::string(rules_.name) + " field " +
                                in_quotes(text_) + ": " + cause);
  }

  [[nodiscard]] unsigned value_of(string_view word) const {
    if (word.empty()) refuse("a value is missing");
    for (unsigned index = 0; index < rules_.names.size(); ++index) {
      if (spells(word, rules_.names[index])) return rules_.least + index;
    }
    const auto number = whole_number(word);
    if (number && *number >= rules_.least && *number <= rules_.most) return *number;
    refuse(in_quotes(word) + " is not a number from " + std::to_string(rules_.least) + " to " +
           std::to_string(rules_.most) + (rules_.names.empty() ? "" : " or a name of three letters"));
  }

  [[nodiscard]] number_set only(unsigned value) const noexcept {
    return number_set{1} << (rules_.day == day_field::of_week ? value % 7 : value);
  }

  /// False if `item` is none of `L`, `L-3` and `friL`.
  bool add_last(string_view item) {
    if (const auto [head, offset] = cut(item, '-'); rules_.day == day_field::of_month && spells(head, "l")) {
      const auto days = whole_number(offset.value_or("0"));
      if (!days || *days > 30) refuse(in_quotes(item) + " needs a number from 0 to 30 after the dash");
      from_end_ |= only(*days);
      return true;
    }
    if (rules_.day != day_field::of_week || !(item.ends_with('L') || item.ends_with('l'))) return false;
    if (item.size() == 1) refuse("L needs a day before it, as in 5L or friL");
    from_end_ |= only(value_of(item.substr(0, item.size() - 1)));
    return true;
  }

  void add_range(string_view item) {
    const auto [range, step_text] = cut(item, '/');
    const auto step = whole_number(step_text.value_or("1"));
    if (!step || *step == 0) refuse(in_quotes(item) + " needs a step of 1 or more");
    const auto [first, last] = ends_of(range, step_text.has_value());
    for (unsigned value = first; value <= last; ++value) {
      if ((value - first) % *step == 0) numbers_ |= only(value);
    }
  }

  [[nodiscard]] std::pair<unsigned, unsigned> ends_of(string_view range, bool has_step) const {
    if (range == "*" || (range == "?" && rules_.day != day_field::none)) return {rules_.least, rules_.most};
    const auto [from, to] = cut(range, '-');
    const unsigned first = value_of(from);
    if (!to) return {first, has_step ? rules_.most : first};
    const unsigned last = value_of(*to);
    if (first <= last) return {first, last};
    // Sunday is at both ends of the week.
    if (rules_.day == day_field::of_week && first == 7) return {0, last};
    if (rules_.day == day_field::of_week && last == 0) return {first, 7};
    refuse("the range " + in_quotes(range) + " runs backward");
  }

  field_rules rules_;
  string_view text_;
  number_set numbers_ = 0, from_end_ = 0;
};

[[noreturn]] void refuse(string_view expression, const std::string& cause) {
  throw std::invalid_argument("millrace: the cron expression " + in_quotes(expression) + " " + cause);
}

/// Six of them, from the second to the day of the week.
std::vector<string_view> fields_of(string_view expression) {
  std::vector<string_view> words = words_of(expression);
  if (!words.empty() && words.front().starts_with('@')) {
    const auto known =
        std::ranges::find_if(shorthands, [&](auto each) { return spells(words[0], each.name); });
    if (known == shorthands.end() || words.size() != 1) {
      refuse(expression, "is none of @yearly, @annually, @monthly, @weekly, @daily, @midnight and @hourly");
    }
    words = words_of(known->meaning);
  }
  if (words.size() == 5) words.insert(words.begin(), "0");
  if (words.size() != 6) {
    refuse(expression, "needs 5 fields, or 6 with seconds first, and has " + std::to_string(words.size()));
  }
  return words;
}

}  // namespace

pattern parse(string_view expression) {
  if (expression.size() > cron::length_limit) {
    refuse(std::string(expression.substr(0, 40)) + "...",
           "is longer than " + std::to_string(cron::length_limit) + " bytes");
  }
  const std::vector<string_view> texts = fields_of(expression);
  const field second({"second", 0, 59}, texts[0]);
  const field minute({"minute", 0, 59}, texts[1]);
  const field hour({"hour", 0, 23}, texts[2]);
  const field day({"day of month", 1, 31, {}, day_field::of_month}, texts[3]);
  const field month({"month", 1, 12, month_names}, texts[4]);
  const field weekday({"day of week", 0, 7, weekday_names, day_field::of_week}, texts[5]);

  const pattern parsed{.seconds = second.numbers(),
                       .minutes = minute.numbers(),
                       .hours = hour.numbers(),
                       .months = month.numbers(),
                       .days = day.numbers(),
                       .days_before_last = day.from_end(),
                       .weekdays = weekday.numbers(),
                       .last_weekdays = weekday.from_end(),
                       .either_day = !day.is_wildcard() && !weekday.is_wildcard(),
                       .fixed_time = !minute.is_wildcard() && !hour.is_wildcard()};
  if (!first_match(parsed, {})) {
    refuse(expression, "can never match: no date has day of month " + in_quotes(texts[3]) + ", month " +
                           in_quotes(texts[4]) + " and day of week " + in_quotes(texts[5]));
  }
  return parsed;
}

std::string in_quotes(string_view text) {
  constexpr string_view digits = "0123456789abcdef";
  std::string quoted = "\"";
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    if (byte < ' ' || byte > '~') {
      quoted += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
    } else {
      if (character == '"' || character == '\\') quoted += '\\';
      quoted += character;
    }
  }
  return quoted + '"';
}

}  // namespace millrace::cron_detail
