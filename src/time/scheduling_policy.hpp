#pragma once

// Whether a delayed or periodic task is accepted.

#include "core/policy/admission.hpp"

namespace millrace::detail {

struct schedule_view {
  run_state state = run_state::running;
  worker_counts workers{};
  bool full = false;  ///< `max_scheduled` is reached.
  bool tried_spawn = false;
  bool may_wait = false;
};

/// A delayed or periodic task needs no reservation in the queue, and starts at most one worker.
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
