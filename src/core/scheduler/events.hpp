#pragma once

// What goes into the scheduler's events, and what comes out.

#include "core/gates/victims.hpp"
#include "core/policy/admission.hpp"
#include "core/policy/idling.hpp"
#include "core/scheduler/worker.hpp"

#include <cstdint>
#include <optional>

namespace millrace::detail {

/// The worker to start, and how to make its thread. `member` is null if there was no memory for a worker.
struct spawn_order {
  worker* member = nullptr;
  thread_factory factory{};
  std::uint64_t number = 0;
};

/// What a submitter does if the pool is saturated.
enum class if_saturated : std::uint8_t { gives_up, follows_policy, waits };

struct admission_request {
  bool for_waiter = false;  ///< Use the first waiter's permits and `outlasts_shutdown`.
  bool may_wait = true;     ///< This and the next two are as in `admission_view`.
  bool spawn_failed = false;
  bool cannot_wait_for_start = false;
  bool outlasts_shutdown = false;
  permit_set* permits = nullptr;  ///< Null if no gate applies to the task.
  bool replaces = false;          ///< The task takes the room of one that was evicted for it.
  std::size_t overdraft = 0;      ///< With `replaces`: see replacement_fits().
  if_saturated then = if_saturated::gives_up;
};

/// After `queue` the caller has a reservation in the queue, and the task has its permits. After `hold` the
/// task is among the `held_tasks`. After `spawn` the caller starts that worker, and has no permits yet.
struct admission_result {
  admission verdict;
  spawn_order spawn{};
};

/// If the plan names a victim, the caller evicts the victim and then calls scheduler::end_replacement().
struct eviction_plan {
  victim chosen{};
  std::size_t overdraft = 0;
  bool retry = false;  ///< Ask again: a task that a worker is about to pop would look like a waiting one.
};

/// What a worker remembers from one idle step to the next.
struct idle_spell {
  bool ran_due_task = false;
  bool may_spin = false;
  bool io_ready = false;      ///< More I/O operations may be ready, or its poll is overdue.
  bool counted_idle = false;  ///< Submitters may have seen this worker idle, and counted on it.
  bool offered_to_waiters = false;
  bool slept = false;
  std::optional<idle_action> last_action{};
};

struct idle_plan {
  idle_action action;
  bool only_tasks = false, only_handlers = false, handlers_first = false,
       take_lone = false;  ///< For `take_job`.
  // For sleeping.
  time_point real_deadline = never;
  bool punctual = false;  ///< A delayed task is due at the deadline, so avoid timer slack.
  bool pool_is_idle = false;
  bool wakes_first = false;  ///< Of the workers that are asleep, the next job would wake this one.
};

/// What an exiting thread must do last.
struct exit_plan {
  thread_handle thread;
  bool detach;  ///< `thread` is the exiting thread itself: the pool was destroyed, so nobody will join it.
};

}  // namespace millrace::detail
