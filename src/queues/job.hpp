#pragma once

#include <millrace/duration.hpp>
#include <millrace/task.hpp>

#include <cstdint>

namespace millrace::detail {

enum class job_kind : std::uint8_t { task, due_task, handler, io_operation };

enum class io_mode : std::uint8_t {
  none,
  parallel,
  ordered  ///< Operations run one at a time, so that their completions keep their order.
};

/// What a worker runs next.
struct job {
  task work;
  job_kind kind = job_kind::task;
  time_point due{};      ///< Of a `due_task`.
  bool ordered = false;  ///< Of an `io_operation`: see work_queues::try_pop_ordered_operation().
};

/// Whose turn it is on one worker: that of tasks, or that of handlers and I/O operations.
class turns {
 public:
  /// One short of the promised eight, to leave room for a due task.
  static constexpr unsigned whole_turn = 7;

  [[nodiscard]] bool tasks_first() const noexcept { return in_task_turn_ == (spent_ < whole_turn); }

  void note(job_kind kind) noexcept {
    const bool is_task = kind == job_kind::task || kind == job_kind::due_task;
    if (is_task != in_task_turn_) spent_ = 0;
    in_task_turn_ = is_task;
    // An operation is no job to the user, and counts only so that operations alone cannot starve tasks.
    if (kind == job_kind::io_operation) operations_ = (operations_ + 1) % operations_for_a_job;
    if (spent_ < whole_turn && (kind != job_kind::io_operation || operations_ == 0)) ++spent_;
  }

  void end_task_turn() noexcept {
    if (in_task_turn_) spent_ = whole_turn;
  }

  /// Counts up, for rotating among the queues of handlers and operations.
  unsigned next_round() noexcept { return round_++; }

 private:
  static constexpr unsigned operations_for_a_job = 16;

  bool in_task_turn_ = true;
  unsigned spent_ = 0;
  unsigned operations_ = 0;
  unsigned round_ = 0;
};

}  // namespace millrace::detail
