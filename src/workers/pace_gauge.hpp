#pragma once

#include "os/os.hpp"
#include "pool_core.hpp"

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace millrace::detail {

/// Tells when a pool's jobs are so short that one more worker would only fight the others for the lanes.
/// Needs no lock.
class pace_gauge {
 public:
  explicit pace_gauge(const pool_core& pool) noexcept : pool_(pool), taken_(taken()), since_(os::now()) {}

  /// Whether that many busy workers have kept such a pace since construction or the last call.
  bool brisk(std::size_t workers) noexcept {
    const std::uint64_t taken_before = std::exchange(taken_, taken());
    const time_point began = std::exchange(since_, os::now());
    const auto jobs = static_cast<std::int64_t>(taken_ - taken_before);
    if (controlled) return jobs != 0;
    return jobs * shortest_job_worth_sharing > (since_ - began) * static_cast<std::int64_t>(workers);
  }

 private:
  // About what it costs to move a lane's front from one processor to another.
  static constexpr std::chrono::nanoseconds shortest_job_worth_sharing{100};

  [[nodiscard]] std::uint64_t taken() const noexcept {
    return pool_.handlers.removed() + (pool_.fifo_tasks != nullptr ? pool_.fifo_tasks->removed() : 0);
  }

  const pool_core& pool_;
  std::uint64_t taken_;
  time_point since_;
};

}  // namespace millrace::detail
