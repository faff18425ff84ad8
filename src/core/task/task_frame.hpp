#pragma once

#include "core/task/task_owner.hpp"

#include <millrace/detail/inline_call.hpp>
#include <millrace/detail/stop_callback.hpp>

#include <concepts>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

namespace millrace::detail {

class task_frame;

/// What a task can learn from its thread.
struct task_context {
  task_owner* pool = nullptr;                       ///< The pool whose worker this is.
  std::string_view worker_name;                     ///< Empty on any other thread.
  task_frame* frame = nullptr;                      ///< The innermost frame.
  const atomic<std::uint64_t>* jobs_run = nullptr;  ///< The worker's job count, which identifies a job.
  std::uint64_t plain_task_id = 0;                  ///< Of the worker's job, if that needs no frame.
  std::uint64_t next_id = 0;                        ///< See new_task_ids().
};

inline task_context& this_task_context() noexcept { return per_thread<task_context>(); }

/// What a new task may inherit from this thread. Features maintain it.
struct inheritance {
  unsigned scopes = 0;  ///< While it is zero, a plain task skips pool_service::prepare().
  void (*call_outside)(inline_call) = nullptr;  ///< Hides those scopes during the call.
};

inline unsigned& inheritable_scopes() noexcept { return per_thread<inheritance>().scopes; }

/// For code of one task that runs on the thread of another, such as the one that cancels it.
void call_without_inheritance(std::invocable auto action) {
  const inheritance& own = per_thread<inheritance>();
  own.scopes == 0 ? action() : own.call_outside({std::in_place, action});
}

enum class frame_role : std::uint8_t {
  other,          ///< A step of a resumable task, an error report, or the destruction of a dropped task.
  runs_body,      ///< The task has its permits, as in the next.
  destroys_body,  ///< After a run in a pool.
  handler         ///< A handler that was dispatched inline, and is no part of any task further out.
};

/// Tells `this_task` which task runs on this thread. A worker's plain tasks need no frame.
class task_frame {
 public:
  /// Either argument may be null. A null `running_for` stands for the enclosing pool.
  task_frame(task_record* running, task_owner* running_for, frame_role part = frame_role::other) noexcept
      : record(running),
        pool(running_for != nullptr ? running_for : enclosing_pool()),
        outer(this_task_context().frame),
        runs_for_pool(running_for != nullptr),
        role(part) {
    this_task_context().frame = this;
  }
  task_frame(const task_frame&) = delete;
  task_frame& operator=(const task_frame&) = delete;
  ~task_frame() {
    if (marked_by != 0 && record != nullptr) [[unlikely]]
      unmark();
    this_task_context().frame = outer;
  }

  static task_owner* enclosing_pool() noexcept {
    const task_context& context = this_task_context();
    return context.frame != nullptr ? context.frame->pool : context.pool;
  }

  struct forward_stop {
    void operator()() const noexcept { record->request_stop(); }
    task_record* record;
  };

  task_record* record;  ///< Cleared when a resumable task ends inside this frame.
  task_owner* const pool;
  task_frame* const outer;
  const bool runs_for_pool;  ///< False if the task was called directly, even inside a pool.
  const frame_role role;
  std::uint32_t marked_by = 0;  ///< See task_record::mark_blocked().
  /// Forwards the pool's stop request to the record, once the task has asked for its token.
  std::optional<stop_callback<forward_stop>> pool_stop;

 private:
  void unmark() const noexcept {
    // A resumable task may have several frames on this stack.
    for (const task_frame* other = record->is_resumable ? outer : nullptr; other != nullptr;
         other = other->outer) {
      if (other->record == record) return;
    }
    record->unmark_blocked(marked_by);
  }
};

/// The record of the innermost task on this thread, or null.
inline task_record* running_record() noexcept {
  const task_frame* frame = this_task_context().frame;
  return frame != nullptr ? frame->record : nullptr;
}

}  // namespace millrace::detail
