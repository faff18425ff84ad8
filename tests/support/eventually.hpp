#pragma once

#include <chrono>
#include <concepts>
#include <thread>

namespace millrace::test {

/// How long a test waits before it calls something a hang.
inline constexpr std::chrono::seconds patience{20};

/// Polls until `holds()` is true. False if it still is not after `patience`.
template <std::invocable Predicate>
[[nodiscard]] bool eventually(Predicate holds) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return static_cast<bool>(holds());
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return true;
}

}  // namespace millrace::test
