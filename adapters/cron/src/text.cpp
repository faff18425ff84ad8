#include "text.hpp"

#include <algorithm>
#include <array>
#include <charconv>

namespace millrace::cron_detail {
namespace {

constexpr std::string_view blanks = " \t\r\n\f\v";

struct look_alike {
  std::string_view utf8, plain;
};
constexpr std::array<look_alike, 16> look_alikes{{{"\xC2\xA0", " "},         // No-break space
                                                  {"\xE2\x80\x87", " "},     // Figure space
                                                  {"\xE2\x80\x89", " "},     // Thin space
                                                  {"\xE2\x80\xAF", " "},     // Narrow no-break space
                                                  {"\xE3\x80\x80", " "},     // Ideographic space
                                                  {"\xE2\x80\x8B", ""},      // Zero-width space
                                                  {"\xEF\xBB\xBF", ""},      // Byte order mark
                                                  {"\xE2\x80\x90", "-"},     // Hyphen
                                                  {"\xE2\x80\x91", "-"},     // No-break hyphen
                                                  {"\xE2\x80\x93", "-"},     // En dash
                                                  {"\xE2\x80\x94", "-"},     // Em dash
                                                  {"\xE2\x88\x92", "-"},     // Minus sign
                                                  {"\xE2\x80\x98", "'"},     // Opening single quote
                                                  {"\xE2\x80\x99", "'"},     // Closing single quote
                                                  {"\xE2\x80\x9C", "\""},    // Opening double quote
                                                  {"\xE2\x80\x9D", "\""}}};  // Closing double quote

std::string_view trimmed(std::string_view text) noexcept {
  text.remove_prefix(leading(text, blanks).size());
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

}  // namespace

std::string in_plain_characters(std::string_view text) {
  std::string plain;
  while (!text.empty()) {
    const auto found =
        std::ranges::find_if(look_alikes, [&](auto each) { return text.starts_with(each.utf8); });
    const look_alike next =
        found != look_alikes.end() ? *found : look_alike{text.substr(0, 1), text.substr(0, 1)};
    plain += next.plain;
    text.remove_prefix(next.utf8.size());
  }
  return plain;
}

std::string_view unwrapped(std::string_view text) noexcept {
  text = trimmed(text);
  const bool quoted = text.size() >= 2 && text.find_first_of("\"'`") == 0 && text.back() == text.front();
  return quoted ? trimmed(text.substr(1, text.size() - 2)) : text;
}

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  for (std::size_t start = text.find_first_not_of(blanks); start != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(blanks, start);
    words.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(blanks, end);
  }
  return words;
}

std::pair<std::string_view, std::optional<std::string_view>> cut(std::string_view text, char mark) noexcept {
  const std::size_t at = text.find(mark);
  if (at == std::string_view::npos) return {text, std::nullopt};
  return {text.substr(0, at), text.substr(at + 1)};
}

std::string_view leading(std::string_view text, std::string_view characters) noexcept {
  return text.substr(0, text.find_first_not_of(characters));
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& each : lower) {
    if (each >= 'A' && each <= 'Z') each = static_cast<char>(each - 'A' + 'a');
  }
  return lower;
}

std::optional<unsigned> whole_number(std::string_view text) noexcept {
  unsigned number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

std::string in_quotes(std::string_view text) {
  constexpr std::string_view hex_digits = "0123456789abcdef";
  std::string quoted = "\"";
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    if (byte < ' ' || byte > '~') {
      quoted += {'\\', 'x', hex_digits[byte / 16], hex_digits[byte % 16]};
    } else {
      if (character == '"' || character == '\\') quoted += '\\';
      quoted += character;
    }
  }
  return quoted + '"';
}

}  // namespace millrace::cron_detail
