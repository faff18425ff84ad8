#pragma once

#include <millrace/options.hpp>
#include <millrace/pool_control.hpp>

#include <filesystem>
#include <string>
#include <string_view>

namespace millrace {

/// Does what the admin server's PATCH does with a JSON object such as `{"max_threads":16}`, and needs no
/// server. All or nothing: a mistake throws `std::invalid_argument` with the text that PATCH would answer.
/// Thread-safe.
void apply_settings(pool_control& pool, std::string_view json);

/// The same with the contents of a UTF-8 file of up to 1 MiB, whose name then comes before the cause in an
/// error. A file that cannot be read throws `std::system_error`. Thread-safe.
void load_settings(pool_control& pool, const std::filesystem::path& file);

/// Every setting that `apply_settings` can change, as JSON that it reads back. Thread-safe.
std::string settings_json(const pool_config& config);

}  // namespace millrace
