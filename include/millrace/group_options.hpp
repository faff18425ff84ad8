#pragma once

#include <millrace/task_options.hpp>

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>

namespace millrace {

struct group_options {
  /// For errors, and for members that have no name or tenant of their own. Default tenant: that of the task
  /// that makes the group.
  std::string name{}, tenant{};
  std::size_t max_running = unbounded;  ///< A coroutine runs until it has returned.
  /// Counts from when the group is made, by the pool's clock. Negative means now.
  std::optional<std::chrono::nanoseconds> timeout{};
};  // detail/braced_options.hpp has a twin of each field.

}  // namespace millrace
