#pragma once

#include "time/scheduled_set.hpp"
#include "time/setback_watch.hpp"
#include "time/wall_thread.hpp"

#include <chrono>
#include <optional>

namespace millrace::detail {

/// A pool's delayed and periodic tasks. A task that waits for a wall time joins the others when it falls due,
/// so workers deal with only one clock.
///
/// Guarded by the pool's lock, unless a function says otherwise.
class scheduled_tasks final : scheduler_hook, delayed_tasks {
 public:
  scheduled_tasks(pool_core& pool, schedule_options limits) noexcept : pool_(pool), limits_(limits) {}

  [[nodiscard]] const scheduled_set& waiting() const noexcept { return tasks_; }

  /// On `queue` this has taken `work`, unless the task had ended. `wall_due`, if set, overrides `due`.
  admission_result schedule(scheduler& state, task& work, time_point due, std::optional<wall_time> wall_due,
                            bool may_wait, bool tried_spawn);
  /// Puts a periodic task back after a run. Returns false if the task must end instead.
  bool reschedule(scheduler& state, task_record& periodic) noexcept;
  void set_period(scheduler& state, task_record& periodic, std::chrono::nanoseconds period) noexcept;
  void forget_periodic(const task_record& periodic) noexcept { tasks_.forget_periodic(periodic); }

  /// When `record` is due by the pool's clock. Empty if it is not here, or its wall time has not come.
  [[nodiscard]] std::optional<time_point> due_time_of(const task_record& record) const noexcept;
  /// Claims and removes a record. It must have a due_time_of(), and the caller must hold a reference.
  bool claim(task_record& record) noexcept;

  /// Gives the workers some of the tasks whose wall time has come or must be planned again. Returns true if
  /// there are more.
  bool check_wall_clock(scheduler& state) noexcept;
  void clock_jumped(scheduler& state) noexcept;

  // These need no lock.
  /// Throws `std::system_error`.
  void start_wall_thread();
  void close_wall_thread() noexcept { wall_thread_.close(); }

 private:
  /// Both clocks, at about the same moment.
  struct clock_readings {
    time_point pool{};
    wall_time wall{};
  };

  void closing(scheduler& state) noexcept override;
  [[nodiscard]] pending_work pending(const scheduler& state) const noexcept override;

  [[nodiscard]] bool empty() const noexcept override { return tasks_.empty(); }
  [[nodiscard]] time_point next_due() const noexcept override { return tasks_.queue().next_due(); }
  job pop_first() noexcept override;
  bool remove(scheduler& state, task_record& record) noexcept override;

  [[nodiscard]] bool allows_periodic(const scheduler& state) const noexcept;
  [[nodiscard]] bool has_wall_task_due_by(wall_time time) const noexcept;
  bool move_due_wall_tasks(scheduler& state) noexcept;
  void push_on_wall_clock(scheduler& state, task_record& record, wall_time due) noexcept;
  void wall_task_fell_due(scheduler& state, task_record& record) noexcept;

  pool_core& pool_;
  const schedule_options limits_;
  scheduled_set tasks_;
  /// The last two readings of the clocks. No new one is taken until every task due by the latest has been
  /// moved, since the time between readings would reorder those tasks.
  clock_readings previous_, latest_;
  wall_thread wall_thread_;
  setback_watch setbacks_{pool_, tasks_, wall_thread_.sleeper()};
};

}  // namespace millrace::detail
