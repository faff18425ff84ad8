#pragma once

#include "workers/spin_governor.hpp"

#include <millrace/detail/sync.hpp>
#include <millrace/detail/task_record.hpp>

#include <cstddef>
#include <optional>
#include <stop_token>

namespace millrace::detail {

struct closing;
struct worker;
class task_frame;

/// What the library knows about a thread.
struct thread_context {
  pool_core* pool = nullptr;  ///< The pool whose worker this is.
  worker* self = nullptr;
  const void* own_lane = nullptr;  ///< That pool's task lane, and the worker's index in it.
  std::size_t worker_index = 0;
  task_frame* frame = nullptr;                    ///< The innermost.
  const os::thread_heritage* heritage = nullptr;  ///< Set while a pool calls its thread factory.
  spin_governor waiting;                          ///< For waits on futures.
  closing* shutdown_call = nullptr;               ///< The innermost.
  const pool_core* admitting_to = nullptr;        ///< The pool whose waiters this thread is letting in.
  bool reporting_failed_start = false;
  bool has_sharp_timers = false;
};

inline thread_context& this_thread() noexcept { return per_thread<thread_context>(); }

/// Tells `this_task` which task runs on this thread. A worker's plain tasks need none.
class task_frame {
 public:
  /// Either may be null. A null `running_for` stands for the enclosing pool.
  task_frame(task_record* running, pool_core* running_for) noexcept
      : record(running),
        pool(running_for != nullptr ? running_for : enclosing_pool()),
        outer(this_thread().frame) {
    this_thread().frame = this;
  }
  task_frame(const task_frame&) = delete;
  task_frame& operator=(const task_frame&) = delete;
  ~task_frame() { this_thread().frame = outer; }

  static pool_core* enclosing_pool() noexcept {
    const thread_context& context = this_thread();
    return context.frame != nullptr ? context.frame->pool : context.pool;
  }

  struct forward_stop {
    void operator()() const noexcept { record->request_stop(); }
    task_record* record;
  };

  task_record* const record;
  pool_core* const pool;
  task_frame* const outer;
  /// Carries the pool's stop to the record, once the task has asked for its token.
  std::optional<std::stop_callback<forward_stop>> pool_stop;
  /// Set between a series' decoration and its body: calling a task then leaves it whole for the next run.
  bool keep_wrappers = false;
};

}  // namespace millrace::detail
