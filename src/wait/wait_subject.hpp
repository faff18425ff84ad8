#pragma once

#include "base/parker.hpp"

#include <cstdint>
#include <exception>
#include <functional>
#include <string>
#include <vector>

namespace millrace::detail {

class pool_core;

enum class wait_kind : std::uint8_t {
  every_result,  ///< A task's timeout counts as a result, here and for `any_result`.
  any_result,
  join,     ///< Until every task has really ended.
  room,     ///< Until the task is admitted.
  handler,  ///< Until a pool has run a handler.
  sleep     ///< For the pool's clock, or for the baton.
};

/// What one thread waits for, in one call of the library.
class wait_subject {
 public:
  explicit wait_subject(wait_kind what) noexcept : kind(what) {}
  wait_subject(const wait_subject&) = delete;
  wait_subject& operator=(const wait_subject&) = delete;

  // Any thread may call these while the wait is blocked.
  /// Whether the wait is over, or has a task to try. Whoever makes this true unparks `wakeup`. Only the
  /// waiting thread may make it false again, since a review skips a wait for which it is true.
  [[nodiscard]] virtual bool can_go_on() const noexcept = 0;
  [[nodiscard]] virtual bool is_over() const noexcept { return can_go_on(); }
  /// Appends the tasks that are still awaited, up to `most`.
  virtual void list_tasks(std::vector<record_ptr>& /*tasks*/, std::size_t /*most*/) {}
  /// Null unless `kind` is `handler`.
  [[nodiscard]] virtual pool_core* handlers_pool() const noexcept { return nullptr; }

  // For the waiting thread.

  /// Returns an awaited task that may have become able to run, or null.
  virtual record_ptr take_moved_task() noexcept { return {}; }
  /// Ends a task that can never start. Returns false if it has started after all.
  virtual bool give_up_on(task_record& unstarted, const std::exception_ptr& /*why*/) noexcept {
    return unstarted.drop(drop_reason::cancelled);
  }

  wait_kind kind;
  parker wakeup;
  /// In real time. A wait with a deadline runs nothing, needs nothing and is never a deadlock.
  time_point deadline = never;
  bool may_throw = true;
  bool spins = false;  ///< Spin for a moment before blocking.
  /// Set by a destructor, to name the object in the warning that a long wait logs.
  std::function<std::string()> describe_destroyed;

 protected:
  ~wait_subject() = default;
};

}  // namespace millrace::detail
