#pragma once

#include "time/alarm_id.hpp"

#include <millrace/detail/core_api.hpp>
#include <millrace/detail/recycler.hpp>
#include <millrace/periodic.hpp>
#include <millrace/task.hpp>
#include <millrace/task_options.hpp>

#include <chrono>
#include <cstdint>
#include <exception>
#include <memory>

namespace millrace::detail {

/// The timetable of a periodic task.
struct series_plan {
  std::chrono::nanoseconds period{};
  cadence kind = cadence::fixed_rate;
  missed_runs missed = missed_runs::catch_up;
  bool continue_after_error = false;
  std::uint64_t ticket = 0;

  // Written by whoever schedules or runs the series, and read through its handle.
  atomic<std::uint64_t> runs{0};
  atomic<time_point::rep> next_due{0};

  [[nodiscard]] time_point next() const noexcept { return time_point(time_point::duration(next_due.load())); }
  void set_next(time_point due) noexcept { next_due.store(due.time_since_epoch().count()); }
};

/// What only some tasks need, kept apart so that the common record stays small.
struct record_extras : recycled {
  task_options options;

  // By the pool's clock.
  time_point queued{};
  time_point expires = never;
  time_point times_out = never;
  alarm_id expiry_alarm, timeout_alarm;

  std::unique_ptr<series_plan> series;

  /// What `decorate` made of the body. It refers back to the record until the task ends.
  task decorated;
  atomic<bool> body_may_run{false};  // Until the decoration calls it or returns.
  std::exception_ptr body_error;

  /// A coroutine task ends when both its launch and its coroutine have, on whichever thread is last.
  atomic<int> unfinished_parts{0};
  std::exception_ptr launch_error, coroutine_error;
  std::shared_ptr<pool_core> host;
  time_point started{};
  bool launched = false;
};

}  // namespace millrace::detail
