#pragma once

#include <boost/asio/detail/thread_context.hpp>

namespace millrace::detail {

/// Identifies the innermost call of an Asio context's `run()` or `poll()` on this thread. Null if there is
/// none.
inline const void* current_event_loop() noexcept {
  return boost::asio::detail::thread_context::top_of_thread_call_stack();
}

}  // namespace millrace::detail
