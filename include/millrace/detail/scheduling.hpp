#pragma once

#include <millrace/detail/core_api.hpp>
#include <millrace/detail/task_access.hpp>
#include <millrace/future.hpp>
#include <millrace/options.hpp>
#include <millrace/periodic.hpp>

#include <chrono>
#include <source_location>
#include <utility>

namespace millrace::detail {

/// A parameter that takes a delay or a `steady_clock` time point, of any unit.
class any_due_time {
 public:
  template <class Rep, class Period>
  any_due_time(std::chrono::duration<Rep, Period> delay)
      : due_{any_duration(delay).checked("delay"), false} {}

  template <class Duration>
  any_due_time(std::chrono::time_point<std::chrono::steady_clock, Duration> when)
      : due_{any_duration(when.time_since_epoch()).checked("time"), true} {}

  [[nodiscard]] due_time get() const noexcept { return due_; }

 private:
  due_time due_;
};

/// The ways to schedule a task that need no Asio, for any `Base` with a `core()`. All are thread-safe. Past
/// `max_scheduled`, or after shutdown, they throw `rejected_execution` whatever the policy.
template <class Base>
class scheduling : public Base {
  using location = std::source_location;

 public:
  explicit scheduling(pool_options options = {}, schedule_options limits = {})
      : Base(std::move(options), limits) {}

  /// Runs `function` no earlier than `due`. Ties run in submission order.
  template <task_function F>
  future<task_result_t<F>> schedule(any_due_time due, F&& function, location origin = location::current()) {
    task work = make_recorded_task<task_result_t<F>>(std::forward<F>(function), origin);
    auto result = make_future<task_result_t<F>>(work);
    schedule_task(this->core(), std::move(work), due.get(), submit_mode::blocking);
    return result;
  }

  /// Runs `function` at `first`, `first + period`, and so on, without drift. Runs never overlap. A `period`
  /// that is not positive throws `std::invalid_argument`.
  template <task_function F>
  periodic schedule_at_fixed_rate(any_duration first, any_duration period, F&& function,
                                  periodic_options options = {}, location origin = location::current()) {
    return schedule_series(this->core(), make_series(std::forward<F>(function), origin), first, period,
                           cadence::fixed_rate, std::move(options));
  }

  /// Runs `function` at `first`, then `delay` after each run has ended.
  template <task_function F>
  periodic schedule_with_fixed_delay(any_duration first, any_duration delay, F&& function,
                                     periodic_options options = {}, location origin = location::current()) {
    return schedule_series(this->core(), make_series(std::forward<F>(function), origin), first, delay,
                           cadence::fixed_delay, std::move(options));
  }

 private:
  template <class F>
  static task make_series(F&& function, location origin) {
    static_assert(!erased_task<F>, "a millrace::task runs once, so it cannot be periodic");
    return make_recorded_task<void>(std::forward<F>(function), origin);
  }
};

}  // namespace millrace::detail
