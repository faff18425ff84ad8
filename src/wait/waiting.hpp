// The one way in which the library's calls block. docs/tasks.md states the rule.
#pragma once

#include "wait/blocked_wait.hpp"
#include "wait/wait_subject.hpp"

#include <exception>

namespace millrace::detail {

/// Runs the tasks that `subject` names when they can run, and otherwise blocks, until it is over or its
/// deadline has passed. Returns the `would_deadlock` that the caller should throw, if any.
[[nodiscard]] std::exception_ptr wait_for(wait_subject& subject) noexcept;

/// Whether a wait on this thread should look at its tasks as they move.
bool may_run_named_tasks() noexcept;
/// One try, for the usual wait, whose task is still in the queue and which needs no subject.
bool try_run_named(task_record& record) noexcept;

/// Registers a call that blocks on a condition variable, and so has no subject.
class blocked_call {
 public:
  explicit blocked_call(time_point real_deadline) noexcept;
  blocked_call(const blocked_call&) = delete;
  blocked_call& operator=(const blocked_call&) = delete;
  ~blocked_call();

 private:
  blocked_wait wait_;
  const bool is_outermost_;  // Otherwise it is one step of a longer call.
};

/// Work that a thread has in hand while it calls user code, and on which a wait in that code may depend.
class unfinished_work {
 public:
  /// The calling thread's innermost, or null.
  static unfinished_work*& own() noexcept { return per_thread<unfinished_work*>(); }

  /// Called before such a wait blocks.
  virtual void finish() noexcept = 0;

 protected:
  ~unfinished_work() = default;
};

}  // namespace millrace::detail
