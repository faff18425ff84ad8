#pragma once

// How `wait_quiescent()` and `stop()` tell a worker that waits inside the library from one that is busy.

#include "sync/parker.hpp"
#include "tasks/task_frame.hpp"
#include "tasks/task_owner.hpp"
#include "time/pool_clock.hpp"

#include <millrace/detail/spin_lock.hpp>

#include <cstdint>
#include <mutex>
#include <optional>

namespace millrace::detail {

/// The tasks that a thread waits for, with no time limit. Other threads ask while it rests.
class awaited_tasks {
 public:
  /// Whether the wait goes on until a task that has started in `pool` ends.
  [[nodiscard]] virtual bool pend_in(const task_owner& pool) const noexcept = 0;
  [[nodiscard]] virtual bool include(const task_record& record) const noexcept = 0;

 protected:
  ~awaited_tasks() = default;
};

/// What ends a rest, besides being unparked.
struct rest_terms {
  time_point deadline = never;   ///< By the pool's clock.
  bool takes_handlers = false;   ///< It wakes often, and runs any that wait.
  bool takes_due_tasks = false;  ///< The same, for a scheduled task that it waits for.
  const awaited_tasks* tasks = nullptr;
};

/// Whether one worker's task is at rest: parked until the clock moves, or until other work ends.
class rest_status {
 public:
  struct rest {
    std::uint64_t number;
    rest_terms terms;
  };

  /// As `parker::park_until()`. If the calling thread is a worker, it is at rest meanwhile.
  static bool park(parker& sleeper, time_point real_deadline, rest_terms terms) noexcept {
    rest_status* own = per_thread<rest_status*>();
    task_owner* pool = this_task_context().pool;
    if (pool == nullptr) pool = task_frame::enclosing_pool();  // The caller of `run()` has only a frame.
    if (own == nullptr || pool == nullptr) return sleeper.park_until(real_deadline);
    // Shown first, so that the last of two workers, or of a worker and stop(), sees the other. Shown again
    // after an observer has run, since that may have rested too.
    do {
      own->show(&sleeper, terms);
    } while (pool->abandon_coroutines_if_stuck());
    const bool unparked = sleeper.park_until(real_deadline);
    own->show(nullptr, {});
    return unparked;
  }

  /// For a worker that waits for all the others to leave.
  void wait_for_other_workers() noexcept {
    const std::lock_guard lock(guard_);
    waits_for_workers_ = true;
  }

  /// The rest in progress, unless it has been told to end or is due to by `now`.
  [[nodiscard]] std::optional<rest> current(time_point now) const noexcept {
    const std::lock_guard lock(guard_);
    if (sleeper_ == nullptr || !sleeper_->parked() || terms_.deadline <= now) return std::nullopt;
    return rest{changes_, terms_};
  }

  [[nodiscard]] bool waits_inside(const task_owner& pool) const noexcept {
    const std::lock_guard lock(guard_);
    return waits_for_workers_ || (terms_.tasks != nullptr && terms_.tasks->pend_in(pool));
  }

  [[nodiscard]] bool waits_for(const task_record& record) const noexcept {
    const std::lock_guard lock(guard_);
    return terms_.tasks != nullptr && terms_.tasks->include(record);
  }

 private:
  void show(const parker* sleeper, rest_terms terms) noexcept {
    const std::lock_guard lock(guard_);
    sleeper_ = sleeper;
    terms_ = terms;
    ++changes_;
  }

  mutable spin_lock guard_;  // Guards all below.
  const parker* sleeper_ = nullptr;
  rest_terms terms_;
  std::uint64_t changes_ = 0;
  bool waits_for_workers_ = false;
};

inline bool rest_until(parker& sleeper, const pool_clock& clock, time_point deadline) noexcept {
  return rest_status::park(sleeper, clock.real_time_of(deadline), {.deadline = deadline});
}

/// For a thread that waits for other tasks. With a deadline it will go on by itself, and so is not at rest.
inline bool park_for_tasks(parker& sleeper, const awaited_tasks& tasks, time_point real_deadline) noexcept {
  return real_deadline == never ? rest_status::park(sleeper, never, {.tasks = &tasks})
                                : sleeper.park_until(real_deadline);
}

}  // namespace millrace::detail
