#pragma once

#include "base/parker.hpp"
#include "core/timers/timer.hpp"
#include "time/clock_correction.hpp"
#include "time/scheduled_set.hpp"

#include <cstdint>
#include <optional>

namespace millrace::detail {

class pool_core;
class scheduler;

/// Finds the periodic tasks whose next wall time was planned before the clock was corrected. Guarded by the
/// pool's lock.
class setback_watch final : timer {
 public:
  /// It wakes `wall_thread` to have check() called.
  setback_watch(pool_core& pool, scheduled_set& tasks, parker& wall_thread) noexcept
      : timer(timer_clock::real), pool_(pool), tasks_(tasks), wall_thread_(wall_thread) {}

  /// A periodic task has begun to wait for a wall time.
  void add(const task_record& periodic) noexcept;
  /// Gives some of the misplanned tasks to the workers. Returns true if there may be more.
  bool check(scheduler& state) noexcept;
  [[nodiscard]] bool is_searching() const noexcept { return searched_up_to_.has_value(); }

 private:
  void expire(task_owner& /*pool*/) noexcept override { wall_thread_.unpark(); }

  pool_core& pool_;
  scheduled_set& tasks_;
  parker& wall_thread_;
  std::optional<wall_lead> highest_lead_;  // No waiting task's is higher, of those that have been searched.
  std::optional<std::uint64_t> searched_up_to_;  // A ticket.
};

}  // namespace millrace::detail
