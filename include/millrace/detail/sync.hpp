#pragma once

// The seam between the core and the machine. Every atomic, lock and thread-local of the core is named here,
// and every blocking call and clock reading in src/base/os/os.hpp. A controlled scheduler replaces the two.

#ifdef MILLRACE_SYNC_HEADER
#include MILLRACE_SYNC_HEADER
#else

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <mutex>
#include <new>

namespace millrace::detail {

/// True under a controlled scheduler, for which blocks and spins shrink so that short runs reach their ends.
inline constexpr bool controlled = false;

/// Keeps neighbours apart even where the processor fetches cache lines in pairs.
inline constexpr std::size_t line_size = 128;

template <class T>
using atomic = std::atomic<T>;
using mutex = std::mutex;
using condition = std::condition_variable;

inline constexpr auto relaxed = std::memory_order_relaxed;
inline constexpr auto acquire = std::memory_order_acquire;
inline constexpr auto release = std::memory_order_release;
inline constexpr auto acq_rel = std::memory_order_acq_rel;

/// Stands beside plain data that crosses threads, so that a race detector sees each access.
struct race_probe {
  void read() const noexcept {}
  void write() noexcept {}
};

/// The calling thread's own `T`.
template <class T>
T& per_thread() noexcept {
  static constinit thread_local T value{};
  return value;
}

/// The process's own `T`, which is never destroyed.
template <class T>
T& process_wide() noexcept {
  alignas(T) static std::array<std::byte, sizeof(T)> storage;
  static T& value = *::new (storage.data()) T;
  return value;
}

/// Waits a moment without giving up the processor.
inline void cpu_relax(unsigned pauses) noexcept {
  for (; pauses != 0; --pauses) {
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
  }
}

}  // namespace millrace::detail

#endif
