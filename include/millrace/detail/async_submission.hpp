#pragma once

#include <millrace/detail/completion.hpp>
#include <millrace/detail/core_api.hpp>
#include <millrace/detail/coroutine_record.hpp>
#include <millrace/detail/submission.hpp>

#include <boost/asio/async_result.hpp>
#include <memory>
#include <source_location>
#include <utility>

namespace millrace::detail {

template <class Token, class F>
concept result_token_for = asio::completion_token_for<Token, result_signature<task_result_t<F>>>;

/// Adds the ways to submit a task with a completion token. None throws a rejection, blocks or completes
/// inline. Each keeps the handler's executor busy and completes there.
template <class Base>
class async_submission : public submission<Base> {
  using location = std::source_location;

 public:
  using submission<Base>::submission;
  using submission<Base>::submit;

  /// Completes with `void(std::exception_ptr, T)` when the task has ended. A handler with no executor of its
  /// own gets an outcome on the worker, and the news that there is none on Asio's system executor.
  template <task_function F, result_token_for<F> Token>
  auto submit(F&& function, Token&& token, location origin = location::current()) const {
    using result = task_result_t<F>;
    return start_submit<result>(make_recorded_task<result>(std::forward<F>(function), origin),
                                std::forward<Token>(token));
  }

  template <task_function F, result_token_for<F> Token>
  auto submit(task_options options, F&& function, Token&& token,
              location origin = location::current()) const {
    using result = task_result_t<F>;
    return start_submit<result>(
        with_options(make_recorded_task<result>(std::forward<F>(function), origin), std::move(options)),
        std::forward<Token>(token));
  }

  /// Completes with `void(error_code)` when the task is admitted. Waits for room under any policy.
  template <task_function F, asio::completion_token_for<void(error_code)> Token>
  auto async_execute(F&& function, Token&& token, location origin = location::current()) const {
    return detail::initiate<void(error_code)>(
        std::forward<Token>(token),
        [pool = &this->core()]<class Handler>(Handler handler, task work) {
          auto slot = asio::get_associated_cancellation_slot(handler);
          const std::shared_ptr<notice> admitted =
              std::make_shared<handler_notice<Handler>>(std::move(handler));
          if (slot.is_connected()) slot.assign(stop_waiting{weak_reference(*pool), admitted});
          submit_when_room(*pool, std::move(work), admitted);
        },
        make_task(std::forward<F>(function), origin));
  }

  template <task_function F, asio::completion_token_for<void(error_code)> Token>
  auto async_execute(task_options options, F&& function, Token&& token,
                     location origin = location::current()) const {
    return async_execute(with_options(make_task(std::forward<F>(function), origin), std::move(options)),
                         std::forward<Token>(token));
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
    std::weak_ptr<notice> admitted;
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
};

}  // namespace millrace::detail
