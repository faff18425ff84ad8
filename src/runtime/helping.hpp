#pragma once

// A worker that waits for a task that is held back runs those that it waits for, in their order, and then
// the task. For a coroutine it runs the steps, and what they await. So waiting inside a pool needs no second
// worker.

#include "runtime/pool_core.hpp"
#include "tasks/resting.hpp"

#include <cstdint>

namespace millrace::detail {

/// The wait of one worker, for one task after another.
class helping_wait {
 public:
  enum class result : std::uint8_t { nothing_to_do, progress, no_progress, deadlock };

  /// `blocks` says that the worker does not go on until it has what it waits for.
  helping_wait(pool_core& pool, parker& wakeup, bool blocks) noexcept
      : pool_(pool), self_{&wakeup}, blocks_(blocks) {}
  helping_wait(const helping_wait&) = delete;
  helping_wait& operator=(const helping_wait&) = delete;
  ~helping_wait() { stop_listening(); }

  /// Runs `awaited`, which has yet to start, or one task that it waits for.
  result step(task_record& awaited) noexcept;
  /// Runs what it can for a coroutine task that has started. True if there was anything.
  bool step_coroutine(task_record& coroutine) noexcept;
  /// Runs what it can for the members that are coroutines and have started. True if there was any.
  bool step_coroutines(group_state& group) noexcept;
  /// After steps that made no progress: waits until one might, or until `wakeup` is unparked.
  void pause(const awaited_tasks* tasks = nullptr) noexcept;

  /// The next pause is short.
  void poll() noexcept { polls_ = true; }
  /// The next pause ends by itself.
  void look_again() noexcept { looks_again_ = true; }
  /// The next pause runs no handler.
  void leave_handlers() noexcept { met_coroutine_ = false; }
  /// From now on it runs no task that another worker could.
  void leave_queued_tasks() noexcept { leaves_queued_ = true; }
  /// Makes this one of the pool's helpers, until it runs something or has paused.
  void listen() noexcept;

 private:
  /// The coroutines on whose behalf it is looking, which may await each other.
  struct on_behalf {
    const task_record* coroutine;
    const on_behalf* outer;
  };

  bool step_awaited_by_coroutine(task_record& awaited) noexcept;
  bool step_awaited_by_coroutine(group_state& awaited) noexcept;
  void stop_listening() noexcept;

  pool_core& pool_;
  helper self_;
  const bool blocks_;
  const on_behalf* behalf_ = nullptr;
  backoff patience_;
  bool listening_ = false, polls_ = false, leaves_queued_ = false;
  // Since the last pause.
  bool met_coroutine_ = false, met_wall_time_ = false, looks_again_ = false;
  time_point first_due_ = never;
};

/// For task_owner::run_awaited(), where the task has a turn or is a coroutine.
bool run_awaited_in_turn(pool_core& pool, task_record& record, bool may_block);

}  // namespace millrace::detail
