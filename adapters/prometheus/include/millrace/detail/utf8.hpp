#pragma once

#include <boost/nowide/utf/convert.hpp>
#include <string>
#include <string_view>

namespace millrace::detail {

/// `bytes` with U+FFFD for each sequence that is not UTF-8. One such sequence would make a reader refuse a
/// whole scrape or JSON document.
inline std::string valid_utf8(std::string_view bytes) {
  return boost::nowide::utf::convert_string<char>(bytes.data(), bytes.data() + bytes.size());
}

}  // namespace millrace::detail
