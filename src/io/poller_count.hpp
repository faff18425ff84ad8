#pragma once

#include <millrace/detail/sync.hpp>

#include <array>
#include <cstddef>
#include <cstdint>

namespace millrace::detail {

/// Identifies a thread that polls.
struct poller {
  static constexpr std::size_t no_worker = SIZE_MAX;

  std::size_t worker = no_worker;
  bool alone = false;  ///< It polls only while nobody else does, which keeps completions in order.
};

/// Counts the threads that are inside a driver, and what they do there. Thread-safe.
///
/// Workers use separate cache lines, since they pass through for every operation. A thread announces itself
/// and then checks for the others, so of two that must exclude each other, at least one turns back.
class poller_count {
 public:
  bool try_enter(poller who) noexcept {
    atomic<std::uint64_t>& passages = lane_of(who).passages;
    passages.fetch_add(1);
    if (!closed_.load() && (!who.alone || threads_inside() == 1)) return true;
    passages.fetch_sub(1);
    return false;
  }

  /// Returns how many operations the caller's lane had run.
  std::uint64_t leave(poller who, bool ran_operation) noexcept {
    return lane_of(who).passages.fetch_add((ran_operation ? one_operation : 0) - 1) / one_operation;
  }

  /// Keeps all threads out until open(). Returns false if one is inside, or the gate is already closed.
  bool try_close() noexcept {
    if (closed_.exchange(true)) return false;
    if (threads_inside() == 0) return true;
    open();
    return false;
  }
  void open() noexcept { closed_.store(false); }

  void count_poll(poller who) noexcept {
    atomic<std::uint64_t>& polls = lane_of(who).polls;
    if (who.worker != poller::no_worker) polls.store(polls.load(relaxed) + 1, relaxed);
  }

  /// Changes whenever a worker polls or tries to.
  [[nodiscard]] std::uint64_t worker_polls() const noexcept {
    std::uint64_t sum = 0;
    for (const lane& each : lanes_) sum += each.polls.load(relaxed);
    return sum;
  }

  /// Changes whenever an operation has returned.
  [[nodiscard]] std::uint64_t operations_run() const noexcept { return passages() / one_operation; }

 private:
  static constexpr std::uint64_t one_operation = std::uint64_t{1} << 24U;

  struct alignas(line_size) lane {
    atomic<std::uint64_t> passages{0};  // Operations in units of one_operation, plus the threads inside.
    atomic<std::uint64_t> polls{0};     // It orders nothing, and a lost update only delays a decision.
  };

  lane& lane_of(poller who) noexcept { return lanes_[who.worker % lanes_.size()]; }

  [[nodiscard]] std::uint64_t passages() const noexcept {
    std::uint64_t sum = 0;
    for (const lane& each : lanes_) sum += each.passages.load();
    return sum;
  }
  [[nodiscard]] std::uint64_t threads_inside() const noexcept { return passages() % one_operation; }

  atomic<bool> closed_{false};
  std::array<lane, controlled ? 2 : 4> lanes_;
};

}  // namespace millrace::detail
