#pragma once

#include <millrace/task_options.hpp>

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>

namespace millrace {

/// The settings of a `task_group`.
struct group_options {
  /// Members that have no name or tenant of their own take these, and errors quote the name. An empty tenant
  /// means that of the task that makes the group.
  std::string name{}, tenant{};
  /// How many members may run at once; at least 1. A coroutine counts until it has returned.
  std::size_t max_running = unbounded;
  /// Cancels the group this long after it is made, by the pool's clock. Negative means now.
  std::optional<std::chrono::nanoseconds> timeout{};
};  // detail/braced_options.hpp has a twin of each field.

}  // namespace millrace
