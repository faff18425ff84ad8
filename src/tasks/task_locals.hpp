#pragma once

// Which task-locals a thread has.

#include <millrace/detail/local_values.hpp>
#include <millrace/detail/sync.hpp>

namespace millrace::detail {

struct own_store;

struct locals_context {
  locals_frame* frame = nullptr;  ///< The innermost.
  own_store* own = nullptr;       ///< Owned. Null unless something was set outside any frame.
};

/// If false, nothing is set on this thread.
inline bool may_have_locals() noexcept {
  const locals_context& context = per_thread<locals_context>();
  return context.frame != nullptr || context.own != nullptr;
}

}  // namespace millrace::detail
