#include "json_input.hpp"

#include <algorithm>
#include <boost/json/stream_parser.hpp>
#include <boost/json/value.hpp>
#include <boost/system/error_code.hpp>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <utility>

namespace millrace::admin_detail {
namespace {

namespace json = boost::json;

constexpr std::size_t nesting_limit = 4;
constexpr std::string_view json_blanks = " \t\r\n";
constexpr std::string_view json_digits = "0123456789";

bool starts_with_one_of(std::string_view text, std::string_view characters) {
  return text.substr(0, 1).find_first_of(characters) == 0;
}

std::string on_line_of(std::string_view body, std::size_t position) {
  return " on line " + std::to_string(1 + std::ranges::count(body.substr(0, position), '\n'));
}

/// What the writer did to stop the parser at `position`. Boost.JSON calls nearly all of these "syntax error".
std::string mistake_at(std::string_view body, std::size_t position, const boost::system::error_code& error) {
  const std::string_view next = body.substr(position);
  // From the last character that was understood and is not blank.
  const std::string_view last =
      body.substr(std::min(body.substr(0, position).find_last_not_of(json_blanks), body.size()));
  if (next.empty()) return last.empty() ? "there is no text" : "the text ends early";
  if (next.starts_with("//") || next.starts_with("/*") || next.starts_with('#')) {
    return "JSON has no comments, and there is one";
  }
  if (error == json::error::extra_data) return "there is more text after the end";
  if (last.starts_with(',') && starts_with_one_of(next, "}]"))
    return "a trailing comma comes before the bracket";
  if (last.starts_with(',') && starts_with_one_of(next, json_digits)) return "a number has a comma in it";
  if (starts_with_one_of(next, "\"=;") && !starts_with_one_of(last, "{,:")) {
    return "a comma or a colon is missing";
  }
  if (starts_with_one_of(last, json_digits)) return "a number has a unit, a separator or a leading zero";
  if (starts_with_one_of(last, "{,")) return "a name lacks straight double quotes";
  if (last.starts_with(':'))
    return "a value is not a number, true, false or a word in straight double quotes";
  return error.message();
}

/// Much of the world writes ten thousand as 10.000, which is a whole number in JSON too. A length of time may
/// have a fraction, so there the point is taken at its word.
void refuse_grouped_thousands(std::string_view body) {
  constexpr auto none = std::string_view::npos;
  for (std::size_t colon = body.find(':'); colon != none; colon = body.find(':', colon + 1)) {
    const std::string_view name = body.substr(0, body.rfind('"', colon));
    if (name.ends_with("keep_alive") || name.ends_with("wait_timeout")) continue;
    const std::size_t start = body.find_first_not_of(json_blanks, colon + 1);
    const std::string_view number =
        body.substr(start, body.find_first_not_of(".0123456789eE", start) - start);
    const std::size_t point = number.find('.');
    if (point > 3 || number.substr(point) != ".000" || number.starts_with('0')) continue;
    throw std::invalid_argument(std::string(number) + on_line_of(body, start) +
                                " could be read two ways: write " + std::string(number).erase(point, 1) +
                                " or " + std::string(number.substr(0, point)));
  }
}

}  // namespace

json::object parse_object(std::string_view body) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (body.starts_with(byte_order_mark)) body.remove_prefix(byte_order_mark.size());
  if (body.find('\0') != std::string_view::npos) {
    throw std::invalid_argument("the settings hold a zero byte, as UTF-16 text does; save them as UTF-8");
  }

  json::parse_options limits;
  limits.max_depth = nesting_limit;
  boost::system::error_code error;
  json::stream_parser parser({}, limits);
  const std::size_t understood = parser.write(body.data(), body.size(), error);
  if (!error) parser.finish(error);
  if (error == json::error::too_deep) {
    throw std::invalid_argument("the settings are nested more than " + std::to_string(nesting_limit) +
                                " deep");
  }
  const std::string expected = R"(the settings must be a JSON object such as {"max_threads":16})";
  if (error) {
    throw std::invalid_argument(expected + ": " + mistake_at(body, understood, error) +
                                on_line_of(body, understood));
  }
  json::value parsed = parser.release();
  if (!parsed.is_object()) throw std::invalid_argument(expected);
  refuse_grouped_thousands(body);
  return std::move(parsed.get_object());
}

}  // namespace millrace::admin_detail
