#pragma once

#include "core/pool/pool_core.hpp"
#include "sizing/sizing_policy.hpp"

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace millrace::detail {

/// Serves `growth::adaptive`. While work waits, it samples the workers from the timer thread, and carries
/// out what next_size() decides.
class sizer final : scheduler_hook, timer {
 public:
  explicit sizer(pool_core& pool) noexcept;

  [[nodiscard]] bool is_adaptive() const noexcept { return is_adaptive_.load(); }

  // These need the pool's lock.
  void settings_changed(scheduler& state) noexcept;
  [[nodiscard]] const sizing_decision& last_decision() const noexcept { return decision_; }
  /// Whether a pool whose workers are all blocked is going to get another.
  [[nodiscard]] static bool owes_worker(const scheduler& state) noexcept;

 private:
  /// What the last sample saw of one worker.
  struct reading {
    os::thread_id thread{};
    bool running = false;
    std::chrono::nanoseconds cpu_time{};
    std::uint64_t queued_jobs_run = 0;
    os::thread_id timed_thread{};  ///< The thread that `cpu_time` belongs to.
    time_point computed_at{};      ///< When `cpu_time` was last seen to advance.
  };

  [[nodiscard]] signal_bits signals(const scheduler& state) const noexcept override;
  void after_signals(scheduler& state) noexcept override;
  [[nodiscard]] bool awaits_backlog(const scheduler& state) const noexcept;
  void sample_after(std::chrono::nanoseconds period) noexcept;
  void pause_sampling() noexcept;
  void apply(scheduler& state, const sizing_decision& decision) noexcept;

  void expire(task_owner& pool) noexcept override;
  void take_sample();
  void read_pool(const scheduler& state, load_sample& sample);
  std::chrono::nanoseconds cpu_time_used(time_point now) noexcept;
  double blocked_workers(const load_sample& sample) noexcept;
  double guess_blocked_workers(const load_sample& sample, double running) noexcept;

  pool_core& pool_;
  atomic<bool> is_adaptive_{false};

  // Guarded by the pool's lock.
  bool is_sampling_ = false;   // A sample is coming, or being taken.
  time_point next_attempt_{};  // In real time, after sampling has failed.
  sizing_decision decision_{};

  // Used only by the timer thread.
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
