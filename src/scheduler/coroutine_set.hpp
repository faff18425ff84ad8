#pragma once

#include "metrics/run_counts.hpp"
#include "policy/snapshot.hpp"

#include <millrace/detail/task_record.hpp>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <unordered_set>
#include <vector>

namespace millrace::detail {

/// A pool's coroutine tasks. Each holds a permit from when it is accepted until it ends. Not thread-safe.
class coroutine_set {
 public:
  coroutine_set(std::size_t most, bool timing) : most_(most), counts_(timing) {}

  [[nodiscard]] std::size_t free_permits() const noexcept { return excess(most_, permits_); }
  void take_permit() noexcept { ++permits_; }
  void release_permit() noexcept { --permits_; }

  [[nodiscard]] bool any_started() const noexcept { return !started_.empty(); }
  void add_started(task_record& record) { started_.insert(&record); }
  /// How many have been removed.
  [[nodiscard]] std::uint64_t ended() const noexcept { return ended_; }

  [[nodiscard]] std::vector<record_ptr<>> all_started() const {
    std::vector<record_ptr<>> all;
    all.reserve(started_.size());
    for (task_record* record : started_) all.emplace_back(*record);
    return all;
  }

  /// False if it has been taken.
  bool remove_started(task_record& record) noexcept {
    ++ended_;
    return started_.erase(&record) != 0;
  }

  record_ptr<> take_any_started() noexcept {
    if (started_.empty()) return {};
    return record_ptr(*started_.extract(started_.begin()).value());
  }

  [[nodiscard]] const run_counts& counts() const noexcept { return counts_; }
  void count_run(bool threw, std::chrono::nanoseconds length) noexcept {
    counts_.count_run(false, threw);
    if (counts_.timing) counts_.timing->run_time.add(length);
  }

 private:
  std::size_t most_;
  std::size_t permits_ = 0;
  std::unordered_set<task_record*> started_;
  std::uint64_t ended_ = 0;
  run_counts counts_;
};

}  // namespace millrace::detail
