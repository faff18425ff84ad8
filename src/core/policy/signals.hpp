#pragma once

// The word that tells a thread on a fast path whether it must ask the scheduler.

#include "core/policy/snapshot.hpp"

#include <cstdint>

namespace millrace::detail {

using signal_bits = std::uint32_t;

namespace signal {
inline constexpr signal_bits notify = 1U << 0;     ///< A worker sleeps, and none is searching.
inline constexpr signal_bits standby = 1U << 1;    ///< A sleeping worker will soon wake by itself.
inline constexpr signal_bits grow = 1U << 2;       ///< New work may call for a worker even if there is room.
inline constexpr signal_bits waiters = 1U << 3;    ///< Producers wait for room.
inline constexpr signal_bits stopping = 1U << 4;   ///< The state is `stop` or later.
inline constexpr signal_bits surplus = 1U << 5;    ///< More workers live than are now allowed or wanted.
inline constexpr signal_bits no_worker = 1U << 6;  ///< No worker lives.
inline constexpr signal_bits in_order = 1U << 7;  ///< Only the shared queues are used, which keeps the order.
inline constexpr signal_bits driver = 1U << 8;    ///< Workers poll the pool's `driver`.
// Only a `scheduler_hook` raises the rest. Under `handler_thread`, whoever queues a handler calls
// driver::wake_handler_thread().
inline constexpr signal_bits handler_thread = 1U << 9;
inline constexpr signal_bits handler_watch = 1U << 10;  ///< A new handler is reported to the scheduler.
inline constexpr signal_bits check_in = 1U << 11;       ///< A worker asks the scheduler after each job.
inline constexpr signal_bits before_idle = 1U << 12;    ///< Workers call pool_service::before_idle().
}  // namespace signal

struct signal_view {
  run_state state = run_state::running;
  worker_counts workers{};
  bool has_waiters = false;
  bool destroying = false;
  bool has_driver = false;
  bool unwanted_workers = false;
};

constexpr signal_bits signals_for(const signal_view& view, const pool_limits& limits) noexcept {
  const worker_counts& workers = view.workers;
  const std::size_t live = workers.live();
  const std::size_t counted = workers.counted();
  const auto when = [](bool holds, signal_bits bit) { return holds ? bit : 0; };
  const bool grows = live == 0 || counted < limits.core_threads ||
                     (counted < limits.max_threads && limits.grow == growth::eager);
  return when(workers[worker_status::searching] == 0 && workers.asleep() != 0, signal::notify) |
         when(workers[worker_status::standby] != 0, signal::standby) | when(grows, signal::grow) |
         when(view.has_waiters, signal::waiters) | when(view.state >= run_state::stop, signal::stopping) |
         when(live > limits.max_threads || view.unwanted_workers, signal::surplus) |
         when(live == 0, signal::no_worker) |
         when(live <= 1 || limits.max_threads == 1 || view.destroying, signal::in_order) |
         when(view.has_driver, signal::driver);
}

/// Whether a task may go straight into the queue, if that has room and is open.
constexpr bool may_skip_admission(signal_bits bits) noexcept {
  return (bits & (signal::grow | signal::waiters)) == 0;
}

/// Whether a thread that has queued a job must have a worker woken. A lone job is one that a worker has
/// queued and will probably run next. Should that worker block, the standby takes the job.
constexpr bool must_notify(signal_bits bits, bool lone) noexcept {
  return (bits & signal::notify) != 0 && !(lone && (bits & signal::standby) != 0);
}

}  // namespace millrace::detail
