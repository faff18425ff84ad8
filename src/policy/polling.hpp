#pragma once

// When a thread that is no worker serves I/O, and when the `io_context`'s own work has ended.

#include "policy/snapshot.hpp"

#include <cstdint>

namespace millrace::detail {

/// That of a fallback: the I/O thread, or the caller of `run()`.
enum class fallback_status : std::uint8_t {
  off,
  watching,  ///< Wakes after a short time, to see whether the workers still do its job.
  serving
};

struct fallback_view {
  bool needed = false;
  bool only_server = false;  ///< There is nobody whom it could give time to do the job.
  bool dismissed = false;    ///< The pool has stopped, and needs it no more.
  bool period_over = false;
  bool others_served = false;  ///< During that period, or since it last looked while serving.
};

/// `in_order` says that only one thread may poll at a time. The runner is the caller of `run()`.
constexpr fallback_view io_thread_view(const worker_counts& workers, bool in_order, bool stopped,
                                       bool runner_serves) noexcept {
  // After a stop, only a thread that has yet to leave can be waiting for I/O.
  const bool may_be_awaited = workers.threads() != 0 || runner_serves;
  if (stopped) return {.needed = may_be_awaited, .dismissed = !may_be_awaited};
  // Nothing tells that an idle worker has found an operation that blocks, so a second thread waits beside it.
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
  // Going on watching while there is traffic saves the workers from having to wake it for each event.
  if (view.others_served) return fallback_status::watching;
  return view.needed ? fallback_status::serving : fallback_status::off;
}

/// Whether a fallback is asleep on an answer that no longer holds.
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
  disturbed,  ///< It has had some, which may have started more on the context after that stopped.
  drained
};

constexpr bool holds_off_termination(context_work work) noexcept {
  return work != context_work::unshared && work != context_work::drained;
}

/// For a pool that is shut down. The guard is released on the way to `draining`.
constexpr context_work after_event(context_work work, bool pool_has_work) noexcept {
  if (work == context_work::guarded && !pool_has_work) return context_work::draining;
  if (work == context_work::draining && pool_has_work) return context_work::disturbed;
  if (work == context_work::drained && pool_has_work) return context_work::guarded;
  return work;
}

/// The context has stopped, and has been restarted with its guard.
constexpr context_work after_restart(context_work work) noexcept {
  if (work == context_work::draining) return context_work::drained;
  return work == context_work::disturbed ? context_work::guarded : work;
}

}  // namespace millrace::detail
