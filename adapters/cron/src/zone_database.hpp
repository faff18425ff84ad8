#pragma once

#include <cctz/time_zone.h>
#include <optional>
#include <string>

namespace millrace::cron_detail {

/// The system's zone whose name, in lower case, is `name`. Throws `std::runtime_error` with the cause if the
/// database or that zone cannot be read. Only a success is remembered. Thread-safe.
std::optional<cctz::time_zone> find_in_database(const std::string& name);

}  // namespace millrace::cron_detail
