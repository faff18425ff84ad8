#pragma once

#include "core/task/task_frame.hpp"

#include <millrace/detail/local_values.hpp>

#include <optional>

namespace millrace::detail {

/// Hides this thread's task from a handler that runs inline, which then sees what it would if it were queued:
/// no deadline, tenant, stop token or task-locals.
class outside_task {
 public:
  outside_task() noexcept {
    if (inheritable_scopes() != 0) no_values_.emplace(local_values{});
  }

 private:
  task_frame frame_{nullptr, nullptr, frame_role::handler};
  std::optional<locals_frame> no_values_;
};

}  // namespace millrace::detail
