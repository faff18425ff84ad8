// The part of the OS layer that the standard library does well everywhere.

#include "base/os/os.hpp"

#include <chrono>
#include <thread>

namespace millrace::detail::os {

time_point now() noexcept { return std::chrono::steady_clock::now(); }

wall_time wall_now() noexcept { return std::chrono::system_clock::now(); }

void yield() noexcept { std::this_thread::yield(); }

void nap() noexcept { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

void wait(condition& changed, std::unique_lock<mutex>& lock, time_point deadline) {
  if (deadline == never) {
    changed.wait(lock);  // NOLINT(bugprone-spuriously-wake-up-functions): the caller loops.
  } else {
    changed.wait_until(lock, deadline);  // NOLINT(bugprone-spuriously-wake-up-functions)
  }
}

}  // namespace millrace::detail::os
