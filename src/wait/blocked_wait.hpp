#pragma once

#include "core/pool/pool_core.hpp"
#include "wait/wait_subject.hpp"

#include <cstdint>
#include <exception>

namespace millrace::detail {

/// What a review tells a wait to do.
struct verdict {
  explicit operator bool() const noexcept { return error || runs_handler; }

  /// The error that the wait ends with: after cancelling `unstarted`, or at once if that is null.
  std::exception_ptr error{};
  record_ptr unstarted{};
  bool runs_handler = false;  ///< Run one handler inside the wait. Only for a spare, at the limit on spares.
};

/// A wait's entry in the registry. While it is there, the tasks on its thread's stack cannot end.
struct blocked_wait {
  /// Whether the wait can end only through the tasks or the handler that it names.
  [[nodiscard]] bool has_needs() const noexcept {
    return subject != nullptr && subject->kind < wait_kind::sleep && deadline == never;
  }

  /// Whether the wait has_needs(), and nothing has yet told it to go on.
  [[nodiscard]] bool is_blocked() const noexcept {
    return has_needs() && !ruling && !(is_resuming ? subject->is_over() : subject->can_go_on());
  }

  /// Whether the wait goes on only once the pool's clock has moved, or other work has ended.
  [[nodiscard]] bool is_at_rest() const noexcept {
    if (subject == nullptr || subject->kind != wait_kind::sleep)
      return is_blocked() && subject->kind <= wait_kind::join;
    return !subject->can_go_on() && deadline > os::now();
  }

  // Set by the waiting thread, before it registers.
  wait_subject* subject = nullptr;  ///< Null if the thread blocks on something other than a parker.
  time_point deadline = never;      ///< In real time, as is the next.
  time_point since = never;         ///< When the wait first blocked.
  pool_core* worker_of = nullptr;   ///< Null unless the thread is a worker or a spare.
  bool runs_tasks = false;          ///< The thread's stack has room to run a task.
  bool is_resuming = false;         ///< It is busy resuming coroutines, and registers for one review.
  const task_frame* frames = nullptr;
  std::uint32_t thread = 0;  ///< The number with which the tasks in `frames` are marked.

  // Guarded by the registry's lock.
  list_hook link{};               ///< Linked only if the wait has_needs().
  blocked_wait* outer = nullptr;  ///< The wait that the thread's `thread_status` showed before.
  verdict ruling{};
  bool is_reviewing = false;    ///< Its thread is acting on a review, outside the lock.
  bool frozen_at_exit = false;  ///< The process is exiting, and the thread must never go on.
};

using blocked_waits = intrusive_list<blocked_wait, &blocked_wait::link>;

}  // namespace millrace::detail
