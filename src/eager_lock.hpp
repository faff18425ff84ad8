#pragma once

#include <millrace/detail/sync.hpp>

#include <mutex>

namespace millrace::detail {

/// Takes a mutex that is held for less time than it takes to sleep on it.
inline void lock_eagerly(std::unique_lock<mutex>& lock) noexcept {
  for (unsigned pauses = 4; !controlled && pauses <= 64; pauses *= 2) {
    if (lock.try_lock()) return;
    cpu_relax(pauses);
  }
  lock.lock();
}

}  // namespace millrace::detail
