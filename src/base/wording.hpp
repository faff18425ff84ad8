#pragma once

#include <millrace/task_options.hpp>

#include <chrono>
#include <source_location>
#include <string>
#include <string_view>

namespace millrace::detail {

/// Formats a duration, such as `1.5 ms`.
std::string length_of(std::chrono::nanoseconds length);

/// Names a piece of work, such as `task "name" from file:line`. The name or the origin may be unknown.
std::string identity(std::string_view kind, const std::string& name, std::source_location origin);

/// Says which task timed out, and after how long.
std::string timeout_text(const task_options& options, std::source_location origin);

/// `text`, cut between two characters if it is longer than `shown_text_limit`.
std::string shown_part(std::string_view text);

}  // namespace millrace::detail
