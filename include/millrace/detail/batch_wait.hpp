#pragma once

#include <millrace/detail/task_record.hpp>
#include <millrace/duration.hpp>

#include <cstddef>
#include <memory>

namespace millrace::detail {

class pool_core;

enum class batch_goal : bool { all, any };

/// The wait of `invoke_all` or `invoke_any`. No task outlives it, so they may refer to the caller's
/// variables.
class batch_wait {
 public:
  batch_wait(const pool_core& pool, batch_goal goal, time_point real_deadline);
  batch_wait(const batch_wait&) = delete;
  batch_wait& operator=(const batch_wait&) = delete;
  /// Cancels the tasks that are left, and waits for them. If `invoke_all` throws, reports what they threw.
  ~batch_wait();

  /// Just before the task is submitted, which may run it.
  void add(task_record& record);
  /// Whether the goal is `any`, and one has succeeded.
  [[nodiscard]] bool has_winner() const noexcept;

  /// Until all have ended, or the deadline.
  void wait_for_all();
  /// The index of the first to succeed; if all fail, the last index. Throws `timed_out` at the deadline.
  std::size_t wait_for_any();

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace millrace::detail
