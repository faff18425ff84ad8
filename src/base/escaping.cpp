#include "base/escaping.hpp"

#include <cstdio>

namespace millrace::detail {

std::string escaped(std::string_view text) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string result;
  for (const char character : text) {
    const auto byte = static_cast<unsigned char>(character);
    if (character == '\n') {
      result += "\\n";
    } else if (character == '"' || character == '\\') {
      result += {'\\', character};
    } else if (byte < 0x20 || byte == 0x7F) {
      result += {'\\', 'x', digits[byte / 16], digits[byte % 16]};
    } else {
      result += character;
    }
  }
  return result;
}

std::string in_quotes(std::string_view text) { return '"' + escaped(text) + '"'; }

std::string message_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& thrown) {
    return thrown.what();
  } catch (...) {
    return "an exception of unknown type";
  }
}

void log_line(std::string_view line) {
  static_cast<void>(std::fprintf(stderr, "millrace: %.*s\n", static_cast<int>(line.size()), line.data()));
}

}  // namespace millrace::detail
