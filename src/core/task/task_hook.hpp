#pragma once

#include <millrace/detail/inline_call.hpp>
#include <millrace/detail/task_record.hpp>

#include <exception>
#include <optional>

namespace millrace::detail {

class gate;
class task_owner;
struct observed_run;

/// A feature's part of one task. The record owns it, and calls it at each step of the task's life. The
/// functions that are `const` may be called under a lock, and must not touch the record. The others are
/// called with none.
///
/// Derive from `task_hook_of<YourHook>`, add it with `ensure_hook()` and find it with `hook_of()`.
class task_hook : public recycled {
 public:
  task_hook(const task_hook&) = delete;
  task_hook& operator=(const task_hook&) = delete;
  virtual ~task_hook() = default;

  // Before the task runs.

  /// A gate that only this task has to pass in `pool`, or null.
  [[nodiscard]] virtual gate* own_gate(const task_owner& /*pool*/) const noexcept { return nullptr; }
  /// Whether `pool` accepts the task even after `shutdown()`.
  [[nodiscard]] virtual bool outlasts_shutdown(const task_owner& /*pool*/) const noexcept { return false; }
  /// The task is about to ask for admission. From here on the hook may end it from any thread, if it first
  /// sets `record.is_exposed`. `due` is for a delayed task.
  virtual void submitted(task_record& /*record*/, task_owner& /*pool*/,
                         std::optional<time_point> /*due*/) noexcept {}

  /// Why the task may no longer start, or `none`.
  [[nodiscard]] virtual drop_reason reason_to_drop() const noexcept { return drop_reason::none; }
  /// When the task times out, by the pool's clock.
  [[nodiscard]] virtual time_point deadline() const noexcept { return never; }

  // While it runs.

  /// A worker has claimed a delayed task that was due at `due`. Returns false to call off this run of a
  /// repeating task, which then counts as cancelled.
  virtual bool fell_due(time_point /*due*/, const task_owner& /*pool*/) noexcept { return true; }
  /// Only for a record that `is_resumable`: runs the body, and calls conclude() when the task has ended.
  /// Returns false if that is another hook's job. `pool` is null for a task that somebody calls.
  /// `observed` is for run_in_frame().
  virtual bool launch(task_record& /*record*/, task_owner* /*pool*/, observed_run* /*observed*/) {
    return false;
  }
  /// May call `action` inside a scope of its own, and then returns true. At most one hook may. Another thread
  /// may be ending the task, unless the caller `is_holder`.
  virtual bool call_in_scope(inline_call /*action*/, bool /*is_holder*/) noexcept { return false; }
  /// A run has ended in `pool`. Returns true if the task waits there again, and has no outcome yet.
  virtual bool run_ended(task_record& /*record*/, task_owner& /*pool*/,
                         std::exception_ptr& /*error*/) noexcept {
    return false;
  }

  // As it ends.

  /// Whether this hook is the task's *supervisor*, as a group is, and takes its errors if it has no future.
  /// Only then are the next five called.
  [[nodiscard]] virtual bool supervises() const noexcept { return false; }
  /// Before submitted(), while no other thread can end the task.
  virtual void adopt(task_record& /*record*/) noexcept {}
  /// See task_record::announce_move().
  virtual void moved(task_record& /*record*/) noexcept {}
  /// The task has thrown, and the supervisor must see that somebody hears of it.
  virtual void failed(const std::exception_ptr& /*error*/) noexcept {}
  /// The task was dropped, or has timed out.
  virtual void lost(const std::exception_ptr& /*error*/) noexcept {}
  /// A pool that was stopped has given up on the task.
  virtual void abandoned(const std::exception_ptr& /*error*/) noexcept {}

  /// `pool` no longer holds or runs the task. This may be called more than once.
  virtual void left_pool(task_record& /*record*/, task_owner& /*pool*/) noexcept {}
  /// `shutdown_now()` returns the task to its caller.
  virtual void handed_back(task_record& /*record*/) noexcept {}
  /// The user's objects that the hook holds are destroyed together with the task's function.
  [[nodiscard]] virtual bool has_user_objects() const noexcept { return false; }
  virtual void destroy_user_objects() noexcept {}
  /// The function is destroyed and the outcome is published, but no listener has been told.
  virtual void ended(task_record& /*record*/) noexcept {}
  /// Only weak references are left, which must keep nothing of the user's alive.
  virtual void lost_last_owner() noexcept {}

  const void* const kind;     ///< Tells the derived types apart.
  task_hook* next = nullptr;  ///< Never changes once the hook is added.

 protected:
  explicit task_hook(const void* derived) noexcept : kind(derived) {}
};

template <class Hook>
class task_hook_of : public task_hook {
 public:
  static inline char tag = 0;

 private:
  friend Hook;
  task_hook_of() noexcept : task_hook(&tag) {}
};

}  // namespace millrace::detail
