#pragma once

#include <millrace/detail/asio/async_submission.hpp>
#include <millrace/detail/asio/executor_base.hpp>
#include <millrace/detail/asio/handler_executor.hpp>
#include <millrace/detail/asio/intermediate_handler.hpp>

#include <concepts>
#include <source_location>
#include <utility>

namespace millrace::detail {

/// `thread_pool_executor::bounded_executor_type`: submits tasks, and cannot configure or close the pool.
///
/// It does not answer the context query, so a strand, socket or coroutine, none of which could survive a
/// refusal, cannot be built on it. Thread-safe.
class bounded_executor : public async_submission<executor_base<bounded_executor>> {
 public:
  using async_submission::async_submission;

  /// As the pool's `execute()`. Through `asio::post`, the policies that would hold up the caller throw
  /// instead.
  template <task_function F>
  void execute(F&& function, std::source_location origin = std::source_location::current()) const {
    if constexpr (wraps_coroutine<std::decay_t<F>>) {
      return execute(std::forward<F>(function).handler_, origin);
    } else if constexpr (callable_with<std::decay_t<F>> && !coroutine_function<F> && !erased_task<F>) {
      // Asio completes an operation through a tracked copy, and a completion must not be refused.
      if (tracked() || intermediate_handler<std::decay_t<F>, bounded_executor>) {
        return handler_executor(pool()).execute(std::forward<F>(function));
      }
    }
    if (never_blocks()) {
      submit_task(core(), make_task(std::forward<F>(function), {}), submit_mode::posting);
    } else {
      submit_task(core(), make_task(std::forward<F>(function), origin), submit_mode::blocking);
    }
  }

  /// As the pool's `execute()` with options, whatever properties this executor has.
  template <std::convertible_to<task_options> Options, task_function F>
  void execute(Options&& options, F&& function,
               std::source_location origin = std::source_location::current()) const {
    async_submission::execute(std::forward<Options>(options), std::forward<F>(function), origin);
  }
  template <task_function F>
  void execute(braced_task_options options, F&& function,
               std::source_location origin = std::source_location::current()) const {
    async_submission::execute(options, std::forward<F>(function), origin);
  }

  /// True on a thread that runs the pool's work, such as a worker.
  [[nodiscard]] bool running_in_this_thread() const noexcept { return runs_on_this_thread(core()); }

  /// True if both have the same pool and the same properties.
  bool operator==(const bounded_executor& other) const noexcept { return pool() == other.pool(); }

 private:
  friend executor_base;
  static bounded_executor rebound(tagged_pool pool) noexcept { return bounded_executor(std::move(pool)); }
};

}  // namespace millrace::detail
