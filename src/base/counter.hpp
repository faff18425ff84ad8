#pragma once

#include <millrace/detail/sync.hpp>

#include <atomic>
#include <cstdint>

namespace millrace::detail {

/// A value that is only reported, and orders nothing. So it uses `std::atomic`, which tests do not intercept.
template <class T>
class reported {
 public:
  reported() = default;
  explicit reported(T value) noexcept : value_(value) {}

  [[nodiscard]] T get() const noexcept { return value_.load(std::memory_order_relaxed); }
  void set(T value) noexcept { value_.store(value, std::memory_order_relaxed); }
  /// For a value that one thread writes at a time.
  void add(T amount = 1) noexcept { set(get() + amount); }
  void add_shared() noexcept { value_.fetch_add(1, std::memory_order_relaxed); }

 private:
  std::atomic<T> value_{};
};

using counter = reported<std::uint64_t>;

}  // namespace millrace::detail
