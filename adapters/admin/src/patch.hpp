#pragma once

#include <millrace/options.hpp>

#include <string_view>

namespace millrace::admin_detail {

/// The update that the JSON object `body` asks of a pool now set as `current`. Throws
/// `std::invalid_argument` with the cause. Whether the values suit each other is for the pool to judge.
pool_update parse_patch(std::string_view body, const pool_config& current);

}  // namespace millrace::admin_detail
