#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>

namespace bench {

/// A process-wide count, one for each `Tag`. Every thread writes a cache line of its own, so counting does
/// not make workers contend. It never allocates.
template <class Tag>
class tally {
 public:
  static void add() noexcept {
    if (own_ == nullptr) [[unlikely]] {
      claim_cell();
    }
    // Release, for total(): what a task wrote is visible once it has been counted.
    own_->count.store(own_->count.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  }

  static std::uint64_t total() noexcept {
    std::uint64_t sum = 0;
    const std::size_t used = std::min(claimed_.load(), cells_.size());
    for (std::size_t index = 0; index < used; ++index) sum += cells_[index].count.load();
    return sum;
  }

 private:
  struct alignas(128) cell {
    std::atomic<std::uint64_t> count;
  };

  [[gnu::noinline]] static void claim_cell() noexcept {
    const std::size_t index = claimed_++;
    if (index >= cells_.size()) {
      std::fputs("too many threads to count their work\n", stderr);
      std::abort();
    }
    own_ = &cells_[index];
  }

  static constinit inline std::array<cell, 1024> cells_{};
  static constinit inline std::atomic<std::size_t> claimed_{0};
  static constinit inline thread_local cell* own_ = nullptr;
};

using allocations = tally<struct allocation_tag>;

}  // namespace bench
