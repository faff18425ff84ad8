#pragma once

#include "tasks/group_state.hpp"

#include <exception>

namespace millrace::detail {

/// Waits until the group has no member. Returns the `would_deadlock` of a wait that ended before that.
[[nodiscard]] std::exception_ptr wait_for_members(group_state& group) noexcept;
/// For its destructor, which does not wait for the members that this thread is inside.
void wait_for_other_members(group_state& group) noexcept;

}  // namespace millrace::detail
