#pragma once

// Stands in for <millrace/detail/sync.hpp>.

#include "interleavings/simulation/machine.hpp"

#include <array>
#include <atomic>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <type_traits>
#include <utility>

namespace millrace::detail {

inline constexpr bool controlled = true;
inline constexpr std::size_t line_size = 16;

inline constexpr auto relaxed = std::memory_order_relaxed;
inline constexpr auto acquire = std::memory_order_acquire;
inline constexpr auto release = std::memory_order_release;
inline constexpr auto acq_rel = std::memory_order_acq_rel;

template <class T>
  requires std::integral<T> || std::is_pointer_v<T>
class atomic {
  using location = simulation::location;
  using order = std::memory_order;
  static constexpr order seq_cst = std::memory_order_seq_cst;

 public:
  atomic(T value = {}, location where = location::current()) noexcept : word_(bits(value), where) {}

  [[nodiscard]] T load(order how = seq_cst, location where = location::current()) const noexcept {
    return value_of(word_.load(how, where));
  }
  void store(T value, order how = seq_cst, location where = location::current()) noexcept {
    word_.store(bits(value), how, where);
  }
  T exchange(T value, order how = seq_cst, location where = location::current()) noexcept {
    return value_of(word_.exchange(bits(value), how, where));
  }
  T fetch_add(T value, order how = seq_cst, location where = location::current()) noexcept {
    return value_of(word_.fetch_add(bits(value), how, where));
  }
  T fetch_sub(T value, order how = seq_cst, location where = location::current()) noexcept {
    return value_of(word_.fetch_add(0 - bits(value), how, where));
  }
  T fetch_or(T value, order how = seq_cst, location where = location::current()) noexcept {
    return value_of(word_.fetch_or(bits(value), how, where));
  }
  bool compare_exchange_weak(T& expected, T value, order success = seq_cst, order failure = seq_cst,
                             location where = location::current()) noexcept {
    return compare_exchange(true, expected, value, success, failure, where);
  }
  bool compare_exchange_strong(T& expected, T value, order success = seq_cst, order failure = seq_cst,
                               location where = location::current()) noexcept {
    return compare_exchange(false, expected, value, success, failure, where);
  }

  [[nodiscard]] T latest() const noexcept { return value_of(word_.latest()); }

 private:
  using integer = std::conditional_t<std::is_pointer_v<T>, std::uintptr_t, T>;
  static std::uint64_t bits(T value) noexcept {
    return static_cast<std::uint64_t>(std::bit_cast<integer>(value));
  }
  static T value_of(std::uint64_t word) noexcept { return std::bit_cast<T>(static_cast<integer>(word)); }

  bool compare_exchange(bool weak, T& expected, T value, order success, order failure,
                        location where) noexcept {
    std::uint64_t seen = bits(expected);
    const bool exchanged = word_.compare_exchange(weak, seen, bits(value), success, failure, where);
    expected = value_of(seen);
    return exchanged;
  }

  simulation::word word_;
};

using simulation::mutex;
using simulation::race_probe;

/// Threads wait on it through os::wait().
class condition {
 public:
  void notify_one(simulation::location where = simulation::location::current()) noexcept {
    simulation::wake_one(this, where);
  }
  void notify_all(simulation::location where = simulation::location::current()) noexcept {
    simulation::wake_all(this, where);
  }
};

template <class T>
T& per_thread() noexcept {
  struct entry {
    std::uint64_t run = 0;
    T value{};
  };
  static std::array<entry, simulation::most_threads> entries;
  entry& own = entries[simulation::thread_index()];
  if (own.run != simulation::run_number()) own = {.run = simulation::run_number()};
  return own.value;
}

/// One for each run.
template <class T>
T& process_wide() noexcept {
  static std::optional<T> value;
  static std::uint64_t run = 0;
  if (std::exchange(run, simulation::run_number()) != simulation::run_number()) {
    std::construct_at(&value, std::in_place);  // A run that failed has not destroyed the last.
    simulation::at_end_of_run([] { value.reset(); });
  }
  return *value;
}

inline void cpu_relax(unsigned /*pauses*/) noexcept { simulation::yield(); }

}  // namespace millrace::detail
