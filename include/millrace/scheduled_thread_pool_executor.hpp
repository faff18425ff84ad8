#pragma once

#include <millrace/detail/scheduling.hpp>
#include <millrace/thread_pool_executor.hpp>

#include <concepts>
#include <source_location>
#include <utility>

namespace millrace {

/// A `thread_pool_executor` that also runs tasks after a delay, and periodically: see `detail::scheduling`.
///
/// Thread-safe, but for the destructor.
class scheduled_thread_pool_executor : public detail::scheduling<thread_pool_executor> {
 public:
  /// Starts no thread. A bad option throws `std::invalid_argument` naming the field.
  explicit scheduled_thread_pool_executor(pool_options options = {}, schedule_options limits = {})
      : scheduling(std::move(options), limits) {}

  /// Sets both `core_threads` and `max_threads`. A count out of range throws `std::invalid_argument`.
  explicit scheduled_thread_pool_executor(std::integral auto threads)
      : scheduled_thread_pool_executor(sized(threads)) {}

  /// As above, but first lets `services`, an `asio::execution_context::service_maker`, add its services.
  scheduled_thread_pool_executor(pool_options options, schedule_options limits,
                                 const detail::service_maker auto& services)
      : scheduling(std::move(options), limits, services) {}
  scheduled_thread_pool_executor(std::integral auto threads, const detail::service_maker auto& services)
      : scheduled_thread_pool_executor(sized(threads), {}, services) {}

  // Volatile, as in the base.
  scheduled_thread_pool_executor(const volatile scheduled_thread_pool_executor&) = delete;

  using scheduling::schedule;

  /// Runs `function` no earlier than `due`, and completes as `submit(function, token)` does. A refusal goes
  /// to the token. An empty function, or options with a `key` or `tenant`, throw `std::invalid_argument`.
  template <task_function F, detail::result_token_for<F> Token>
  auto schedule(detail::any_due_time due, F&& function, Token&& token,
                std::source_location origin = std::source_location::current()) {
    using result = task_result_t<F>;
    return start_schedule<result>(detail::make_recorded_task<result>(std::forward<F>(function), origin), due,
                                  std::forward<Token>(token));
  }
  template <std::convertible_to<task_options> Options, task_function F, detail::result_token_for<F> Token>
  auto schedule(Options&& options, detail::any_due_time due, F&& function, Token&& token,
                std::source_location origin = std::source_location::current()) {
    return start_schedule<task_result_t<F>>(
        make_scheduled(std::forward<Options>(options), std::forward<F>(function), origin), due,
        std::forward<Token>(token));
  }
  template <task_function F, detail::result_token_for<F> Token>
  auto schedule(detail::braced_task_options options, detail::any_due_time due, F&& function, Token&& token,
                std::source_location origin = std::source_location::current()) {
    return schedule(options.own(), due, std::forward<F>(function), std::forward<Token>(token), origin);
  }

 private:
  template <class T, class Token>
  auto start_schedule(task ready, detail::any_due_time due, Token&& token) {
    return detail::initiate<detail::result_signature<T>>(
        std::forward<Token>(token),
        [pool = &core(), due](auto handler, task delayed) {
          detail::complete_when_ready<T>(delayed, std::move(handler));
          detail::schedule_task(*pool, std::move(delayed), due.get(), detail::submit_mode::token);
        },
        std::move(ready));
  }
};

}  // namespace millrace
