#pragma once

#include <millrace/detail/braced_options.hpp>
#include <millrace/detail/core_api.hpp>
#include <millrace/detail/task_access.hpp>
#include <millrace/future.hpp>
#include <millrace/options.hpp>
#include <millrace/periodic.hpp>

#include <chrono>
#include <concepts>
#include <source_location>
#include <utility>

namespace millrace::detail {

/// A parameter that takes a delay, or a time point of `steady_clock` or `system_clock`, of any unit.
class any_due_time {
 public:
  template <class Rep, class Period>
  any_due_time(std::chrono::duration<Rep, Period> delay)
      : due_{any_duration(delay).checked("delay"), false} {}

  template <class Duration>
  any_due_time(std::chrono::time_point<std::chrono::steady_clock, Duration> when)
      : due_{any_duration(when.time_since_epoch()).checked("time"), true} {}

  template <class Duration>
  any_due_time(std::chrono::time_point<std::chrono::system_clock, Duration> when)
      : due_{any_duration(when.time_since_epoch()).checked("time"), true, true} {}

  [[nodiscard]] due_time get() const noexcept { return due_; }

 private:
  due_time due_;
};

/// The ways to schedule a task that need no Asio, for any `Base` with a `core()`. All are thread-safe. Past
/// `max_scheduled`, or after shutdown, they throw `rejected_execution` whatever the policy. The cause is
/// `errc::saturated`, `errc::shut_down` or, if a thread that is needed cannot start, `errc::no_thread`. An
/// empty function throws `std::invalid_argument`. Functions run on the workers.
template <class Base>
class scheduling : public Base {
  using location = std::source_location;

 public:
  explicit scheduling(pool_options options = {}, schedule_options limits = {})
      : Base(std::move(options), limits) {}

  /// Runs `function` no earlier than `due`: a delay, a `time_point` or a `wall_time`. Ties run in submission
  /// order.
  template <task_function F>
  future<task_result_t<F>> schedule(any_due_time due, F&& function, location origin = location::current()) {
    task delayed = make_recorded_task<task_result_t<F>>(std::forward<F>(function), origin);
    auto result = make_future<task_result_t<F>>(delayed);
    schedule_task(this->core(), std::move(delayed), due.get(), submit_mode::blocking);
    return result;
  }

  /// With options, `max_wait` and `timeout` count from `due`. A scheduled task bypasses the queue, so its
  /// priority is ignored, and a `key` or `tenant` throws `std::invalid_argument`.
  template <std::convertible_to<task_options> Options, task_function F>
  future<task_result_t<F>> schedule(Options&& options, any_due_time due, F&& function,
                                    location origin = location::current()) {
    task delayed = make_scheduled(std::forward<Options>(options), std::forward<F>(function), origin);
    auto result = make_future<task_result_t<F>>(delayed);
    schedule_task(this->core(), std::move(delayed), due.get(), submit_mode::blocking);
    return result;
  }
  template <task_function F>
  future<task_result_t<F>> schedule(braced_task_options options, any_due_time due, F&& function,
                                    location origin = location::current()) {
    return schedule(options.own(), due, std::forward<F>(function), origin);
  }

  /// Runs `function` at `first`, `first + period`, and so on, without drift. Runs never overlap. A `period`
  /// that is not positive throws `std::invalid_argument`.
  template <task_function F, std::convertible_to<periodic_options> Options>
  periodic schedule_at_fixed_rate(any_duration first, any_duration period, F&& function, Options&& options,
                                  location origin = location::current()) {
    return schedule_periodic(this->core(), make_periodic_task(std::forward<F>(function), origin), first,
                             period, cadence::fixed_rate, std::forward<Options>(options));
  }
  template <task_function F>
  periodic schedule_at_fixed_rate(any_duration first, any_duration period, F&& function,
                                  braced_periodic_options options = {},
                                  location origin = location::current()) {
    return schedule_at_fixed_rate(first, period, std::forward<F>(function), options.own(), origin);
  }

  /// Runs `function` at `first`, then `delay` after each run has ended. A `delay` that is not positive throws
  /// `std::invalid_argument`.
  template <task_function F, std::convertible_to<periodic_options> Options>
  periodic schedule_with_fixed_delay(any_duration first, any_duration delay, F&& function, Options&& options,
                                     location origin = location::current()) {
    return schedule_periodic(this->core(), make_periodic_task(std::forward<F>(function), origin), first,
                             delay, cadence::fixed_delay, std::forward<Options>(options));
  }
  template <task_function F>
  periodic schedule_with_fixed_delay(any_duration first, any_duration delay, F&& function,
                                     braced_periodic_options options = {},
                                     location origin = location::current()) {
    return schedule_with_fixed_delay(first, delay, std::forward<F>(function), options.own(), origin);
  }

  /// Runs `function` at each wall time that `next_time` gives. Runs never overlap, and several missed times
  /// make one run. The trigger is called here, where what it throws comes out, and then after each run. An
  /// empty trigger throws `std::invalid_argument`.
  template <task_function F, std::convertible_to<periodic_options> Options>
  periodic schedule_by(trigger next_time, F&& function, Options&& options,
                       location origin = location::current()) {
    return schedule_by_trigger(this->core(), make_periodic_task(std::forward<F>(function), origin),
                               std::move(next_time), std::forward<Options>(options));
  }
  template <task_function F>
  periodic schedule_by(trigger next_time, F&& function, braced_periodic_options options = {},
                       location origin = location::current()) {
    return schedule_by(std::move(next_time), std::forward<F>(function), options.own(), origin);
  }

 protected:
  template <std::destructible Services>
  scheduling(pool_options options, schedule_options limits, const Services& services)
      : Base(std::move(options), limits, services) {}

  template <class F>
  static task make_scheduled(task_options options, F&& function, location origin) {
    check_schedulable(options);
    return with_options(make_recorded_task<task_result_t<F>>(std::forward<F>(function), origin),
                        std::move(options));
  }

 private:
  template <class F>
  static task make_periodic_task(F&& function, location origin) {
    static_assert(!erased_task<F>, "a millrace::task runs once, so it cannot be periodic");
    return make_recorded_task<void>(std::forward<F>(function), origin);
  }
};

}  // namespace millrace::detail
