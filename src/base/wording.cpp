#include "base/wording.hpp"

#include "base/escaping.hpp"

#include <millrace/dump.hpp>

#include <array>
#include <cstdio>

namespace millrace::detail {

std::string length_of(std::chrono::nanoseconds length) {
  const bool is_long = std::chrono::abs(length) >= std::chrono::seconds(1);
  std::array<char, 32> text{};
  static_cast<void>(std::snprintf(text.data(), text.size(), "%.1f %s",
                                  static_cast<double>(length.count()) / (is_long ? 1e9 : 1e6),
                                  is_long ? "s" : "ms"));
  return text.data();
}

std::string shown_part(std::string_view text) {
  if (text.size() <= shown_text_limit) return std::string(text);
  constexpr std::string_view mark = "...";
  std::size_t length = shown_text_limit - mark.size();
  // A character of UTF-8 has up to three continuation bytes.
  for (int step = 0; step < 3 && (static_cast<unsigned char>(text[length]) & 0xC0U) == 0x80U; ++step)
    --length;
  return std::string(text.substr(0, length)).append(mark);
}

std::string identity(std::string_view kind, std::string_view name, std::source_location origin) {
  std::string text(kind);
  if (!name.empty()) text += " " + in_quotes(shown_part(name));
  if (origin.line() != 0)
    text += " from " + escaped(origin.file_name()) + ":" + std::to_string(origin.line());
  return text;
}

std::string timeout_text(const task_options& options, std::source_location origin) {
  const std::string text = identity("task", options.name, origin) + " timed out";
  return options.timeout ? text + " after " + length_of(*options.timeout) : text;
}

}  // namespace millrace::detail
