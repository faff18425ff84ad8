#pragma once

#include <millrace/detail/batch_wait.hpp>
#include <millrace/detail/braced_options.hpp>
#include <millrace/detail/core_api.hpp>
#include <millrace/detail/task_access.hpp>
#include <millrace/future.hpp>

#include <concepts>
#include <iterator>
#include <memory>
#include <source_location>
#include <span>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

namespace millrace::detail {

// <iterator> and <span> have all that is needed of <ranges>, which is slow to compile.
template <class Range>
using iterator_of = decltype(std::ranges::begin(std::declval<Range&>()));

/// An element of `Range`: moved out of a container given as an rvalue, otherwise as the range yields it.
template <class Range>
using element_t = std::conditional_t<
    std::is_lvalue_reference_v<Range> || std::ranges::enable_view<std::remove_cvref_t<Range>>,
    std::iter_reference_t<iterator_of<Range>>, std::iter_rvalue_reference_t<iterator_of<Range>>>;

template <class Range>
concept task_range = std::input_iterator<iterator_of<Range>> && task_function<element_t<Range>>;

template <class Range>
using range_result_t = task_result_t<element_t<Range>>;

/// The ways to submit a task that need no Asio, for any `Base` with a `core()`. All are thread-safe. An empty
/// function, or a key or tenant above `key_length_limit`, throws `std::invalid_argument`. What `decorate` or
/// a custom queue throws goes to the submitter.
template <class Base>
class submission : public Base {
  using location = std::source_location;

 public:
  using Base::Base;

  /// Runs `function` on a worker. If it cannot be admitted, the rejection policy decides. The default throws
  /// `rejected_execution` with `errc::saturated`, `errc::shut_down` or `errc::no_thread`.
  template <task_function F>
  void execute(F&& function, location origin = location::current()) const {
    submit_task(this->core(), make_task(std::forward<F>(function), origin), submit_mode::blocking);
  }
  template <std::convertible_to<task_options> Options, task_function F>
  void execute(Options&& options, F&& function, location origin = location::current()) const {
    execute(with_options(make_task(std::forward<F>(function), origin),
                         task_options(std::forward<Options>(options))));
  }
  template <task_function F>
  void execute(braced_task_options options, F&& function, location origin = location::current()) const {
    if constexpr (erased_task<F>) {
      execute(options.own(), std::forward<F>(function), origin);
    } else {
      submit_task(this->core(), make_task_with_options<void>(options, std::forward<F>(function), origin),
                  submit_mode::blocking);
    }
  }

  /// Admits `function` or returns why not, with no policy and no blocking: `errc::saturated`,
  /// `errc::shut_down`, `errc::no_thread` or, in a group that is cancelled, `operation_aborted` or
  /// `timed_out`. After a refusal `function` has not been moved from, unless the pool decorates its tasks.
  template <task_function F>
  error_code try_execute(F&& function, location origin = location::current()) const {
    using stored_type = std::decay_t<F>;
    if constexpr (erased_task<F>) {
      return try_submit_task(this->core(), function);
    } else if constexpr (std::is_trivially_copyable_v<stored_type> && !coroutine_function<F>) {
      task copy(std::forward<F>(function), origin);
      return try_submit_task(this->core(), copy);
    } else {
      return try_making<F>([&] { return make_task(std::forward<F>(function), origin); }, nullptr);
    }
  }
  template <std::convertible_to<task_options> Options, task_function F>
  error_code try_execute(Options&& options, F&& function, location origin = location::current()) const {
    task_options owned = std::forward<Options>(options);
    check_options(owned);
    if constexpr (erased_task<F>) {
      function = with_options(make_task(std::forward<F>(function), origin), std::move(owned));
      return try_submit_task(this->core(), function);
    } else {
      return try_making<F>(
          [&] { return with_options(make_task(std::forward<F>(function), origin), std::move(owned)); },
          &owned);
    }
  }
  template <task_function F>
  error_code try_execute(braced_task_options options, F&& function,
                         location origin = location::current()) const {
    return try_execute(options.own(), std::forward<F>(function), origin);
  }

  /// As `execute()`, with a future for the outcome.
  template <task_function F>
  future<task_result_t<F>> submit(F&& function, location origin = location::current()) const {
    using result = task_result_t<F>;
    return submit_recorded<result>(make_recorded_task<result>(std::forward<F>(function), origin));
  }
  template <std::convertible_to<task_options> Options, task_function F>
  future<task_result_t<F>> submit(Options&& options, F&& function,
                                  location origin = location::current()) const {
    using result = task_result_t<F>;
    return submit_recorded<result>(with_options(make_recorded_task<result>(std::forward<F>(function), origin),
                                                task_options(std::forward<Options>(options))));
  }
  template <task_function F>
  future<task_result_t<F>> submit(braced_task_options options, F&& function,
                                  location origin = location::current()) const {
    using result = task_result_t<F>;
    return submit_recorded<result>(
        make_task_with_options<result>(options, std::forward<F>(function), origin));
  }

  /// Submits every function, waits for all, and returns their futures in order. A rejection that throws
  /// cancels the rest, and is thrown once those already running have returned. A wait that could never end
  /// throws a `system_error` with `errc::would_deadlock`.
  template <task_range Range>
  std::vector<future<range_result_t<Range>>> invoke_all(Range&& functions,
                                                        location origin = location::current()) const {
    return invoke_all(std::forward<Range>(functions), std::chrono::nanoseconds::max(), origin);
  }

  /// After `timeout` of real time it cancels the unfinished tasks, and waits for the running ones to return.
  template <task_range Range>
  std::vector<future<range_result_t<Range>>> invoke_all(Range&& functions, any_duration timeout,
                                                        location origin = location::current()) const {
    const time_point deadline = real_deadline(timeout, "timeout");
    std::vector<future<range_result_t<Range>>> futures;
    batch_wait all(this->core(), batch_goal::all, deadline);
    submit_each(std::forward<Range>(functions), futures, all, deadline, origin);
    all.wait_for_all();
    return futures;
  }

  /// Submits the functions, and returns the value of the first to succeed. The rest are cancelled, and have
  /// ended by then. If all fail, throws the error of the last. An empty range throws `std::invalid_argument`,
  /// and a rejection or a deadlock throws as in `invoke_all()`.
  template <task_range Range>
  range_result_t<Range> invoke_any(Range&& functions, location origin = location::current()) const {
    return invoke_any(std::forward<Range>(functions), std::chrono::nanoseconds::max(), origin);
  }

  /// Throws a `system_error` with `asio::error::timed_out` if none has succeeded after `timeout` of real
  /// time.
  template <task_range Range>
  range_result_t<Range> invoke_any(Range&& functions, any_duration timeout,
                                   location origin = location::current()) const {
    const time_point deadline = real_deadline(timeout, "timeout");
    std::vector<future<range_result_t<Range>>> futures;
    batch_wait all(this->core(), batch_goal::any, deadline);
    submit_each(std::forward<Range>(functions), futures, all, deadline, origin);
    if (futures.empty()) throw std::invalid_argument("millrace: invoke_any needs at least one function");
    return futures[all.wait_for_any()].get();
  }

 private:
  template <class Range, class T>
  void submit_each(Range&& functions, std::vector<future<T>>& futures, batch_wait& all, time_point deadline,
                   location origin) const {
    for (auto&& function : functions) {
      if (all.has_winner()) return;
      task work = make_recorded_task<T>(static_cast<element_t<Range>>(function), origin);
      all.add(*task_access::record(work));
      futures.push_back(submit_recorded<T>(std::move(work), deadline));
    }
  }

  template <class T>
  [[nodiscard]] future<T> submit_recorded(task work, time_point cancel_at = never) const {
    future<T> result = make_future<T>(work);
    submit_task(this->core(), std::move(work), submit_mode::blocking, cancel_at);
    return result;
  }

  template <class F, class Make>
  [[nodiscard]] error_code try_making(Make make, task_options* options) const {
    return try_submit_task(this->core(),
                           task_maker{[](void* context) { return (*static_cast<Make*>(context))(); },
                                      std::addressof(make), coroutine_function<F>, options});
  }
};

}  // namespace millrace::detail
