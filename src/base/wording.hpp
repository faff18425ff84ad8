#pragma once

#include <millrace/detail/shown_part.hpp>
#include <millrace/task_options.hpp>

#include <chrono>
#include <initializer_list>
#include <source_location>
#include <string>
#include <string_view>

namespace millrace::detail {

/// `names` are in the order of the enumerators.
template <class Enum>
std::string_view name_of(Enum value, std::initializer_list<std::string_view> names) noexcept {
  const auto index = static_cast<std::size_t>(value);
  return index < names.size() ? std::data(names)[index] : "unknown";
}

/// Formats a duration, such as `1.5 ms`.
std::string length_of(std::chrono::nanoseconds length);

/// Names a piece of work, such as `task "name" from file:line`. The name or the origin may be unknown.
std::string identity(std::string_view kind, std::string_view name, std::source_location origin);

/// Says which task timed out, and after how long.
std::string timeout_text(const task_options& options, std::source_location origin);

}  // namespace millrace::detail
