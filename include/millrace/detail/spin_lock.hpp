#pragma once

#include <millrace/detail/sync.hpp>

namespace millrace::detail {

/// Waits for another thread's next few instructions: spins, then yields, then sleeps, so that a preempted
/// thread gets the processor whatever its priority.
class backoff {
 public:
  void wait() noexcept;

 private:
  unsigned round_ = 0;
};

/// Guards a few instructions that run no user code. Unlocking is a plain store, which is what a mutex
/// cannot offer.
class spin_lock {
 public:
  [[gnu::always_inline]] void lock() noexcept {
    // Acquire pairs with the release in unlock().
    if (held_.exchange(true, acquire)) [[unlikely]]
      contend();
  }
  void unlock() noexcept { held_.store(false, release); }

 private:
  void contend() noexcept;

  atomic<bool> held_{false};
};

}  // namespace millrace::detail
