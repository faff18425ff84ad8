#pragma once

#include <millrace/detail/sync.hpp>

namespace millrace::detail {

/// Waits for another thread's next few instructions: spins, then yields, then sleeps, so that a preempted
/// thread gets the processor whatever its priority.
class backoff {
 public:
  void wait() noexcept;
  /// Whether the next wait() keeps the processor.
  [[nodiscard]] bool spins() const noexcept { return round_ < spinning_rounds; }

 private:
  static constexpr unsigned spinning_rounds = 5;

  unsigned round_ = 0;
};

/// Guards a few instructions that run no user code. Unlocking is a plain store, which is what a mutex
/// cannot offer.
class spin_lock {
 public:
  [[gnu::always_inline]] void lock() noexcept {
    // Pairs with the release in unlock(), and is sequentially consistent for the sake of held().
    if (held_.exchange(true)) [[unlikely]]
      contend();
  }
  [[nodiscard]] bool try_lock() noexcept { return !held_.exchange(true); }
  void unlock() noexcept { held_.store(false, release); }

  /// If this is false, each holder has either finished and its writes are visible, or has yet to lock and
  /// will see what the caller stored before. Those stores, and the holder's loads, must be sequentially
  /// consistent.
  [[nodiscard]] bool held() const noexcept { return held_.load(); }

 private:
  void contend() noexcept;

  atomic<bool> held_{false};
};

}  // namespace millrace::detail
