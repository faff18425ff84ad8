#pragma once

// The admission rule: a core worker, then the queue, then any worker, then refusal.

#include "core/policy/snapshot.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace millrace::detail {

struct admission_view {
  run_state state = run_state::running;
  worker_counts workers{};
  backlog waiting{};  ///< Matters only below `max_threads`.

  std::size_t waiters_ahead = 0;  ///< The producers who wait for room and come before this one.

  bool spawn_failed = false;  ///< This submitter has tried to start a thread, and could not.
  bool may_wait = false;      ///< This submitter may wait for the outcome of another thread's start.
  bool queue_full = false;    ///< This submitter has tried to get a reservation, and could not.
  bool steady = true;         ///< No worker has stopped being idle for a job that it has yet to pop.
  /// This submitter may not wait for another thread's start, and assumes that it ends as the last one did.
  bool cannot_wait_for_start = false;
  bool last_start_failed = false;
  bool waits_for_room = false;  ///< On `saturated` this submitter waits, and is not rejected.
};

enum class admission : std::uint8_t {
  queue,  ///< Get a reservation. If that fails, ask again with `queue_full`.
  hold,   ///< The task has room, but lacks a permit: see decide_at_gates().
  spawn,
  retry,  ///< The answer depends on what another thread is about to do.
  saturated,
  shut_down,
  no_thread
};

constexpr bool is_refusal(admission verdict) noexcept { return verdict >= admission::saturated; }

constexpr bool may_spawn_for(const admission_view& view, const pool_limits& limits) noexcept {
  return !view.spawn_failed && view.workers.counted() < limits.max_threads;
}

/// Whether other threads are starting the pool's first workers. A task queued behind those starts would be
/// stranded if they fail, and one more start would needlessly exceed the core size.
constexpr bool only_starting(const worker_counts& workers, const pool_limits& limits) noexcept {
  return workers.live() == 0 && workers.counted() >= std::max<std::size_t>(limits.core_threads, 1);
}

/// The state as a task sees it: to one that outlasts shutdown(), the pool runs until it is stopped.
constexpr run_state state_for(run_state state, bool outlasts_shutdown) noexcept {
  return outlasts_shutdown && state == run_state::shutdown ? run_state::running : state;
}

constexpr admission admit(const admission_view& view, const pool_limits& limits) noexcept {
  if (view.state != run_state::running) return admission::shut_down;

  const std::size_t counted = view.workers.counted();
  const bool no_worker = view.workers.live() == 0;
  if (no_worker && view.spawn_failed) return admission::no_thread;
  if (view.may_wait && only_starting(view.workers, limits)) return admission::retry;

  const bool relies_on_start = view.cannot_wait_for_start && only_starting(view.workers, limits);
  if (relies_on_start && view.last_start_failed) return admission::no_thread;

  const bool may_spawn = may_spawn_for(view, limits);
  if (may_spawn && ((no_worker && !relies_on_start) || counted < limits.core_threads))
    return admission::spawn;
  const bool spawn_first =
      may_spawn && limits.grow == growth::eager && view.waiting.total() >= view.workers.idle();
  if (!spawn_first && !view.queue_full) return admission::queue;
  if (!view.steady) return admission::retry;
  if (view.waits_for_room && leaves_growth_to_controller(limits)) return admission::saturated;
  return may_spawn ? admission::spawn : admission::saturated;
}

/// How far this submitter may exceed `queue_capacity`: one more for each idle worker, and one fewer for each
/// waiting producer ahead of it.
constexpr std::ptrdiff_t queue_allowance(const admission_view& view, const pool_limits& limits) noexcept {
  // While the pool can grow, idle workers that queued handlers need are not available to tasks.
  const std::size_t taken_by_handlers =
      may_spawn_for(view, limits) ? excess(view.waiting.handlers, limits.queue_capacity) : 0;

  return static_cast<std::ptrdiff_t>(excess(view.workers.idle(), taken_by_handlers)) -
         static_cast<std::ptrdiff_t>(view.waiters_ahead);
}

}  // namespace millrace::detail
