#pragma once

#include <millrace/detail/sync.hpp>

#include <cstdint>

namespace millrace::detail {

struct blocked_wait;
struct thread_status;

/// A right to run that a thread must not keep while it sleeps.
class run_right {
 public:
  virtual void give_up(thread_status& holder) noexcept = 0;

 protected:
  ~run_right() = default;
};

/// What the wait registry keeps for one of a pool's own threads.
struct thread_status {
  /// The calling thread's status, or null unless it is a worker, a spare, the runner or a completion thread.
  static thread_status*& own() noexcept { return per_thread<thread_status*>(); }

  void give_up_run_right() noexcept {
    if (held != nullptr) [[unlikely]]
      held->give_up(*this);
  }

  // Guarded by the registry's lock. Only the owning thread writes them.
  blocked_wait* wait = nullptr;  ///< Null unless the thread is blocked in the library.
  std::uint64_t times_blocked = 0;

  run_right* held = nullptr;  ///< Used only by the owning thread.
};

}  // namespace millrace::detail
