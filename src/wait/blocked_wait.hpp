#pragma once

#include "sync/thread_status.hpp"
#include "tasks/linked_list.hpp"
#include "tasks/task_frame.hpp"
#include "wait/wait_subject.hpp"

#include <cstdint>
#include <exception>

namespace millrace::detail {

/// What a review tells a wait to do.
struct verdict {
  explicit operator bool() const noexcept { return error || runs_handler; }

  /// To end with this. It first cancels `unstarted`, or ends at once if that is null.
  std::exception_ptr error{};
  record_ptr<> unstarted{};
  bool runs_handler = false;  ///< Only for the wait of a spare, when there can be no more of those.
};

/// A wait's entry in the registry. While it is there, the tasks on its thread's stack cannot end.
struct blocked_wait {
  /// Whether it can end only through the tasks or the handler that it names.
  [[nodiscard]] bool has_needs() const noexcept {
    return subject != nullptr && subject->kind < wait_kind::rest && deadline == never;
  }

  /// The same, and nothing has told it to go on.
  [[nodiscard]] bool is_blocked() const noexcept {
    return has_needs() && !ruling && !(is_resuming ? subject->is_over() : subject->can_go_on());
  }

  /// Whether it goes on only once the pool's clock has moved, or other work has ended.
  [[nodiscard]] bool is_at_rest() const noexcept {
    if (subject == nullptr || subject->kind != wait_kind::rest)
      return is_blocked() && subject->kind <= wait_kind::join;
    return !subject->can_go_on() && deadline > os::now();
  }

  // Set by the waiting thread, before it registers.
  wait_subject* subject = nullptr;  ///< Null if it blocks on something other than a parker.
  time_point deadline = never;      ///< In real time, as is the next.
  time_point since = never;         ///< When the wait first blocked.
  wait_host* worker_of = nullptr;   ///< Null unless the thread is a worker or a spare.
  bool runs_tasks = false;          ///< It has room on its stack.
  bool is_resuming = false;         ///< Its coroutines keep it busy, and it is here only for one review.
  const task_frame* frames = nullptr;
  std::uint32_t thread = 0;  ///< What the tasks in `frames` are marked with.

  // Guarded by the registry's lock.
  list_link<blocked_wait> link{};  ///< Only if it has_needs().
  blocked_wait* outer = nullptr;   ///< What its `thread_status` showed before.
  verdict ruling{};
  bool is_reviewing = false;  ///< Its thread is acting on a review, outside the lock.
  bool kept = false;          ///< The process is exiting, and the thread must never go on.
};

}  // namespace millrace::detail
