#pragma once

#include <boost/nowide/utf/utf.hpp>
#include <string>
#include <string_view>

namespace millrace::detail {

/// `bytes` with U+FFFD for each byte that is not part of a UTF-8 character. One such byte would make a reader
/// refuse a whole scrape or JSON document.
inline std::string valid_utf8(std::string_view bytes) {
  namespace utf = boost::nowide::utf;
  std::string text;
  // Not utf::convert_string, which also drops the character after a bad byte, even a closing quote.
  for (std::string_view::iterator next = bytes.begin(); next != bytes.end();) {
    const std::string_view::iterator start = next;
    if (utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, bytes.end()))) {
      text.append(start, next);
    } else {
      text += "\xEF\xBF\xBD";
      next = start + 1;
    }
  }
  return text;
}

}  // namespace millrace::detail
