#pragma once

#include <millrace/detail/asio/context_executor.hpp>
#include <millrace/detail/asio/handler_executor.hpp>
#include <millrace/detail/task_access.hpp>

#include <boost/asio/execution/blocking.hpp>
#include <utility>

namespace millrace::detail {

/// `executor_type` with `blocking.always`. Thread-safe.
class blocking_executor : public context_executor<blocking_executor> {
  using blocking = asio::execution::blocking_t;

 public:
  using context_executor::context_executor;
  using context_executor::query;
  using context_executor::require;

  /// Any other value of `blocking` gives the pool's ordinary `executor_type`.
  [[nodiscard]] handler_executor require(blocking::possibly_t /*property*/) const noexcept {
    return handler_executor(pool());
  }
  [[nodiscard]] handler_executor require(blocking::never_t /*property*/) const noexcept {
    return handler_executor(tagged_pool(pool(), tagged_pool::never_blocks, 0));
  }
  [[nodiscard]] blocking_executor require(blocking::always_t /*property*/) const noexcept { return *this; }

  /// Answers `blocking.always`.
  [[nodiscard]] static constexpr blocking query(blocking /*property*/) noexcept {
    return blocking::always_t();
  }

  /// Runs `handler` on a worker, which is this thread if it is one, and returns or throws as it does. Throws
  /// `rejected_execution` with `errc::shut_down` if the pool stops or terminates before the handler starts.
  template <nullary_handler F>
  void execute(F&& handler) const {
    auto function = [&handler] { run_inline(std::forward<F>(handler)); };
    if (can_run_handlers_here(core())) return function();
    run_as_handler(core(), make_recorded_task<void>(function, {}));
  }

  /// True if both have the same pool and the same properties.
  bool operator==(const blocking_executor& other) const noexcept { return pool() == other.pool(); }

 private:
  friend executor_base;
  static blocking_executor rebound(tagged_pool pool) noexcept { return blocking_executor(std::move(pool)); }
};

inline blocking_executor handler_executor::require(
    asio::execution::blocking_t::always_t /*property*/) const noexcept {
  return blocking_executor(tagged_pool(pool(), 0, tagged_pool::never_blocks));
}

}  // namespace millrace::detail
