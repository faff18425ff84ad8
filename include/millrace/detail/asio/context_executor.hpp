#pragma once

#include <millrace/detail/asio/executor_base.hpp>
#include <millrace/detail/core_api.hpp>
#include <millrace/detail/io_driver.hpp>
#include <millrace/detail/pool_base.hpp>
#include <millrace/detail/recycler.hpp>

#include <algorithm>
#include <boost/asio/execution/allocator.hpp>
#include <boost/asio/execution/context.hpp>
#include <boost/asio/execution/executor.hpp>
#include <boost/asio/execution/occupancy.hpp>
#include <cstddef>
#include <source_location>
#include <type_traits>
#include <utility>

namespace millrace {
class thread_pool_executor;
}

namespace millrace::detail {

/// Defined after `thread_pool_executor`, whose bases are unknown here.
pool_base& base_of(thread_pool_executor& pool) noexcept;

template <class F>
concept nullary_handler = callable_with<std::decay_t<F>>;

template <class A>
concept proto_allocator = requires { typename A::value_type; };

/// What the executors that run handlers share: they answer for the pool as an execution context. Thread-safe.
template <class Executor>
class context_executor : public executor_base<Executor> {
 public:
  using executor_base<Executor>::executor_base;
  using executor_base<Executor>::query;
  using executor_base<Executor>::require;

  /// Asks for the default allocator, which is the only one. If another could be required, `asio::post` would
  /// prefer each handler's own.
  [[nodiscard]] Executor require(asio::execution::allocator_t<void> /*property*/) const noexcept {
    return static_cast<const Executor&>(*this);
  }

  /// A strand of Asio's allocates each of its waiting handlers from this.
  [[nodiscard]] static constexpr cell_allocator<void> query(
      asio::execution::allocator_t<void> /*property*/) noexcept {
    return {};
  }

  /// The pool, to which Asio attaches the services of I/O objects and strands.
  [[nodiscard]] thread_pool_executor& query(asio::execution::context_t /*property*/) const noexcept {
    expose_context(this->core());
    return owner();
  }

  /// How many handlers may block before the next has to wait for one of them.
  [[nodiscard]] std::size_t query(asio::execution::occupancy_t /*property*/) const {
    const pool_config now = base_of(owner()).config();
    const bool grows_at_once = now.grow == growth::eager || now.queue_capacity == handoff;
    return grows_at_once ? now.max_threads : std::max<std::size_t>(now.core_threads, 1);
  }

  /// True on a thread that runs the pool's work, such as a worker.
  [[nodiscard]] bool running_in_this_thread() const noexcept { return runs_on_this_thread(this->core()); }

#ifndef BOOST_ASIO_NO_TS_EXECUTORS
  // The Networking TS's members. As on Asio's executors, the `blocking` property does not affect them.

  /// The pool, as the Networking TS asks for it.
  [[nodiscard]] thread_pool_executor& context() const noexcept { return query(asio::execution::context); }
  /// Outstanding work keeps a pool that is shut down from terminating. Call these in pairs.
  void on_work_started() const noexcept { work_started(this->core()); }
  void on_work_finished() const noexcept { work_finished(this->core()); }

  /// Runs `handler` here if this is a worker, and otherwise queues it. The allocator is not used.
  template <nullary_handler F>
  void dispatch(F&& handler, const proto_allocator auto& /*unused*/) const {
    submit_handler(std::forward<F>(handler), true);
  }
  /// These queue `handler`, and never run it inline. The allocator is not used.
  template <nullary_handler F>
  void post(F&& handler, const proto_allocator auto& /*unused*/) const {
    submit_handler(std::forward<F>(handler), false);
  }
  template <nullary_handler F>
  void defer(F&& handler, const proto_allocator auto& /*unused*/) const {
    submit_handler(std::forward<F>(handler), false);
  }
#endif

 protected:
  [[nodiscard]] thread_pool_executor& owner() const noexcept {
    return *static_cast<thread_pool_executor*>(owner_of(this->core()));
  }

  template <nullary_handler F>
  static void run_inline(F&& handler) {
    static_assert(!coroutine_function<F> && !lazy_function<F> && !wraps_coroutine<std::decay_t<F>>,
                  "a handler's coroutine would never start: use co_spawn or submit");
    std::decay_t<F> local(std::forward<F>(handler));
    call_as_handler({std::in_place, local});
  }

  template <nullary_handler F>
  void submit_handler(F&& handler, bool may_run_here) const {
    pool_core& target = this->core();
    if (may_run_here && may_run_inline(target)) return run_inline(std::forward<F>(handler));
    post_handler(target, task(std::forward<F>(handler), std::source_location()));
  }
};

}  // namespace millrace::detail
