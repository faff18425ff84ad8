#pragma once

#include "policy/sizing.hpp"
#include "runtime/pool_core.hpp"

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace millrace::detail {

/// Serves `growth::adaptive`. While work waits, it samples the workers from the deadline thread, and carries
/// out what next_size() decides.
class sizer {
 public:
  explicit sizer(pool_core& pool) noexcept : pool_(pool) {}

  /// Once for each time that the scheduler asks.
  void start() noexcept { sample_after(sizing::short_period); }

 private:
  /// What the last sample saw of one worker.
  struct reading {
    os::thread_id thread{};
    bool running = false;
    std::chrono::nanoseconds cpu_time{};
    std::uint64_t queued_jobs_run = 0;
    os::thread_id timed_thread{};  ///< Whose `cpu_time` that is.
    time_point computed_at{};      ///< When that was last seen to advance.
  };

  void sample_after(std::chrono::nanoseconds period) noexcept;
  void take_sample();
  void read_pool(const scheduler& state, load_sample& sample);
  std::chrono::nanoseconds cpu_time_used(time_point now) noexcept;
  double blocked_workers(const load_sample& sample) noexcept;
  double guess_blocked_workers(const load_sample& sample, double running) noexcept;
  void give_up() noexcept;

  pool_core& pool_;

  // These belong to the deadline thread.
  sizing_memory memory_;
  sizing_limits limits_{.processors = 0};
  std::vector<reading> readings_;
  std::size_t next_to_ask_ = 0;
  time_point last_sample_ = never;
  std::uint64_t times_blocked_ = 0;
  time_point tasks_blocked_at_{};  // When threads last blocked about as often as jobs finished.
  std::chrono::nanoseconds period_ = sizing::short_period;
};

}  // namespace millrace::detail
