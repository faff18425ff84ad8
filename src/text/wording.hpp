#pragma once

#include <millrace/task_options.hpp>

#include <source_location>
#include <string>
#include <string_view>

namespace millrace::detail {

/// Such as `task "name" from file:line`. Either part may be unknown.
std::string identity(std::string_view kind, const std::string& name, std::source_location origin);

/// Says which task timed out, and after how long.
std::string timeout_text(const task_options& options, std::source_location origin);

}  // namespace millrace::detail
