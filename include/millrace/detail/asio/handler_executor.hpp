#pragma once

#include <millrace/detail/asio/context_executor.hpp>
#include <millrace/detail/asio/executor_base.hpp>
#include <millrace/detail/core_api.hpp>

#include <boost/asio/execution/blocking.hpp>
#include <boost/asio/is_executor.hpp>
#include <type_traits>
#include <utility>

namespace millrace::detail {
class blocking_executor;
class handler_executor;
}  // namespace millrace::detail

// Asio would take the Networking TS's members for the whole interface, and a work guard would use them.
template <>
struct boost::asio::is_executor<millrace::detail::handler_executor> : std::false_type {};
template <>
struct boost::asio::is_executor<millrace::detail::blocking_executor> : std::false_type {};

namespace millrace::detail {

/// `thread_pool_executor::executor_type`: runs handlers, which are never refused. Thread-safe.
class handler_executor : public context_executor<handler_executor> {
 public:
  using context_executor::context_executor;
  using context_executor::require;

  /// Gives an executor whose `execute()` waits for the handler. It is another type, so that no other handler
  /// pays to compile the wait.
  [[nodiscard]] blocking_executor require(asio::execution::blocking_t::always_t property) const noexcept;

  /// Queues `handler` or, on a worker and unless `blocking.never` is required, runs it here. An empty handler
  /// that is queued throws `std::invalid_argument`.
  template <nullary_handler F>
  void execute(F&& handler) const {
    submit_handler(std::forward<F>(handler), !never_blocks());
  }

  /// True if both have the same pool and the same properties.
  bool operator==(const handler_executor& other) const noexcept { return pool() == other.pool(); }

 private:
  friend executor_base;
  static handler_executor rebound(tagged_pool pool) noexcept { return handler_executor(std::move(pool)); }
};

}  // namespace millrace::detail
