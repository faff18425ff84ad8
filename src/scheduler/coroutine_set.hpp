#pragma once

#include "metrics/run_counts.hpp"
#include "policy/snapshot.hpp"

#include <millrace/detail/task_record.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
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
  [[nodiscard]] bool has_started(task_record& record) const noexcept { return started_.contains(&record); }
  void add_started(task_record& record) { started_.emplace(&record, ++starts_); }
  [[nodiscard]] std::vector<record_ptr<>> oldest_first() const {
    std::vector<std::pair<task_record*, std::uint64_t>> sorted(started_.begin(), started_.end());
    std::ranges::sort(sorted, {}, [](const auto& entry) { return entry.second; });
    std::vector<record_ptr<>> all;
    all.reserve(sorted.size());
    for (const auto& entry : sorted) all.emplace_back(*entry.first);
    return all;
  }
  /// False if it has been removed, or taken.
  bool remove_started(task_record& record) noexcept { return started_.erase(&record) != 0; }
  record_ptr<> take_any_started() noexcept {
    if (started_.empty()) return {};
    return record_ptr(*started_.extract(started_.begin()).key());
  }

  [[nodiscard]] const run_counts& counts() const noexcept { return counts_; }
  void count_run(bool threw, std::chrono::nanoseconds length) noexcept {
    counts_.count_run(false, threw);
    if (counts_.timing) counts_.timing->run_time.add(length);
  }

 private:
  std::size_t most_;
  std::size_t permits_ = 0;
  std::unordered_map<task_record*, std::uint64_t> started_;  // With the order in which they did.
  std::uint64_t starts_ = 0;
  run_counts counts_;
};

}  // namespace millrace::detail
