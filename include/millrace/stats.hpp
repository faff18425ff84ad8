#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace millrace {

/// Where a pool is in its life. It only moves forward, and may skip `shutdown` or `stop`.
enum class run_state {
  running,    ///< It accepts tasks.
  shutdown,   ///< It refuses new tasks, and finishes the accepted ones.
  stop,       ///< It starts no more work, and has asked running tasks to stop.
  tidying,    ///< The work has ended, and `observer::on_terminated()` is being called.
  terminated  ///< Waits for termination return.
};

/// The enumerator's name, in static storage. Thread-safe.
std::string_view to_string(run_state state) noexcept;

/// A snapshot of a pool's gauges and counters; a plain value. Counters never decrease. At rest,
/// `accepted == completed + evicted + expired + cancelled + abandoned + queue_size + scheduled`.
struct pool_stats {
  run_state state = run_state::running;  ///< Whether the pool is open, closing or closed.
  std::size_t pool_size = 0;             ///< Workers that exist.
  std::size_t largest_pool_size = 0;     ///< The most workers that have existed at once.
  std::size_t active_threads = 0;        ///< Workers that are running a task or a handler.
  std::size_t queue_size = 0;            ///< Tasks that wait in the queue, `held_back` included.
  std::size_t pending_handlers = 0;      ///< Handlers that wait to run.
  std::size_t scheduled = 0;             ///< Delayed and periodic tasks that wait to run.
  std::uint64_t accepted = 0;            ///< Tasks admitted. Each run of a periodic task counts.
  std::uint64_t completed = 0;           ///< Tasks that ran, `failed` included.
  std::uint64_t failed = 0;              ///< Tasks that threw.
  std::uint64_t rejected = 0;       ///< Tasks not admitted, with `ran_in_caller` and failed waits for room.
  std::uint64_t ran_in_caller = 0;  ///< Rejected tasks that ran on the submitting thread.
  std::uint64_t evicted = 0;        ///< Tasks dropped by `rejection::discard_oldest()`.
  std::uint64_t expired = 0;        ///< Tasks dropped by `max_wait`, `timeout` or shedding.
  std::uint64_t cancelled = 0;      ///< Tasks cancelled before they ran.
  std::uint64_t abandoned = 0;      ///< Tasks that a shutdown removed, or coroutines that it cut short.
  std::uint64_t handlers_completed = 0;  ///< Handlers that ran.
  std::size_t waiting_producers = 0;     ///< Blocked or suspended until there is room.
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
  std::string name{};                        ///< As in `fair_options::weights`.
  unsigned weight = 1;                       ///< Its relative share of the workers' time.
  std::size_t queued = 0;                    ///< Its waiting tasks, with those that are held back.
  std::size_t running = 0;                   ///< Its tasks that occupy a worker.
  std::uint64_t completed = 0;               ///< Ran on a worker. A coroutine counts when it first suspends.
  std::uint64_t rejected = 0;                ///< Its tasks that were not admitted.
  std::chrono::duration<double> run_time{};  ///< The workers' time that it has had, by the pool's clock.
};

/// Durations in buckets whose bounds double, from 1 µs to about 67 s.
struct histogram {
  /// Includes the last bucket, which takes everything longer.
  static constexpr std::size_t bucket_count = 28;

  /// The longest duration that `bucket` counts. The last bucket has no bound.
  static constexpr std::chrono::nanoseconds upper_bound(std::size_t bucket) noexcept {
    if (bucket + 1 >= bucket_count) return std::chrono::nanoseconds::max();
    return std::chrono::microseconds(std::int64_t{1} << bucket);
  }

  /// The number of samples in all buckets.
  [[nodiscard]] std::uint64_t count() const noexcept;

  /// The upper bound of the bucket that holds the quantile `share`, from 0 to 1. It may be up to twice the
  /// true value. Zero if there are no samples.
  [[nodiscard]] std::chrono::nanoseconds quantile(double share) const noexcept;

  std::array<std::uint64_t, bucket_count> buckets{};  ///< The samples in each bucket; not cumulative.
  std::chrono::duration<double> sum{};                ///< Of all samples, in seconds.
};

/// Empty unless `pool_options::timing` is on. A scheduled task waits from when it is due.
struct pool_timing {
  histogram queue_wait, run_time;            ///< For tasks: from submission to start, and from start to end.
  histogram handler_wait, handler_run_time;  ///< The same for handlers.
};

/// One consistent reading of a `limiter`. Each request that has ended is in one of the four counters.
struct limiter_stats {
  std::string name{};          ///< From `limiter_options`, or "limiter-N".
  std::size_t capacity = 0;    ///< The most that it grants at once.
  std::size_t in_use = 0;      ///< The sum of the permits. It may exceed a capacity that was lowered.
  std::size_t waiters = 0;     ///< Requests that wait now.
  std::uint64_t acquired = 0;  ///< Permits granted.
  std::uint64_t rejected = 0;  ///< Requests that failed with `saturated` or `no_thread`, or in `try_acquire`.
  std::uint64_t expired = 0;   ///< Requests that passed their `max_wait`.
  std::uint64_t cancelled = 0;  ///< Waiters that were cancelled, or destroyed with their context.
};

}  // namespace millrace
