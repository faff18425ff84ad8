#pragma once

#include <millrace/detail/core_api.hpp>
#include <millrace/detail/task_access.hpp>
#include <millrace/future.hpp>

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

/// The ways to submit a task that need no Asio, for any `Base` with a `core()`. All are thread-safe.
template <class Base>
class submission : public Base {
  using location = std::source_location;

 public:
  using Base::Base;

  /// Runs `function` on a worker. If it cannot be admitted, the rejection policy decides.
  template <task_function F>
  void execute(F&& function, location origin = location::current()) const {
    submit_task(this->core(), make_task(std::forward<F>(function), origin), submit_mode::blocking);
  }

  template <task_function F>
  void execute(task_options options, F&& function, location origin = location::current()) const {
    execute(with_options(make_task(std::forward<F>(function), origin), std::move(options)));
  }

  /// Admits `function` or says why not, with no policy and no blocking. After a refusal `function` has not
  /// been moved from, unless the pool decorates its tasks.
  template <task_function F>
  error_code try_execute(F&& function, location origin = location::current()) const {
    using stored_type = std::decay_t<F>;
    if constexpr (erased_task<F>) {
      return try_submit_task(this->core(), function);
    } else if constexpr (std::is_trivially_copyable_v<stored_type> && !coroutine_function<F>) {
      task copy(std::forward<F>(function), origin);
      return try_submit_task(this->core(), copy);
    } else {
      return try_making<F>([&] { return make_task(std::forward<F>(function), origin); }, false);
    }
  }

  template <task_function F>
  error_code try_execute(task_options options, F&& function, location origin = location::current()) const {
    if constexpr (erased_task<F>) {
      function = with_options(make_task(std::forward<F>(function), origin), std::move(options));
      return try_submit_task(this->core(), function);
    } else {
      const bool has_deadline = options.max_wait || options.timeout;
      return try_making<F>(
          [&] { return with_options(make_task(std::forward<F>(function), origin), std::move(options)); },
          has_deadline);
    }
  }

  /// As `execute()`, with a future for the outcome.
  template <task_function F>
  future<task_result_t<F>> submit(F&& function, location origin = location::current()) const {
    using result = task_result_t<F>;
    return submit_recorded<result>(make_recorded_task<result>(std::forward<F>(function), origin));
  }

  template <task_function F>
  future<task_result_t<F>> submit(task_options options, F&& function,
                                  location origin = location::current()) const {
    using result = task_result_t<F>;
    return submit_recorded<result>(
        with_options(make_recorded_task<result>(std::forward<F>(function), origin), std::move(options)));
  }

  /// Submits every function and waits for all. A rejection that throws cancels the rest, and is thrown once
  /// those already running have returned.
  template <task_range Range>
  std::vector<future<range_result_t<Range>>> invoke_all(Range&& functions,
                                                        location origin = location::current()) const {
    return invoke_all(std::forward<Range>(functions), std::chrono::nanoseconds::max(), origin);
  }

  /// At `timeout` it cancels the late ones, and waits for those that are running to return.
  template <task_range Range>
  std::vector<future<range_result_t<Range>>> invoke_all(Range&& functions, any_duration timeout,
                                                        location origin = location::current()) const {
    const time_point deadline = real_deadline(timeout, "timeout");
    batch<range_result_t<Range>> all;
    submit_each(std::forward<Range>(functions), all, deadline, origin);
    for (auto& result : all.futures) {
      if (deadline == never) result.wait();
      if (!future_access::record(result).wait_until(deadline)) break;
    }
    all.wind_up();
    return std::move(all.futures);
  }

  /// The value of a function that returns one. The rest are cancelled, and have ended when this returns. If
  /// all fail, throws the error of the last. An empty range throws `std::invalid_argument`.
  template <task_range Range>
  range_result_t<Range> invoke_any(Range&& functions, location origin = location::current()) const {
    return invoke_any(std::forward<Range>(functions), std::chrono::nanoseconds::max(), origin);
  }

  /// Throws `asio::error::timed_out` if none has succeeded by `timeout`.
  template <task_range Range>
  range_result_t<Range> invoke_any(Range&& functions, any_duration timeout,
                                   location origin = location::current()) const {
    const time_point deadline = real_deadline(timeout, "timeout");
    batch<range_result_t<Range>> all;
    submit_each(std::forward<Range>(functions), all, deadline, origin);
    if (all.futures.empty()) throw std::invalid_argument("millrace: invoke_any needs at least one function");
    std::vector<task_record*> records;
    records.reserve(all.futures.size());
    for (auto& result : all.futures) records.push_back(&future_access::record(result));
    return all.futures[wait_for_success(records, deadline)].get();
  }

 private:
  /// No task outlives its batch, so the functions may refer to the caller's variables.
  template <class T>
  struct batch {
    ~batch() { wind_up(); }
    void wind_up() noexcept {
      // Last first, so that a worker freed by one cancellation cannot start the next.
      for (auto index = futures.size(); index-- != 0;) futures[index].cancel();
      for (auto& result : futures) {
        if (result.valid()) future_access::record(result).wait_until(never);
      }
    }
    std::vector<future<T>> futures;
  };

  template <class Range, class T>
  void submit_each(Range&& functions, batch<T>& all, time_point deadline, location origin) const {
    for (auto&& function : functions) {
      all.futures.emplace_back();  // First, so that an accepted task always has a place here.
      all.futures.back() = submit_recorded<T>(
          make_recorded_task<T>(static_cast<element_t<Range>>(function), origin), deadline);
    }
  }

  template <class T>
  [[nodiscard]] future<T> submit_recorded(task work, time_point cancel_at = never) const {
    future<T> result = make_future<T>(work);
    submit_task(this->core(), std::move(work), submit_mode::blocking, cancel_at);
    return result;
  }

  template <class F, class Make>
  [[nodiscard]] error_code try_making(Make make, bool has_deadline) const {
    return try_submit_task(this->core(), {[](void* context) { return (*static_cast<Make*>(context))(); },
                                          std::addressof(make), coroutine_function<F>, has_deadline});
  }
};

}  // namespace millrace::detail
