#pragma once

#include <cctz/time_zone.h>
#include <string_view>

namespace millrace::cron_detail {

/// The zone that the constructor's argument and the expression's prefix name, as people write them. One of
/// them may be empty. Throws `std::invalid_argument` unless they leave exactly one zone that can be read.
cctz::time_zone agreed_zone(std::string_view argument, std::string_view prefix);

}  // namespace millrace::cron_detail
