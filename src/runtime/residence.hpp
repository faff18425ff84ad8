#pragma once

#include <atomic>
#include <cstdint>

namespace millrace::detail {

/// The process and the copy of this library that a pool belongs to. A forked child has none of its threads,
/// and another copy, as in a plugin, has other thread-locals and does not recognise its tasks. Thread-safe.
class residence {
 public:
  residence();

  [[nodiscard]] bool is_here() const noexcept {
    return home_.load(std::memory_order_relaxed) == current.load(std::memory_order_relaxed) || move_here();
  }
  /// Throws `std::logic_error`, naming the cause, unless is_here().
  void check() const {
    if (!is_here()) [[unlikely]]
      complain();
  }
  [[nodiscard]] bool in_forked_child() const noexcept { return copy_ == &current && !is_here(); }

  /// Before the pool starts a thread. Until then a forked child may take it over.
  void settle() noexcept { settled_.store(true); }

 private:
  /// Differs between copies, and changes in a forked child.
#ifndef _WIN32
  [[gnu::visibility("hidden")]]
#endif
  static std::atomic<std::uint64_t> current;

  [[nodiscard]] bool move_here() const noexcept;
  [[noreturn]] void complain() const;

  const void* const copy_ = &current;
  mutable std::atomic<std::uint64_t> home_{0};
  std::atomic<bool> settled_{false};
};

}  // namespace millrace::detail
