#pragma once

#include "os/os.hpp"

#include <cstdint>

namespace millrace::detail {

/// Lets one thread sleep until another says so. A call to unpark() is remembered until the next park.
class parker {
 public:
  /// True if it consumed an unpark(). May return false before the deadline.
  bool park_until(time_point real_deadline) noexcept {
    // Acquire, here and below, pairs with the release in unpark().
    std::uint32_t seen = empty;
    if (word_.compare_exchange_strong(seen, parked, acquire, acquire))
      os::wait_on(word_, parked, real_deadline);
    return word_.exchange(empty, acquire) == notified;
  }

  void park() noexcept {
    while (!park_until(never)) {
    }
  }

  /// The parked thread may destroy this object before the call returns.
  void unpark() noexcept {
    const void* address = &word_;
    if (word_.exchange(notified, release) == parked) os::wake(address);
  }

 private:
  static constexpr std::uint32_t empty = 0, notified = 1, parked = 2;

  atomic<std::uint32_t> word_{empty};
};

}  // namespace millrace::detail
