#pragma once

// The word that tells a thread on a fast path whether it must ask the scheduler.

#include "policy/snapshot.hpp"

#include <cstdint>

namespace millrace::detail {

using signal_bits = std::uint32_t;

namespace signal {
inline constexpr signal_bits notify = 1U << 0;     ///< A worker sleeps, and none is searching.
inline constexpr signal_bits standby = 1U << 1;    ///< One of those will soon wake by itself.
inline constexpr signal_bits grow = 1U << 2;       ///< New work may call for a worker even if there is room.
inline constexpr signal_bits waiters = 1U << 3;    ///< Producers wait for room.
inline constexpr signal_bits stopping = 1U << 4;   ///< The state is `stop` or later.
inline constexpr signal_bits surplus = 1U << 5;    ///< More workers live than are now allowed or wanted.
inline constexpr signal_bits no_worker = 1U << 6;  ///< No worker lives.
inline constexpr signal_bits in_order = 1U << 7;  ///< Only the shared queues are used, which keeps the order.
inline constexpr signal_bits io = 1U << 8;        ///< The pool has a reactor.
inline constexpr signal_bits runner = 1U << 9;    ///< The caller of `run()` sleeps until a handler is queued.
inline constexpr signal_bits io_in_order = 1U << 10;  ///< See keeps_io_in_order().
inline constexpr signal_bits adaptive = 1U << 11;     ///< `grow` is `growth::adaptive`.
inline constexpr signal_bits spares = 1U << 12;  ///< A worker that ends a job must say so, for their sake.
inline constexpr signal_bits baton = 1U << 13;  ///< Only the thread that has the pool's `baton` may run jobs.
inline constexpr signal_bits handler_watch = 1U << 14;  ///< A blocked wait wants to hear of the next handler.
}  // namespace signal

struct signal_view {
  run_state state = run_state::running;
  worker_counts workers{};
  bool has_waiters = false;
  bool destroying = false;
  bool has_io = false;
  bool has_runner = false;
  bool runner_waits = false;
  bool awaits_backlog = false;  ///< The controller sleeps, and must hear of the next job.
  bool unwanted_workers = false;
  bool spares_on_call = false;
  bool watches_for_handlers = false;
};

/// Whether one thread polls at a time, so that completions are queued in the order in which they became
/// ready.
constexpr bool keeps_io_in_order(const pool_limits& limits, bool has_runner) noexcept {
  return limits.max_threads == 1 && !has_runner;
}

constexpr signal_bits signals_for(const signal_view& view, const pool_limits& limits) noexcept {
  const worker_counts& workers = view.workers;
  const std::size_t live = workers.live();
  const std::size_t counted = workers.counted();
  const auto when = [](bool holds, signal_bits bit) { return holds ? bit : 0; };
  const bool grows = live == 0 || counted < limits.core_threads || view.awaits_backlog ||
                     (counted < limits.max_threads && limits.grow == growth::eager);
  const bool one_at_a_time =
      limits.max_threads == 1 && (view.spares_on_call || workers[worker_status::spare] != 0);
  return when(workers[worker_status::searching] == 0 && workers.asleep() != 0, signal::notify) |
         when(workers[worker_status::standby] != 0, signal::standby) | when(grows, signal::grow) |
         when(view.has_waiters, signal::waiters) | when(view.state >= run_state::stop, signal::stopping) |
         when(live > limits.max_threads || view.unwanted_workers, signal::surplus) |
         when(live == 0, signal::no_worker) |
         when(live <= 1 || limits.max_threads == 1 || view.destroying, signal::in_order) |
         when(view.has_io, signal::io) | when(view.runner_waits, signal::runner) |
         when(keeps_io_in_order(limits, view.has_runner), signal::io_in_order) |
         when(limits.grow == growth::adaptive, signal::adaptive) |
         when(view.spares_on_call || one_at_a_time, signal::spares) | when(one_at_a_time, signal::baton) |
         when(view.watches_for_handlers, signal::handler_watch);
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
