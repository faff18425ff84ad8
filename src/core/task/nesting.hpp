#pragma once

// Keeps the stack bounded where a thread runs tasks inside its own wait or submission.

#include <millrace/task.hpp>

#include <exception>
#include <list>

namespace millrace::detail {

/// Counts one task that runs inside a wait or a submission.
class nested_run {
 public:
  nested_run() noexcept;
  nested_run(const nested_run&) = delete;
  nested_run& operator=(const nested_run&) = delete;
  ~nested_run();

  /// Whether this thread's stack has room for one more nested task.
  static bool fits() noexcept;
  static std::exception_ptr too_deep() noexcept;
};

/// The scope of a task that runs inside its submission, under `caller_runs`. Tasks that would nest too deeply
/// inside it are deferred, and run when the scope ends.
class caller_run {
 public:
  caller_run() noexcept;
  caller_run(const caller_run&) = delete;
  caller_run& operator=(const caller_run&) = delete;
  ~caller_run();

  static bool encloses_this_thread() noexcept;
  static bool must_defer() noexcept;
  /// Needs must_defer(). `run` must not throw. `record` is the record of the deferred task, or null.
  static void defer(const task_record* record, task run);

  /// A thread that is about to wait for `record` must check this, and run a deferred task first.
  static bool is_deferred(const task_record& record) noexcept;
  static void run_deferred(const task_record& record) noexcept;

 private:
  struct deferred_run {
    const task_record* record;
    task run;
  };

  static std::list<deferred_run>* list_with(const task_record& record) noexcept;

  nested_run nested_;
  caller_run* const outer_;
  const unsigned depth_;
  std::list<deferred_run> deferred_;
};

}  // namespace millrace::detail
