#pragma once

#include "core/pool/pool_core.hpp"
#include "time/clock_correction.hpp"
#include "time/run_history.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace millrace::detail {

/// The timetable of a periodic task. Its functions are thread-safe.
class periodic_plan : public task_hook_of<periodic_plan> {
 public:
  /// A task that follows a trigger has no `period`.
  periodic_plan(cadence how, std::chrono::nanoseconds period, const periodic_options& options,
                pool_core& owner) noexcept
      : timing(how),
        continue_after_error(options.continue_after_error),
        pool(owner.weak_from_this()),
        history(owner.clock().wall_now()),
        missed_(options.missed),
        period_(period) {}

  [[nodiscard]] std::chrono::nanoseconds period() const noexcept {
    const std::lock_guard lock(guard_);
    return period_;
  }

  /// By the pool's clock. Always `never` for a task that follows a trigger.
  [[nodiscard]] time_point next_due() const noexcept {
    return time_point(time_point::duration(next_.load()));
  }
  void set_next(time_point due) noexcept { next_.store(due.time_since_epoch().count()); }

  /// Empty unless the task follows a trigger and is between runs.
  [[nodiscard]] std::optional<wall_time> next_wall_time() const noexcept {
    if (timing != cadence::by_trigger) return std::nullopt;
    const std::lock_guard lock(guard_);
    return next_wall_time_;
  }
  std::optional<wall_time> exchange_next_wall_time(std::optional<wall_time> due) noexcept {
    const std::lock_guard lock(guard_);
    return std::exchange(next_wall_time_, due);
  }

  /// Plans the next run. Call as a fixed-rate run starts.
  void count_from_due(time_point due, time_point now) noexcept {
    const std::lock_guard lock(guard_);
    if (missed_ == missed_runs::coalesce) due += (now - due) / period_ * period_;
    last_run_ = due;
    // A run that was due before the period changed must not turn the time in between into missed runs.
    set_next(std::max(after(due, period_), period_changed_));
  }
  /// Plans the next run. Call as a fixed-delay run ends, and with `never` as one starts.
  void count_from(time_point end) noexcept {
    const std::lock_guard lock(guard_);
    last_run_ = end;
    set_next(after(end, period_));
  }

  /// Returns true if the next run has moved. It moves no earlier than `now`, so that a shorter period does
  /// not create missed runs in the past.
  bool change_period(std::chrono::nanoseconds period, time_point now) noexcept {
    const std::lock_guard lock(guard_);
    if (std::exchange(period_, period) == period) return false;
    period_changed_ = now;
    if (last_run_ == never) return false;
    set_next(std::max(after(last_run_, period), now));
    return true;
  }

  /// The next run is at the trigger's first time after `wall`. `now` is by the pool's clock.
  void cover_until(wall_time wall, time_point now) noexcept {
    covered_until = wall;
    lead = lead_of(wall, now);
  }

  const cadence timing;
  const bool continue_after_error;
  const std::weak_ptr<pool_core> pool;
  std::uint64_t ticket = 0;  ///< Guarded by the pool's lock, as is the next.
  list_hook among_failing;
  atomic<std::uint64_t> runs{0};
  run_history history;

  // Used only by the thread that holds the task or, while it waits, under the pool's lock.
  trigger next_time;
  wall_time covered_until{};   ///< The last run covers every trigger time up to this one.
  wall_lead lead{};            ///< Of `covered_until`.
  bool is_misplanned = false;  ///< It is due only so that a worker asks its trigger again.

 private:
  const missed_runs missed_;
  atomic<time_point::rep> next_{never.time_since_epoch().count()};

  mutable spin_lock guard_;  // Guards all below.
  std::chrono::nanoseconds period_;
  time_point period_changed_ = time_point::min();
  time_point last_run_ = never;
  std::optional<wall_time> next_wall_time_;
};

/// For a record that `is_repeating`.
inline periodic_plan& plan_of(const task_record& periodic) noexcept {
  return known_hook<periodic_plan>(periodic);
}

}  // namespace millrace::detail
