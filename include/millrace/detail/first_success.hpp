#pragma once

#include <millrace/detail/task_record.hpp>
#include <millrace/duration.hpp>

#include <cstddef>
#include <memory>

namespace millrace::detail {

/// The wait of `invoke_any`. Its thread may be running one of the tasks when another succeeds, so the success
/// itself asks that one to stop.
class first_success {
 public:
  explicit first_success(time_point real_deadline);
  first_success(const first_success&) = delete;
  first_success& operator=(const first_success&) = delete;
  ~first_success();

  /// Just before the task is submitted, which may run it.
  void add(task_record& record);
  [[nodiscard]] bool found() const noexcept;

  /// The index of the first to succeed; if all fail, the last index. A worker runs them itself. Throws
  /// `timed_out` at the deadline.
  std::size_t wait();

 private:
  struct state;
  std::unique_ptr<state> state_;
};

}  // namespace millrace::detail
