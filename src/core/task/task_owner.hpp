#pragma once

#include "base/pool_clock.hpp"
#include "base/process_guard.hpp"
#include "base/task_identity.hpp"

#include <exception>
#include <memory>
#include <stop_token>

namespace millrace::detail {

class pool_reports;

/// All that a task knows of the pool that holds or runs it. Only `pool_core` implements it.
class task_owner {
 public:
  /// Keeps the pool alive. Returns null once the pool is gone.
  virtual std::shared_ptr<task_owner> pin() noexcept = 0;
  /// Which process the pool's threads are in.
  [[nodiscard]] virtual process_guard& process() const noexcept = 0;
  [[nodiscard]] virtual const pool_clock& clock() const noexcept = 0;
  /// The pool's name and sizes, for errors.
  [[nodiscard]] virtual pool_description describe() const noexcept = 0;
  /// Signalled by stop().
  [[nodiscard]] virtual std::stop_token stop_token() const noexcept = 0;
  [[nodiscard]] virtual bool terminates_on_throw() const noexcept = 0;

  /// Takes a record that has just ended out of its container, if it is still there.
  virtual void remove_ended(task_record& record, task_location location) noexcept = 0;
  virtual void count_timeout() noexcept = 0;
  [[nodiscard]] virtual const pool_reports& reports() const noexcept = 0;
  /// Reports an exception that has nowhere else to go.
  void report(const std::exception_ptr& error, const task_identity& source = {}) const noexcept;

 protected:
  ~task_owner() = default;
};

}  // namespace millrace::detail
