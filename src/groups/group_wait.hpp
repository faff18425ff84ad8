#pragma once

#include "groups/group_state.hpp"

#include <exception>

namespace millrace::detail {

/// Waits until the group has no member. Returns a `would_deadlock` error if the wait had to end sooner.
[[nodiscard]] std::exception_ptr wait_for_members(group_state& group) noexcept;
/// For the group's destructor, which does not wait for the members that this thread is inside.
void wait_for_other_members(group_state& group) noexcept;

}  // namespace millrace::detail
