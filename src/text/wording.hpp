#pragma once

#include <millrace/task_options.hpp>

#include <source_location>
#include <string>

namespace millrace::detail {

/// Says which task timed out, and after how long.
std::string timeout_text(const task_options& options, std::source_location origin);

}  // namespace millrace::detail
