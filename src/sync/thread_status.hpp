#pragma once

#include <millrace/detail/sync.hpp>

#include <cstdint>

namespace millrace::detail {

class baton;
struct blocked_wait;

/// What the wait registry keeps for one of a pool's own threads.
struct thread_status {
  /// The calling thread's, if it is a worker, a spare, the runner or a completion thread.
  static thread_status*& own() noexcept { return per_thread<thread_status*>(); }

  // Guarded by the registry's lock. Only the thread writes them.
  blocked_wait* wait = nullptr;  ///< Null unless it is blocked in the library.
  std::uint64_t times_blocked = 0;

  baton* held = nullptr;  ///< Belongs to the thread.
};

}  // namespace millrace::detail
