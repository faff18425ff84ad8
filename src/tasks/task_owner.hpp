#pragma once

#include "time/pool_clock.hpp"

#include <millrace/detail/blocking_scope.hpp>
#include <millrace/detail/task_record.hpp>

#include <exception>
#include <memory>
#include <stop_token>

namespace millrace::detail {

/// All that a task knows of the pool that holds or runs it.
class task_owner {
 public:
  /// Null once the pool is gone.
  virtual std::shared_ptr<task_owner> pin() noexcept = 0;
  /// Whether this is a forked child, and the pool's threads are the parent's.
  [[nodiscard]] virtual bool left_in_parent() const noexcept = 0;

  /// Takes a record that has just ended out of its container, if it is still there.
  virtual void remove_ended(task_record& record, task_location location) noexcept = 0;
  virtual void add_coroutine(task_record& record) = 0;
  /// For a task that goes on without occupying a worker.
  virtual void end_tenants_turn(task_record& record) noexcept = 0;
  /// Publishes the outcome. `added` says whether add_coroutine() was called.
  virtual void end_coroutine(task_record& record, std::exception_ptr error, bool added,
                             bool on_worker) noexcept = 0;

  /// For this thread, one of the pool's workers. See `blocking_scope`. False if there is nothing to end.
  virtual bool begin_blocking(blocked_in where) noexcept = 0;
  virtual void end_blocking() noexcept = 0;

  virtual void count_timeout() noexcept = 0;

  /// For an exception that has nowhere else to go.
  virtual void report(const std::exception_ptr& error) const noexcept = 0;
  [[nodiscard]] virtual bool terminates_on_throw() const noexcept = 0;
  /// Signalled by stop().
  [[nodiscard]] virtual std::stop_token stop_token() const noexcept = 0;
  [[nodiscard]] virtual const pool_clock& clock() const noexcept = 0;

 protected:
  ~task_owner() = default;
};

}  // namespace millrace::detail
