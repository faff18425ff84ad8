#pragma once

#include "pattern.hpp"

#include <string>
#include <string_view>

namespace millrace::cron_detail {

/// Throws `std::invalid_argument` unless `expression` is well formed and some date matches it.
pattern parse(std::string_view expression);

/// `text` in quotes, with all but printable ASCII escaped. That also shows a pasted dash or space for what it
/// is.
std::string in_quotes(std::string_view text);

}  // namespace millrace::cron_detail
