#pragma once

// The admission rule: a core worker, then the queue, then any worker, then refusal.

#include "policy/snapshot.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace millrace::detail {

struct admission_view {
  run_state state = run_state::running;
  worker_counts workers{};
  backlog waiting{};  ///< Matters only below `max_threads`.

  /// The producers who wait for room and come before this one. The second are among the first.
  std::size_t waiters_ahead = 0;
  std::size_t coroutines_ahead = 0;
  std::size_t free_coroutine_permits = 0;

  bool is_coroutine = false;
  bool spawn_failed = false;  ///< This submitter has tried to start a thread, and could not.
  bool may_wait = false;      ///< It may wait to learn whether another thread's start succeeds.
  bool queue_full = false;    ///< It has tried to reserve a place, and could not.
  bool steady = true;         ///< No worker has stopped being idle for a job that it has yet to pop.
  /// It may not wait for another thread's start, and goes by how the last one ended.
  bool in_a_hurry = false;
  bool last_start_failed = false;
  bool waits_for_room = false;  ///< To this submitter, `saturated` is no refusal.
};

enum class admission : std::uint8_t {
  queue,  ///< Reserve a place. If that fails, ask again with `queue_full`.
  hold,   ///< It has a place, but not its turn: see decide_turn().
  spawn,
  retry,  ///< The answer rests on what another thread is about to do.
  saturated,
  shut_down,
  no_thread
};

constexpr bool is_refusal(admission verdict) noexcept { return verdict >= admission::saturated; }

constexpr bool may_spawn_for(const admission_view& view, const pool_limits& limits) noexcept {
  return !view.spawn_failed && view.workers.counted() < limits.max_threads;
}

/// Whether other threads are starting the pool's first workers. A task queued behind those starts would be
/// stranded if they fail, and one more start would pass the core size for nothing.
constexpr bool only_starting(const worker_counts& workers, const pool_limits& limits) noexcept {
  return workers.live() == 0 && workers.counted() >= std::max<std::size_t>(limits.core_threads, 1);
}

constexpr bool lacks_coroutine_permit(const admission_view& view) noexcept {
  return view.is_coroutine && view.free_coroutine_permits <= view.coroutines_ahead;
}

/// An open group may go on submitting after shutdown(), so to its members the pool still runs.
constexpr run_state state_for(run_state state, bool is_member) noexcept {
  return is_member && state == run_state::shutdown ? run_state::running : state;
}

constexpr admission admit(const admission_view& view, const pool_limits& limits) noexcept {
  if (view.state != run_state::running) return admission::shut_down;
  if (lacks_coroutine_permit(view)) return admission::saturated;

  const std::size_t counted = view.workers.counted();
  const bool no_worker = view.workers.live() == 0;
  if (no_worker && view.spawn_failed) return admission::no_thread;
  if (view.may_wait && only_starting(view.workers, limits)) return admission::retry;

  const bool relies_on_start = view.in_a_hurry && only_starting(view.workers, limits);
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

/// The places that this submitter may use beyond `queue_capacity`: one more for each idle worker, and one
/// fewer for each producer ahead that could use one.
constexpr std::ptrdiff_t queue_allowance(const admission_view& view, const pool_limits& limits) noexcept {
  // While the pool can grow, a worker that a handler counts on is not on offer.
  const std::size_t taken_by_handlers =
      may_spawn_for(view, limits) ? excess(view.waiting.handlers, limits.queue_capacity) : 0;
  const std::size_t ahead = view.waiters_ahead - excess(view.coroutines_ahead, view.free_coroutine_permits);
  return static_cast<std::ptrdiff_t>(excess(view.workers.idle(), taken_by_handlers)) -
         static_cast<std::ptrdiff_t>(ahead);
}

struct schedule_view {
  run_state state = run_state::running;
  worker_counts workers{};
  bool full = false;  ///< By `max_scheduled` or `max_coroutines`.
  bool tried_spawn = false;
  bool may_wait = false;
};

/// For a delayed or periodic task, which takes no place in the queue. It starts at most one worker.
constexpr admission admit_scheduled(const schedule_view& view, const pool_limits& limits) noexcept {
  if (view.state != run_state::running) return admission::shut_down;
  if (!view.tried_spawn && view.may_wait && only_starting(view.workers, limits)) return admission::retry;
  if (view.full) return admission::saturated;
  const bool no_worker = view.workers.live() == 0;
  if (view.tried_spawn) return no_worker ? admission::no_thread : admission::queue;
  const std::size_t counted = view.workers.counted();
  const bool spawns = counted < limits.core_threads || (no_worker && counted < limits.max_threads);
  return spawns ? admission::spawn : admission::queue;
}

}  // namespace millrace::detail
