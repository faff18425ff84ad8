#pragma once

#include <millrace/detail/blocking_scope.hpp>
#include <millrace/duration.hpp>

#include <concepts>
#include <functional>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <utility>

/// These functions concern the work that runs on the calling thread, so they are thread-safe.
namespace millrace::this_task {

/// Signalled when the task that runs on this thread is cancelled or times out, or its pool is stopped. In a
/// handler only a stop of the pool signals it, and outside a pool nothing does.
std::stop_token stop_token();

/// When the running task, its group or the coroutine task that awaits it times out, by the pool's clock.
/// Empty if none has a timeout.
std::optional<time_point> deadline() noexcept;

/// Sleeps by the pool's clock. False if a stop request cut it short.
bool sleep_for(any_duration length);

/// Calls `function` and returns its result. Meanwhile this worker does not count toward `core_threads`, so
/// waiting work gets another at once, up to `max_threads`. It nests, and outside a pool it only calls. What
/// `function` throws comes out.
template <std::invocable F>
std::invoke_result_t<F> blocking(F&& function) {
  const detail::blocking_scope scope(detail::blocked_in::user_code);
  return std::invoke(std::forward<F>(function));
}

}  // namespace millrace::this_task
