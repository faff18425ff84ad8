#pragma once

// When a pool starts a worker outside the admission of a task, and how many workers it keeps.

#include "core/policy/snapshot.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace millrace::detail {

enum class spawn_cause : std::uint8_t {
  none,
  handler_posted,
  backlog,      ///< Work was queued or a worker retired, and the backlog may now need another worker.
  core_raised,  ///< By reconfigure(), or by a worker that blocks.
  controller,   ///< A growth controller asks, or a job has lost the idle worker that it counted on.
  prestart,
  task_due,
  after_stop,  ///< A pool that has stopped keeps workers for a while.
  stranded     ///< Work waits in a pool that has failed to start its first worker.
};

struct growth_view {
  run_state state = run_state::running;
  worker_counts workers{};
  backlog waiting{};
  bool has_scheduled = false;
  bool may_leave = true;               ///< See may_leave().
  std::size_t idle_for_due_tasks = 0;  ///< Idle workers that would leave rather than take a queued task.
  bool keeps_workers_after_stop = false;
};

/// The controller's backlog: the jobs that no idle worker is about to take.
constexpr std::size_t unserved(const growth_view& view) noexcept {
  return excess(view.waiting.total(), excess(view.workers.idle(), view.idle_for_due_tasks));
}

/// Whether one more thread may begin to exit. A thread outlives its worker until its thread-locals are
/// destroyed, so this rule bounds the threads of a pool whose workers come and go.
constexpr bool may_leave(std::size_t threads_leaving, std::size_t max_threads) noexcept {
  return threads_leaving <= max_threads;
}

/// Whether work waits in a pool that has no worker and is starting none.
constexpr bool is_stranded(const growth_view& view) noexcept {
  return view.state < run_state::stop && view.workers.counted() == 0 &&
         (view.waiting.total() != 0 || view.has_scheduled);
}

constexpr bool wants_worker(spawn_cause cause, const growth_view& view, const pool_limits& limits) noexcept {
  const std::size_t counted = view.workers.counted();
  if (cause == spawn_cause::after_stop) return view.keeps_workers_after_stop && counted == 0;
  if (view.state >= run_state::stop || counted >= limits.max_threads) return false;
  const std::size_t idle = view.workers.idle();
  const bool open = view.state == run_state::running;
  const bool below_core = counted < limits.core_threads;

  switch (cause) {
    case spawn_cause::none:
    case spawn_cause::after_stop:
      return false;
    case spawn_cause::handler_posted:
      if (open && below_core) return true;
      [[fallthrough]];
    case spawn_cause::backlog: {
      if (counted == 0) return is_stranded(view);
      if (below_core || limits.grow == growth::eager) return view.waiting.total() > idle;
      if (leaves_growth_to_controller(limits)) return false;
      const std::size_t handlers_over = excess(view.waiting.handlers, limits.queue_capacity);
      return handlers_over != 0 && handlers_over + excess(view.waiting.tasks, limits.queue_capacity) > idle;
    }
    case spawn_cause::core_raised:
      return below_core && view.waiting.total() > idle;
    case spawn_cause::controller:
      return unserved(view) != 0;
    case spawn_cause::prestart:
      return below_core && (open || is_stranded(view));
    case spawn_cause::task_due:
      return idle == 0 && view.has_scheduled && (view.may_leave || counted == 0);
    case spawn_cause::stranded:
      return is_stranded(view);
  }
  return false;
}

/// The effective core size when `blocked` workers do not count toward it. A core size of zero counts as one.
constexpr std::size_t core_with_blocked(std::size_t core_threads, std::size_t max_threads,
                                        std::size_t blocked) noexcept {
  return blocked == 0 ? core_threads
                      : std::min(std::max<std::size_t>(core_threads, 1) + blocked, max_threads);
}

/// How many workers stay past their keep-alive.
constexpr std::size_t workers_kept(std::size_t core_threads, bool allow_core_timeout,
                                   bool has_scheduled) noexcept {
  return std::max<std::size_t>(allow_core_timeout ? 0 : core_threads, has_scheduled ? 1 : 0);
}

}  // namespace millrace::detail
