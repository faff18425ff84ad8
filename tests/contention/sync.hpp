#pragma once

// Stands in for <millrace/detail/sync.hpp>. Each type has the size of the real one, so the layout is the
// same.

#include "contention/machine.hpp"

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace millrace::detail {

inline constexpr bool controlled = false;
inline constexpr std::size_t line_size = contention::line_size;

inline constexpr auto relaxed = std::memory_order_relaxed;
inline constexpr auto acquire = std::memory_order_acquire;
inline constexpr auto release = std::memory_order_release;
inline constexpr auto acq_rel = std::memory_order_acq_rel;

/// Sequentially consistent, whatever order is asked for.
template <class T>
class atomic {
 public:
  constexpr atomic(T value = {}) noexcept : value_(value) {}
  atomic(const atomic&) = delete;
  atomic& operator=(const atomic&) = delete;

  [[nodiscard]] T load(auto... /*order*/) const noexcept {
    contention::read(this);
    return value_;
  }
  void store(T value, auto... /*order*/) noexcept { owned() = value; }
  T exchange(T value, auto... /*order*/) noexcept { return std::exchange(owned(), value); }
  T fetch_add(T value, auto... /*order*/) noexcept { return apply(std::plus<T>(), value); }
  T fetch_sub(T value, auto... /*order*/) noexcept { return apply(std::minus<T>(), value); }
  T fetch_or(T value, auto... /*order*/) noexcept { return apply(std::bit_or<T>(), value); }

  /// Takes the line even if it fails, as x86 does.
  bool compare_exchange_strong(T& expected, T value, auto... /*orders*/) noexcept {
    const bool equal = owned() == expected;
    expected = equal ? std::exchange(value_, value) : value_;
    return equal;
  }
  bool compare_exchange_weak(T& expected, T value, auto... /*orders*/) noexcept {
    return compare_exchange_strong(expected, value);
  }

 private:
  T& owned() noexcept {
    contention::write(this);
    return value_;
  }
  T apply(auto operation, T operand) noexcept {
    const T before = owned();
    value_ = operation(before, operand);
    return before;
  }

  T value_;
};

/// A futex mutex, with the accesses that glibc's makes.
class alignas(std::mutex) mutex {
 public:
  bool try_lock() noexcept {
    int seen = unlocked;
    return word_.compare_exchange_strong(seen, locked);
  }
  void lock() noexcept {
    if (try_lock()) return;
    while (word_.exchange(contended) != unlocked) contention::block(this, contention::instant::max());
  }
  void unlock() noexcept {
    if (word_.exchange(unlocked) == contended) contention::wake(this, 1);
  }

 private:
  static constexpr int unlocked = 0, locked = 1, contended = 2;

  atomic<int> word_{unlocked};
  [[maybe_unused]] std::array<std::byte, sizeof(std::mutex) - sizeof(int)> padding_{};
};

/// Threads wait on it through os::wait().
class alignas(std::condition_variable) condition {
 public:
  void notify_one() noexcept { contention::wake(this, 1); }
  void notify_all() noexcept { contention::wake(this, contention::most_threads); }

 private:
  [[maybe_unused]] std::array<std::byte, sizeof(std::condition_variable)> padding_{};
};

/// Counts as an access to the plain data beside it.
struct race_probe {
  void read() const noexcept { contention::read(this); }
  void write() noexcept { contention::write(this); }
};

template <class T>
T& per_thread() noexcept {
  struct entry {
    std::uint64_t run = 0;
    T value{};
  };
  static std::array<entry, contention::most_threads> entries;
  entry& own = entries[contention::thread_index()];
  if (own.run != contention::run_number()) own = {.run = contention::run_number()};
  return own.value;
}

/// One for each run.
template <class T>
T& process_wide() noexcept {
  static std::optional<T> value;
  static std::uint64_t run = 0;
  if (std::exchange(run, contention::run_number()) != contention::run_number() || !value) value.emplace();
  return *value;
}

inline void cpu_relax(unsigned pauses) noexcept { contention::spend(pauses * std::chrono::nanoseconds(30)); }

}  // namespace millrace::detail
