#pragma once

#include "base/os/os.hpp"

#include <millrace/rejection.hpp>

#include <concepts>
#include <cstdint>
#include <utility>

namespace millrace::detail {

/// Something other than a futex that a thread can wait in.
class interruptible {
 public:
  /// Called once for each park_in() that is unparked. That park_in() may already have returned.
  virtual void interrupt() noexcept = 0;

 protected:
  ~interruptible() = default;
};

/// Lets one thread sleep until another says so. A call to unpark() is remembered until the next park.
class parker {
 public:
  parker() noexcept = default;
  /// For a thread that also calls park_in().
  explicit parker(interruptible* other_wait) noexcept : other_wait_(other_wait) {}

  /// Returns true if it consumed an unpark(). May return false before the deadline.
  bool park_until(time_point real_deadline) noexcept {
    return sleep(in_futex, [&] { os::wait_on(word_, in_futex, real_deadline); });
  }

  /// As above, by the system's wall clock. Not for workers.
  bool park_until(wall_time real_deadline) noexcept {
    return sleep(in_futex, [&] { os::wait_on(word_, in_futex, real_deadline); });
  }

  /// As park_until(), without the system's timer slack. The slack is restored afterwards, so that user code
  /// and the threads and processes that it starts do not inherit the change.
  bool park_punctually(time_point real_deadline) noexcept {
    if (real_deadline == never) return park_until(never);
    const unsigned long slack = os::exchange_timer_slack(1);
    const bool unparked = park_until(real_deadline);
    os::exchange_timer_slack(slack);
    return unparked;
  }

  void park() noexcept {
    while (!park_until(never)) {
    }
  }

  /// As park_until(), where `wait` blocks in the `interruptible`.
  bool park_in(std::invocable auto wait) noexcept {
    return sleep(in_other_wait, [&] {
      in_park_in_.store(true, relaxed);
      wait();
      in_park_in_.store(false, relaxed);
    });
  }

  /// Whether the next park would return at once.
  [[nodiscard]] bool is_unparked() const noexcept { return word_.load(relaxed) == notified; }

  /// Whether park_in() has been unparked, and has yet to return.
  [[nodiscard]] bool is_interrupted() const noexcept {
    return in_park_in_.load(relaxed) && word_.load(relaxed) == notified;
  }

  /// Unparks only a thread that is in park_in(), and returns whether there was one.
  bool unpark_from_other_wait() noexcept {
    if (word_.load() != in_other_wait) return false;
    unpark();
    return true;
  }

  /// The parked thread may destroy this object before the call returns.
  void unpark() noexcept {
    const void* address = &word_;
    interruptible* other_wait = other_wait_;
    const std::uint32_t before = word_.exchange(notified, release);
    if (before == in_futex) os::wake(address);
    if (before == in_other_wait) other_wait->interrupt();
  }

 private:
  friend class pending_wake;

  static constexpr std::uint32_t empty = 0, notified = 1, in_futex = 2, in_other_wait = 3;

  bool sleep(std::uint32_t how, std::invocable auto wait) noexcept {
    // Acquire, here and elsewhere, pairs with the release in unpark().
    std::uint32_t seen = empty;
    if (word_.compare_exchange_strong(seen, how, acquire, acquire)) wait();
    return word_.exchange(empty, acquire) == notified;
  }

  atomic<std::uint32_t> word_{empty};
  atomic<bool> in_park_in_{false};
  interruptible* const other_wait_ = nullptr;
};

/// Unparks under a lock, and leaves the system call until this is destroyed, after the lock is released. Not
/// for a thread that calls park_in().
class pending_wake {
 public:
  pending_wake() noexcept = default;
  pending_wake(const pending_wake&) = delete;
  pending_wake& operator=(const pending_wake&) = delete;
  ~pending_wake() { wake(nullptr); }

  void add(parker& sleeper) noexcept {
    const void* address = &sleeper.word_;
    if (sleeper.word_.exchange(parker::notified, release) == parker::in_futex) wake(address);
  }

 private:
  void wake(const void* next) noexcept {
    if (const void* address = std::exchange(address_, next)) os::wake(address);
  }

  const void* address_ = nullptr;
};

}  // namespace millrace::detail
