#pragma once

namespace millrace::detail {

/// Whether this thread is running an Asio handler, and `scope` is not on its stack. Then it is probably in a
/// coroutine's frame. `event_loop` is as for `value_scope`.
bool may_outlive_handler(const void* scope, const void* event_loop) noexcept;

}  // namespace millrace::detail
