#pragma once

#include "instances.hpp"
#include "message.hpp"

#include <millrace/dump.hpp>
#include <millrace/pool_control.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace millrace::admin_detail {

/// Stand for the largest values, which a reader that holds numbers as doubles could not give back.
inline constexpr std::string_view unbounded_word = "unbounded", never_word = "never";

/// Settings and statistics in one flat object. Durations are in seconds.
response json_response(const pool_control& pool, instances& known);
response json_response(const std::vector<pool_control>& pools, instances& known);
response json_response(const pool_dump& dump);
response json_response(const std::vector<limiter_stats>& limiters);
response json_response(const refusal& refused);

/// `text` as a JSON string, which is always one line.
std::string json_string(std::string_view text);

}  // namespace millrace::admin_detail
