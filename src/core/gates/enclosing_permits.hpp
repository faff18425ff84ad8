#pragma once

#include "core/task/record_extras.hpp"

#include <concepts>

namespace millrace::detail {

/// The first permit that is `wanted` among those of the tasks on this thread's stack, innermost first, or
/// null.
permit* find_enclosing_permit(std::predicate<permit&> auto wanted) noexcept {
  for (const task_frame* frame = this_task_context().frame; frame != nullptr; frame = frame->outer) {
    const permit_set* permits = permits_in_use(*frame);
    if (permit* found = permits != nullptr ? permits->find(wanted) : nullptr) return found;
  }
  return nullptr;
}

}  // namespace millrace::detail
