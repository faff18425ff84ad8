#include "layout.hpp"

#include "field.hpp"
#include "text.hpp"

#include <millrace/cron.hpp>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <vector>

namespace millrace::cron_detail {
namespace {

using word_list = std::vector<std::string_view>;

struct shorthand {
  std::string_view name, meaning;
};
constexpr std::array<shorthand, 7> shorthands{{{"@yearly", "0 0 1 1 *"},
                                               {"@annually", "0 0 1 1 *"},
                                               {"@monthly", "0 0 1 * *"},
                                               {"@weekly", "0 0 * * 0"},
                                               {"@daily", "0 0 * * *"},
                                               {"@midnight", "0 0 * * *"},
                                               {"@hourly", "0 * * * *"}}};

/// `words` start with the second.
layout six_fields(dialect written_for, const word_list& words) {
  const auto at = [&](std::size_t index) { return std::string(words[index]); };
  return {written_for, at(0), at(1), at(2), at(3), at(4), at(5)};
}

layout at_second_zero(dialect written_for, word_list words) {
  words.insert(words.begin(), "0");
  return six_fields(written_for, words);
}

/// Comes before counting the words, which would blame their number.
void refuse_stray_words(std::string_view expression, const word_list& words) {
  for (std::size_t index = 0; index < words.size(); ++index) {
    const std::string_view word = words[index];
    if (word.starts_with(',') || word.ends_with(',') || word.ends_with('-')) {
      refuse_expression(expression,
                        "has a space inside a field, or lacks a value, beside " + in_quotes(word));
    }
    if (index >= 5 && !starts_like_a_weekday(word)) {
      refuse_expression(
          expression,
          "goes on with " + in_quotes(word) +
              ", which is no day of week or year; leave out a crontab line's user, command and comment");
    }
  }
}

void require_every_year(std::string_view expression, std::string_view year) {
  if (year == "*") return;
  refuse_expression(expression, "has the year " + in_quotes(year) + ", and the only year supported is *");
}

/// Seconds-first expressions have no `?` in these places, and no number so large.
bool has_the_shape_of_aws(const word_list& words) {
  return words.size() == 6 && (words[2] == "?" || words[4] == "?" || leading(words[5], digits).size() == 4);
}

layout shorthand_layout(std::string_view expression, const word_list& words) {
  const auto known = std::ranges::find(shorthands, lower_case(words[0]), &shorthand::name);
  if (known == shorthands.end()) {
    refuse_expression(expression,
                      "is none of @yearly, @annually, @monthly, @weekly, @daily, @midnight and @hourly");
  }
  if (words.size() > 1) {
    refuse_expression(expression, "has " + in_quotes(words[1]) + " after " + std::string(known->name) +
                                      "; leave out a crontab line's user, command and comment");
  }
  return at_second_zero(dialect::crontab, words_of(known->meaning));
}

layout aws_layout(std::string_view expression, const word_list& words) {
  if (words.size() != 6) {
    refuse_expression(expression, "needs AWS's 6 fields, from minute to year, inside cron( ), and has " +
                                      std::to_string(words.size()));
  }
  require_every_year(expression, words[5]);
  return at_second_zero(dialect::quartz, words);
}

layout bare_layout(std::string_view expression, const word_list& words) {
  refuse_stray_words(expression, words);
  if (words.size() == 5) return at_second_zero(dialect::crontab, words);
  if (words.size() != 6 && words.size() != 7) {
    refuse_expression(expression, "needs 5 fields, 6 with seconds first, or 7 with a year last, and has " +
                                      std::to_string(words.size()));
  }
  if (has_the_shape_of_aws(words)) {
    refuse_expression(expression,
                      "could be AWS's, with minutes first and a year last, or have seconds first and a field "
                      "out of place; if it is AWS's, put it inside cron( )");
  }
  if (words.size() == 7) require_every_year(expression, words[6]);
  const bool like_quartz = words.size() == 7 || words[3].starts_with('?') || words[5].starts_with('?');
  return six_fields(like_quartz ? dialect::quartz : dialect::spring, words);
}

/// `fields` is `expression` in plain characters and without its zone.
layout fields_layout(std::string_view expression, std::string_view fields) {
  const std::string lower = lower_case(fields);
  if (lower.starts_with("@every") || lower.starts_with("rate(")) {
    refuse_expression(expression, "is a period, and names no times; use schedule_at_fixed_rate");
  }
  if (fields.starts_with('@')) return shorthand_layout(expression, words_of(fields));
  if (constexpr std::string_view opening = "cron("; lower.starts_with(opening)) {
    if (!fields.ends_with(')')) refuse_expression(expression, "starts with cron( and does not end with )");
    return aws_layout(expression,
                      words_of(fields.substr(opening.size(), fields.size() - opening.size() - 1)));
  }
  return bare_layout(expression, words_of(fields));
}

}  // namespace

layout layout_of(std::string_view expression) {
  if (expression.size() > cron::length_limit) {
    refuse_expression(std::string(expression.substr(0, 40)) + "...",
                      "is longer than " + std::to_string(cron::length_limit) + " bytes");
  }
  const std::string plain = in_plain_characters(expression);
  const std::string_view text = unwrapped(plain);
  const auto [before, rest] = cut(text, '=');
  if (!rest || words_of(before).size() != 1) return fields_layout(expression, text);

  if (const std::string variable = lower_case(unwrapped(before)); variable != "cron_tz" && variable != "tz") {
    refuse_expression(expression,
                      "sets " + in_quotes(unwrapped(before)) + ", and may set only CRON_TZ or TZ");
  }
  const word_list words = words_of(*rest);
  if (words.size() < 2) refuse_expression(expression, "needs a zone after the =, and then the fields");
  layout found = fields_layout(expression, unwrapped(rest->substr(rest->find(words[0]) + words[0].size())));
  found.zone = words[0];
  return found;
}

void refuse_expression(std::string_view expression, const std::string& cause) {
  throw std::invalid_argument("millrace: the cron expression " + in_quotes(expression) + " " + cause);
}

}  // namespace millrace::cron_detail
