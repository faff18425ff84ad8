#pragma once

// Lets a thread say, with plain stores, which pool it is still using.

#include <millrace/detail/sync.hpp>

#include <atomic>

namespace millrace::detail {

/// Written by the thread that has taken it. Its releases pair with the acquires in wait_for_use_guards().
struct alignas(line_size) use_slot {
  std::atomic<const void*> queueing_in{nullptr};
  std::atomic<bool> taken{false};
};

struct slot_owner {
  use_slot* slot = nullptr;
  bool has_sought_slot = false;
};

inline slot_owner& this_slot_owner() noexcept { return per_thread<slot_owner>(); }

/// Returns null if no slot is free, or this thread is exiting.
use_slot* take_use_slot() noexcept;

/// Waits until no other thread has a use guard on `pool`.
void wait_for_use_guards(const void* pool) noexcept;

}  // namespace millrace::detail
