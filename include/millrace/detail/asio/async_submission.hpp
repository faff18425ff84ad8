#pragma once

#include <millrace/detail/asio/awaited_future.hpp>
#include <millrace/detail/asio/completion.hpp>
#include <millrace/detail/asio/coroutine_record.hpp>
#include <millrace/detail/batch_record.hpp>
#include <millrace/detail/core_api.hpp>
#include <millrace/detail/submission.hpp>

#include <boost/asio/async_result.hpp>
#include <chrono>
#include <concepts>
#include <memory>
#include <source_location>
#include <utility>

namespace millrace::detail {

template <class Token, class F>
concept result_token_for = asio::completion_token_for<Token, result_signature<task_result_t<F>>>;

/// Asio takes anything for a token, and so would take a timeout for one.
template <class Token, batch_goal Goal, class Range>
concept batch_token_for =
    !std::convertible_to<Token, any_duration> &&
    asio::completion_token_for<Token, result_signature<batch_result_t<Goal, range_result_t<Range>>>>;

/// Adds the ways to submit a task with a completion token. None throws a rejection, blocks or completes
/// inline. Each keeps the handler's executor busy and completes there. All are thread-safe, and a bad
/// argument throws `std::invalid_argument` as it does without a token.
template <class Base>
class async_submission : public submission<Base> {
  using location = std::source_location;

 public:
  using submission<Base>::submission;
  using submission<Base>::submit;

  /// Completes with `void(std::exception_ptr, T)` when the task has ended. The error is what the task threw,
  /// `rejected_execution`, or a `system_error` with `operation_aborted` or `timed_out`. A handler with no
  /// executor runs on the worker or, if the task never ran or timed out, on the pool's completion thread.
  template <task_function F, result_token_for<F> Token>
  auto submit(F&& function, Token&& token, location origin = location::current()) const {
    using result = task_result_t<F>;
    return start_submit<result>(make_recorded_task<result>(std::forward<F>(function), origin),
                                std::forward<Token>(token));
  }
  template <std::convertible_to<task_options> Options, task_function F, result_token_for<F> Token>
  auto submit(Options&& options, F&& function, Token&& token, location origin = location::current()) const {
    using result = task_result_t<F>;
    return start_submit<result>(with_options(make_recorded_task<result>(std::forward<F>(function), origin),
                                             task_options(std::forward<Options>(options))),
                                std::forward<Token>(token));
  }
  template <task_function F, result_token_for<F> Token>
  auto submit(braced_task_options options, F&& function, Token&& token,
              location origin = location::current()) const {
    using result = task_result_t<F>;
    return start_submit<result>(make_task_with_options<result>(options, std::forward<F>(function), origin),
                                std::forward<Token>(token));
  }

  /// Completes with `void(error_code)` when the task is admitted. Waits for room under any policy. Fails with
  /// `errc::saturated` past `max_waiters`, `errc::shut_down`, `errc::no_thread`, `operation_aborted` if it is
  /// cancelled, and `errc::expired` or `timed_out` if a limit of the task's passes first.
  template <task_function F, asio::completion_token_for<void(error_code)> Token = default_token>
  auto async_execute(F&& function, Token&& token = {}, location origin = location::current()) const {
    return detail::initiate<void(error_code)>(
        std::forward<Token>(token),
        [pool = &this->core()]<class Handler>(Handler handler, task work) {
          auto slot = asio::get_associated_cancellation_slot(handler);
          const std::shared_ptr<completion_callback> admitted =
              std::make_shared<handler_callback<Handler>>(std::move(handler), *pool);
          if (slot.is_connected()) slot.assign(stop_waiting{weak_reference(*pool), admitted});
          note_awaited_admission(work);
          submit_when_room(*pool, std::move(work), admitted);
        },
        make_task(std::forward<F>(function), origin));
  }
  template <std::convertible_to<task_options> Options, task_function F,
            asio::completion_token_for<void(error_code)> Token = default_token>
  auto async_execute(Options&& options, F&& function, Token&& token = {},
                     location origin = location::current()) const {
    return async_execute(with_options(make_task(std::forward<F>(function), origin),
                                      task_options(std::forward<Options>(options))),
                         std::forward<Token>(token));
  }
  template <task_function F, asio::completion_token_for<void(error_code)> Token = default_token>
  auto async_execute(braced_task_options options, F&& function, Token&& token = {},
                     location origin = location::current()) const {
    return async_execute(options.own(), std::forward<F>(function), std::forward<Token>(token), origin);
  }

  /// `invoke_all` without blocking. Completes with `void(std::exception_ptr, std::vector<future<T>>)` once
  /// every task has ended. Cancelling it cancels them, and it then fails with `operation_aborted`. If the
  /// policy rejects one with an error, the rest are cancelled, and it fails with that error.
  template <task_range Range, batch_token_for<batch_goal::all, Range> Token = default_token>
  auto async_invoke_all(Range&& functions, Token&& token = {}, location origin = location::current()) const {
    return async_invoke_all(std::forward<Range>(functions), std::chrono::nanoseconds::max(),
                            std::forward<Token>(token), origin);
  }
  template <task_range Range, batch_token_for<batch_goal::all, Range> Token = default_token>
  auto async_invoke_all(Range&& functions, any_duration timeout, Token&& token = {},
                        location origin = location::current()) const {
    return start_invoke<batch_goal::all>(std::forward<Range>(functions), timeout, std::forward<Token>(token),
                                         origin);
  }

  /// `invoke_any` without blocking. Completes as `submit` does, once every task has ended. An empty range
  /// throws `std::invalid_argument`.
  template <task_range Range, batch_token_for<batch_goal::any, Range> Token = default_token>
  auto async_invoke_any(Range&& functions, Token&& token = {}, location origin = location::current()) const {
    return async_invoke_any(std::forward<Range>(functions), std::chrono::nanoseconds::max(),
                            std::forward<Token>(token), origin);
  }
  template <task_range Range, batch_token_for<batch_goal::any, Range> Token = default_token>
  auto async_invoke_any(Range&& functions, any_duration timeout, Token&& token = {},
                        location origin = location::current()) const {
    return start_invoke<batch_goal::any>(std::forward<Range>(functions), timeout, std::forward<Token>(token),
                                         origin);
  }

 private:
  struct stop_waiting {
    void operator()(asio::cancellation_type type) const {
      const auto live_pool = pool.lock();
      const auto waiting = admitted.lock();
      if (type != asio::cancellation_type::none && live_pool && waiting) {
        stop_waiting_for_room(*live_pool, *waiting);
      }
    }
    std::weak_ptr<pool_core> pool;
    std::weak_ptr<completion_callback> admitted;
  };

  template <class T, class Token>
  auto start_submit(task work, Token&& token) const {
    return detail::initiate<result_signature<T>>(
        std::forward<Token>(token),
        [pool = &this->core()](auto handler, task ready) {
          complete_when_ready<T>(ready, std::move(handler));
          submit_task(*pool, std::move(ready), submit_mode::token);
        },
        std::move(work));
  }

  template <batch_goal Goal, class Range, class Token>
  auto start_invoke(Range&& functions, any_duration timeout, Token&& token, location origin) const {
    using record = batch_record<Goal, range_result_t<Range>>;
    using result = batch_result_t<Goal, range_result_t<Range>>;
    return detail::initiate<result_signature<result>>(
        std::forward<Token>(token),
        [pool = &this->core()](auto handler, task whole) {
          complete_when_ready<result>(whole, std::move(handler), &static_cast<pool_core&>(*pool));
          record::start(*pool, std::move(whole));
        },
        record::make(std::forward<Range>(functions), timeout.checked("timeout"), origin));
  }
};

}  // namespace millrace::detail
