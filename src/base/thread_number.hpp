#pragma once

#include <millrace/detail/sync.hpp>

#include <atomic>
#include <cstdint>

namespace millrace::detail {

/// Identifies the calling thread. Unlike a thread id, the number is never reused. Its low 32 bits are never
/// zero, so they can stand for it where there is no room for more.
inline std::uint64_t unique_thread_number() noexcept {
  struct own_number {
    std::uint64_t value = 0;
  };
  static constinit std::atomic<std::uint64_t> numbered{0};
  std::uint64_t& own = per_thread<own_number>().value;
  while (static_cast<std::uint32_t>(own) == 0) own = ++numbered;
  return own;
}

}  // namespace millrace::detail
