#pragma once

// Lets a thread say, with plain stores, which pool it is still using.

#include <millrace/detail/sync.hpp>

#include <atomic>

namespace millrace::detail {

/// Written by the thread that has taken it. Its releases pair with the acquires in wait_for_visitors().
struct alignas(line_size) visitor_slot {
  std::atomic<const void*> queueing_in{nullptr};
  std::atomic<bool> taken{false};
};

struct visitor {
  visitor_slot* slot = nullptr;
  bool has_sought_slot = false;
};

inline visitor& this_visitor() noexcept { return per_thread<visitor>(); }

/// Null if there are no more, or this thread is ending.
visitor_slot* take_visitor_slot() noexcept;

/// Waits for the visits of other threads to end.
void wait_for_visitors(const void* pool) noexcept;

}  // namespace millrace::detail
