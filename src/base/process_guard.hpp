#pragma once

#include <millrace/detail/sync.hpp>

#include <atomic>
#include <cstdint>

namespace millrace::detail {

/// The process and the copy of this library that a pool belongs to. A forked child has none of the pool's
/// threads. Another copy, as in a plugin, has other thread-locals and does not know its tasks. Thread-safe.
class process_guard {
 public:
  process_guard();

  [[nodiscard]] bool is_here() const noexcept {
    return home_.load(std::memory_order_relaxed) == current.load(std::memory_order_relaxed) ||
           adopt_after_fork();
  }
  /// Throws `std::logic_error`, naming the cause, unless is_here().
  void check() const {
    if (!is_here()) [[unlikely]]
      complain();
  }
  [[nodiscard]] bool left_in_parent() const noexcept { return copy_ == &current && !is_here(); }

  /// Call before the pool starts a thread. Until then, a forked child may take the pool over.
  void bind_to_process() noexcept { is_bound_.store(true); }

 private:
  /// Differs between copies, and changes in a forked child.
#ifndef _WIN32
  [[gnu::visibility("hidden")]]
#endif
  static std::atomic<std::uint64_t> current;

  [[nodiscard]] bool adopt_after_fork() const noexcept;
  [[noreturn]] void complain() const;

  const void* const copy_ = &current;
  mutable std::atomic<std::uint64_t> home_{0};
  std::atomic<bool> is_bound_{false};
};

}  // namespace millrace::detail
