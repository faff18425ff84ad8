#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace millrace {

/// States only advance.
enum class run_state { running, shutdown, stop, tidying, terminated };

std::string_view to_string(run_state state) noexcept;

/// Counters never decrease. At rest,
/// `accepted == completed + evicted + expired + cancelled + abandoned + queue_size + scheduled`.
struct pool_stats {
  run_state state = run_state::running;
  std::size_t pool_size = 0;
  std::size_t largest_pool_size = 0;
  std::size_t active_threads = 0;
  std::size_t queue_size = 0;
  std::size_t pending_handlers = 0;
  std::size_t scheduled = 0;
  std::uint64_t accepted = 0;
  std::uint64_t completed = 0;  ///< Includes `failed`.
  std::uint64_t failed = 0;
  std::uint64_t rejected = 0;  ///< Includes `ran_in_caller`, and producers that gave up waiting for room.
  std::uint64_t ran_in_caller = 0;
  std::uint64_t evicted = 0;
  std::uint64_t expired = 0;
  std::uint64_t cancelled = 0;
  std::uint64_t abandoned = 0;  ///< Taken away by a shutdown.
  std::uint64_t handlers_completed = 0;
  std::size_t waiting_producers = 0;  ///< Blocked or suspended until there is room.
  /// Tasks whose `timeout` passed, waiting or running. Each is also `expired`, `completed` or `rejected`.
  std::uint64_t timed_out = 0;
  /// Functions that a `bounded_strand` admitted. They run as handlers, and are not in `accepted`.
  std::uint64_t strand_accepted = 0;
  /// The part of `queue_size` that waits for its turn under a key, a group or a tenant.
  std::size_t held_back = 0;
  std::size_t coroutines = 0;  ///< Coroutine tasks that have started and not ended.
  /// Pending operations, coroutines and work guards, which keep a pool that is shut down from terminating.
  std::size_t outstanding_work = 0;
};

/// One tenant or, with no name, all those together that `fair_options::weights` does not name.
struct tenant_stats {
  std::string name{};
  unsigned weight = 1;
  std::size_t queued = 0;  ///< Includes those that are held back.
  std::size_t running = 0;
  std::uint64_t completed = 0;  ///< Ran on a worker. A coroutine counts when it first suspends.
  std::uint64_t rejected = 0;
  std::chrono::duration<double> run_time{};  ///< The workers' time that it has had, by the pool's clock.
};

/// Durations in buckets whose bounds double, from 1 µs to about 67 s.
struct histogram {
  static constexpr std::size_t bucket_count = 28;

  /// The longest duration that `bucket` counts. The last bucket has no bound.
  static constexpr std::chrono::nanoseconds upper_bound(std::size_t bucket) noexcept {
    if (bucket + 1 >= bucket_count) return std::chrono::nanoseconds::max();
    return std::chrono::microseconds(std::int64_t{1} << bucket);
  }

  [[nodiscard]] std::uint64_t count() const noexcept;

  /// The bound of the bucket that holds that share of the samples, or zero if there are none.
  [[nodiscard]] std::chrono::nanoseconds quantile(double share) const noexcept;

  std::array<std::uint64_t, bucket_count> buckets{};  ///< Not cumulative.
  std::chrono::duration<double> sum{};
};

/// Empty unless `pool_options::timing` is on. A scheduled task waits from when it is due.
struct pool_timing {
  histogram queue_wait, run_time;
  histogram handler_wait, handler_run_time;
};

/// One consistent reading of a `limiter`. Each request that has ended is in one of the four counters.
struct limiter_stats {
  std::string name{};
  std::size_t capacity = 0;
  std::size_t in_use = 0;  ///< The sum of the permits. It may exceed a capacity that was lowered.
  std::size_t waiters = 0;
  std::uint64_t acquired = 0;
  std::uint64_t rejected = 0;  ///< Failed in any other way, as with `saturated` or in `try_acquire`.
  std::uint64_t expired = 0;
  std::uint64_t cancelled = 0;
};

}  // namespace millrace
