#pragma once

#include "core/queues/run_queue.hpp"

#include <cstddef>
#include <cstdint>

namespace millrace::detail {

/// A lock-free, bounded count of a `run_queue`'s tasks and reservations. Thread-safe.
class occupancy {
 public:
  bool try_take(std::ptrdiff_t allowance) noexcept {
    std::uint64_t seen = word_.load();
    do {
      if ((seen & closed_bit) != 0 || !run_queue::has_room(count_in(seen), limit_.load(), allowance))
        return false;
    } while (!word_.compare_exchange_weak(seen, seen + 1));
    return true;
  }
  void force_take() noexcept { word_.fetch_add(1); }
  void give_back() noexcept { word_.fetch_sub(1); }

  [[nodiscard]] std::size_t size() const noexcept { return count_in(word_.load()); }
  std::size_t synced_size() noexcept { return count_in(word_.fetch_add(0)); }

  void set_limit(std::size_t limit) noexcept {
    limit_.store(limit);
    // Fail any try_take() that read the old limit. The count alone may not: holding a task back lowers the
    // limit and gives up a reservation, which leaves the count as it was.
    word_.fetch_add(next_limit);
  }
  void close() noexcept { word_.fetch_or(closed_bit); }
  [[nodiscard]] bool closed() const noexcept { return (word_.load() & closed_bit) != 0; }

 private:
  // The count is below this bit. Above it is a version number that set_limit() increments.
  static constexpr std::uint64_t closed_bit = std::uint64_t{1} << 40U;
  static constexpr std::uint64_t next_limit = closed_bit << 1U;

  static std::size_t count_in(std::uint64_t word) noexcept {
    return static_cast<std::size_t>(word & (closed_bit - 1));
  }

  atomic<std::size_t> limit_{SIZE_MAX};
  alignas(line_size) atomic<std::uint64_t> word_{0};
};

}  // namespace millrace::detail
