#pragma once

// When a thread that is no worker serves I/O, and when the `io_context`'s own work has ended.

#include "core/policy/snapshot.hpp"

#include <cstdint>

namespace millrace::detail {

/// The status of a *fallback*, which stands in for busy workers: the I/O thread, or the caller of `run()`.
enum class fallback_status : std::uint8_t {
  off,
  watching,  ///< Wakes after a short time, to check that the workers are still serving.
  serving
};

struct fallback_view {
  bool needed = false;
  bool only_server = false;  ///< No worker could do the job, so it serves without watching first.
  bool dismissed = false;    ///< The pool has stopped, and no longer needs this fallback.
  bool period_over = false;
  bool others_served = false;  ///< Other threads did the job since the period began.
};

/// Whether one thread polls at a time, so that completions are queued in the order that they became ready.
constexpr bool keeps_io_in_order(const pool_limits& limits, bool has_runner) noexcept {
  return limits.max_threads == 1 && !has_runner;
}

/// `in_order` says that only one thread may poll at a time. The runner is the caller of `run()`.
constexpr fallback_view io_thread_view(const worker_counts& workers, bool in_order, bool stopped,
                                       bool runner_serves) noexcept {
  // After a stop, only a thread that has yet to leave can be waiting for I/O.
  const bool may_be_awaited = workers.threads() != 0 || runner_serves;
  if (stopped) return {.needed = may_be_awaited, .dismissed = !may_be_awaited};
  // An idle worker may be stuck in an operation that blocks, unnoticed, so a second thread waits beside it.
  return {.needed = workers.responsive() == 0 || !in_order, .only_server = workers.live() == 0};
}

constexpr fallback_view runner_view(const worker_counts& workers, bool stopped) noexcept {
  if (stopped) return {.dismissed = true};
  return {.needed = workers.responsive() == 0, .only_server = workers.live() == 0};
}

constexpr fallback_status fallback_step(fallback_status status, const fallback_view& view) noexcept {
  if (view.dismissed) return fallback_status::off;
  if (view.only_server) return fallback_status::serving;
  if (status == fallback_status::off) return view.needed ? fallback_status::watching : fallback_status::off;
  if (status == fallback_status::watching && !view.period_over) return status;
  // Keep watching while there is traffic, so that the workers need not wake this thread for each event.
  if (view.others_served) return fallback_status::watching;
  return view.needed ? fallback_status::serving : fallback_status::off;
}

/// Whether a fallback must be woken because `view` no longer agrees with its status.
constexpr bool must_wake_fallback(fallback_status status, const fallback_view& view) noexcept {
  if (view.dismissed) return status != fallback_status::off;
  return status == (view.needed ? fallback_status::off : fallback_status::serving);
}

/// What is known of the work that users have started on the `io_context` itself. The context shows that it
/// has none only by stopping, which it does only without the pool's work guard.
enum class context_work : std::uint8_t {
  unshared,  ///< Nobody has asked for the context.
  guarded,
  draining,   ///< The guard is released, and the pool has had no work of its own since.
  disturbed,  ///< The pool has had work since, which may have started more on the stopped context.
  drained
};

constexpr bool holds_off_termination(context_work work) noexcept {
  return work != context_work::unshared && work != context_work::drained;
}

/// The next state, in a pool that is shut down. The guard is released on entering `draining`.
constexpr context_work after_event(context_work work, bool pool_has_work) noexcept {
  if (work == context_work::guarded && !pool_has_work) return context_work::draining;
  if (work == context_work::draining && pool_has_work) return context_work::disturbed;
  if (work == context_work::drained && pool_has_work) return context_work::guarded;
  return work;
}

/// The next state, once the context has stopped and been restarted with its guard.
constexpr context_work after_restart(context_work work) noexcept {
  if (work == context_work::draining) return context_work::drained;
  return work == context_work::disturbed ? context_work::guarded : work;
}

}  // namespace millrace::detail
