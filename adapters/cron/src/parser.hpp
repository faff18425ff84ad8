#pragma once

#include "layout.hpp"
#include "pattern.hpp"

#include <string_view>

namespace millrace::cron_detail {

/// Throws `std::invalid_argument` unless the fields of `expression` have one meaning and some date matches
/// them.
pattern parse(const layout& fields, std::string_view expression);

}  // namespace millrace::cron_detail
