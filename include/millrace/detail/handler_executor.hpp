#pragma once

#include <millrace/detail/core_api.hpp>
#include <millrace/detail/executor_base.hpp>
#include <millrace/detail/recycler.hpp>

#include <boost/asio/execution/allocator.hpp>
#include <boost/asio/execution/context.hpp>
#include <boost/asio/execution/executor.hpp>
#include <boost/asio/execution_context.hpp>
#include <source_location>
#include <type_traits>
#include <utility>

namespace millrace {
class thread_pool_executor;
}

namespace millrace::detail {

/// `thread_pool_executor::executor_type`: runs handlers, which are never refused. Thread-safe.
class handler_executor : public executor_base<handler_executor> {
 public:
  using executor_base::executor_base;
  using executor_base::query;

  [[nodiscard]] thread_pool_executor& query(asio::execution::context_t /*property*/) const noexcept {
    return *static_cast<thread_pool_executor*>(owner_of(core()));
  }

  /// A strand allocates each of its waiting handlers from this.
  [[nodiscard]] static constexpr cell_allocator<void> query(
      asio::execution::allocator_t<void> /*property*/) noexcept {
    return {};
  }

  /// Queues `handler` or, on a worker and unless `blocking.never` is required, runs it here.
  template <class F>
    requires callable_with<std::decay_t<F>>
  void execute(F&& handler) const {
    if (!never_blocks() && may_run_inline(core())) {
      std::decay_t<F> local(std::forward<F>(handler));
      static_cast<void>(detail::call(local));
    } else {
      static_assert(!coroutine_function<F> && !wraps_coroutine<std::decay_t<F>>,
                    "a handler's coroutine would never start: use co_spawn or submit");
      post_handler(core(), task(std::forward<F>(handler), std::source_location()));
    }
  }

  [[nodiscard]] bool running_in_this_thread() const noexcept { return runs_on_this_thread(core()); }

  bool operator==(const handler_executor& other) const noexcept { return pool() == other.pool(); }

 private:
  friend executor_base;
  static handler_executor rebound(tagged_pool pool) noexcept { return handler_executor(std::move(pool)); }
};

}  // namespace millrace::detail
