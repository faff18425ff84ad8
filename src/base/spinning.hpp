#pragma once

#include <millrace/detail/spin_lock.hpp>

#include <mutex>

namespace millrace::detail {

/// Locks a mutex, spinning first. For a mutex that is held for less time than it takes to sleep on it.
[[nodiscard]] inline std::unique_lock<mutex> lock_after_spinning(mutex& guard) noexcept {
  for (backoff pause; !controlled && pause.spins(); pause.wait()) {
    if (guard.try_lock()) return {guard, std::adopt_lock};
  }
  return std::unique_lock(guard);
}

}  // namespace millrace::detail
