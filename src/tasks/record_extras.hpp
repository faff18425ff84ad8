#pragma once

#include "tasks/series_plan.hpp"
#include "tasks/task_frame.hpp"
#include "tasks/task_turn.hpp"
#include "time/deadline_set.hpp"

#include <millrace/detail/core_api.hpp>
#include <millrace/detail/local_values.hpp>
#include <millrace/detail/recycler.hpp>
#include <millrace/detail/strand_api.hpp>
#include <millrace/detail/task_access.hpp>
#include <millrace/periodic.hpp>
#include <millrace/task.hpp>
#include <millrace/task_options.hpp>

#include <chrono>
#include <concepts>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>

namespace millrace::detail {

class group_state;

/// A task's place in its group, from its submission until it has really ended.
struct membership {
  std::shared_ptr<group_state> group;        ///< Set once, before `is_member`.
  list_link<task_record> link, among_moved;  ///< Guarded by the group's lock.
  /// A task that was handed back has left, and goes on as any other. Its release publishes `group`.
  atomic<bool> is_member{false};
};

/// What `decorate` made of a task's body.
struct decoration : recycled {
  task wrapper;                      ///< It refers back to the record until the task ends.
  atomic<bool> body_may_run{false};  ///< Until the wrapper calls the body or returns.
  std::exception_ptr body_error;
};

/// A coroutine task ends when both its launch and its coroutine have, on whichever thread is last.
class coroutine_run : public recycled {
 public:
  /// Null unless it has started and not ended. Thread-safe, as is the next.
  [[nodiscard]] strand_ptr strand() const noexcept {
    const std::lock_guard lock(guard_);
    return strand_;
  }

  strand_ptr exchange_strand(strand_ptr next) noexcept {
    const std::lock_guard lock(guard_);
    return std::exchange(strand_, std::move(next));
  }

  atomic<int> unfinished_parts{0};
  bool launched = false;
  std::exception_ptr launch_error, error;
  std::shared_ptr<task_owner> host;
  time_point started{};

 private:
  mutable spin_lock guard_;
  strand_ptr strand_;
};

/// What only some tasks need, kept apart so that the common record stays small.
struct record_extras : recycled {
  explicit record_extras(bool is_coroutine) : coroutine(is_coroutine ? new coroutine_run : nullptr) {}
  record_extras(bool is_coroutine, task_options&& given)
      : coroutine(is_coroutine ? new coroutine_run : nullptr), options(std::move(given)) {}

  std::unique_ptr<task_turn> turn;  ///< If a key, group or tenant may hold it back.
  const std::unique_ptr<coroutine_run> coroutine;
  std::unique_ptr<decoration> decorated;
  std::unique_ptr<series_plan> series;
  local_values locals;  ///< Its submitter's, until the task ends.
  membership member;

  time_point queued{};  ///< By the pool's clock.
  /// `expiry` is set only if it comes before `timeout`.
  task_deadline expiry, timeout;

  std::stop_token linked_stop;  ///< The latest `options.stop` that has been told of the task.
  task_options options;
};

inline coroutine_run& run_of(const task_record& coroutine) noexcept {
  return *coroutine.extras_if_any()->coroutine;
}

inline task_turn* turn_of(const task_record* record) noexcept {
  const record_extras* extras = record != nullptr ? record->extras_if_any() : nullptr;
  return extras != nullptr ? extras->turn.get() : nullptr;
}

/// A frame that runs nothing belongs to a task that has ended, and whose turn is over.
inline task_turn* running_turn(const task_frame& frame) noexcept {
  return frame.runs_body ? turn_of(frame.record) : nullptr;
}

/// The task of a record that has extras, for a container that keeps only records. Takes over one reference.
inline task task_of(task_record& record) noexcept {
  task work = task_access::adopt(record, record.origin);
  task_access::set_stamp(work, record.extras_if_any()->queued);
  return work;
}

/// Shows such a record to `visit`, and leaves it as it is.
void show_as_task(task_record& record, const std::invocable<const task&> auto& visit) {
  struct borrowed_task {
    ~borrowed_task() { task_access::disown(work); }
    task work;
  };
  const borrowed_task shown{task_of(record)};
  visit(shown.work);
}

inline series_plan& plan_of(const task_record& series) noexcept { return *series.extras_if_any()->series; }

}  // namespace millrace::detail
