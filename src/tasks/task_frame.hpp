#pragma once

#include <millrace/detail/stop_callback.hpp>
#include <millrace/detail/sync.hpp>
#include <millrace/detail/task_record.hpp>

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string_view>

namespace millrace::detail {

class task_frame;

/// What a task can learn from its thread.
struct task_context {
  task_owner* pool = nullptr;                       ///< The pool whose worker this is.
  std::string_view worker_name;                     ///< Empty on any other thread.
  task_frame* frame = nullptr;                      ///< The innermost.
  const atomic<std::uint64_t>* jobs_run = nullptr;  ///< The worker's, which tells one job from the next.
};

inline task_context& this_task_context() noexcept { return per_thread<task_context>(); }

/// Tells `this_task` which task runs on this thread. A worker's plain tasks need none.
class task_frame {
 public:
  /// Either may be null. A null `running_for` stands for the enclosing pool.
  task_frame(task_record* running, task_owner* running_for) noexcept
      : record(running),
        pool(running_for != nullptr ? running_for : enclosing_pool()),
        outer(this_task_context().frame),
        runs_for_pool(running_for != nullptr) {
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

  task_record* record;  ///< A coroutine that ends takes itself out.
  task_owner* const pool;
  task_frame* const outer;
  const bool runs_for_pool;     ///< And not for a caller inside one.
  bool runs_body = false;       ///< And not only its destructor or an error report.
  std::uint32_t marked_by = 0;  ///< See task_record::mark_blocked().
  /// Carries the pool's stop to the record, once the task has asked for its token.
  std::optional<stop_callback<forward_stop>> pool_stop;

 private:
  void unmark() const noexcept {
    // A coroutine may have several frames.
    for (const task_frame* other = record->is_coroutine ? outer : nullptr; other != nullptr;
         other = other->outer) {
      if (other->record == record) return;
    }
    record->unmark_blocked(marked_by);
  }
};

}  // namespace millrace::detail
