#pragma once

// The soak's own record of a round. Every access is relaxed, so that the record orders nothing that the pool
// should have ordered itself.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace millrace::stress {

template <class T>
class relaxed {
 public:
  operator T() const noexcept { return value_.load(std::memory_order_relaxed); }
  void set(T value) noexcept { value_.store(value, std::memory_order_relaxed); }
  /// These two return the value before.
  T add(T amount = 1) noexcept { return value_.fetch_add(amount, std::memory_order_relaxed); }
  T subtract() noexcept { return value_.fetch_sub(1, std::memory_order_relaxed); }

 private:
  std::atomic<T> value_{};
};

using counter = relaxed<std::uint64_t>;

/// What the submitter was told.
enum class promise : std::uint8_t {
  none,  ///< The pool may drop it, and must then count it.
  runs,
  never_runs
};

/// The story of one task or handler.
struct entry {
  relaxed<bool> is_handler, throws;
  relaxed<promise> told;
  relaxed<std::uint8_t> runs;
  relaxed<std::uint8_t> exceptions_seen;  ///< In a future, in the caller or in `on_uncaught`.
  relaxed<std::uint8_t> captures;         ///< Alive now.
};

/// What the tasks of one key share.
struct key_story {
  counter turns;
  std::uint64_t plain_turns = 0;  ///< Each must see the last one's writes.
  relaxed<bool> taken;
};

/// What the job numbered `number` throws.
struct planned_failure {
  std::uint32_t number;
};

class ledger {
 public:
  explicit ledger(std::size_t most_entries) : entries(most_entries) {}

  /// Keeps the first.
  void fault(std::string what) {
    const std::lock_guard lock(mutex_);
    if (fault_.empty()) fault_ = std::move(what);
  }

  void require(bool holds, const char* otherwise) {
    if (!holds) fault(otherwise);
  }

  [[nodiscard]] std::string first_fault() const {
    const std::lock_guard lock(mutex_);
    return fault_;
  }

  /// Grows with each job that is offered or run.
  [[nodiscard]] std::uint64_t progress() const {
    std::uint64_t steps = numbered;
    for (const entry& job : entries) steps += job.runs;
    return steps;
  }

  std::vector<entry> entries;  ///< By number.
  std::array<key_story, 3> keys;
  relaxed<std::uint32_t> numbered;
  counter busy_workers;
  counter ran_outside;  ///< Handed back by the custom policy or `shutdown_now()`, and run by the soak.
  counter probes, refused_probes;  ///< The unnumbered tasks of `measure_room()`.
  counter cancelled, series_runs;
  counter thread_starts, failed_starts, threads_released;
  counter hooks_before, hooks_after, hooks_dropped, hooks_started, hooks_exited, hooks_terminated;
  /// Asio's operations. Each that starts has its handler either called or destroyed unrun.
  counter io_started, io_completed, io_dropped;
  counter bytes_received, open_connections;

 private:
  mutable std::mutex mutex_;
  std::string fault_;  // Guarded by mutex_.
};

}  // namespace millrace::stress
