#pragma once

#include <millrace/detail/asio/asio_driver.hpp>
#include <millrace/detail/asio/coroutine_record.hpp>
#include <millrace/detail/asio/locals_executor.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/prefer.hpp>
#include <boost/asio/query.hpp>
#include <boost/asio/strand.hpp>
#include <concepts>
#include <memory>
#include <type_traits>
#include <typeinfo>
#include <utility>

#ifdef BOOST_ASIO_HAS_CO_AWAIT

namespace millrace::detail {

template <class F>
concept spawnable = task_function<F> && std::same_as<returned_t<F>, asio::awaitable<void>>;

/// Null unless `executor` holds a `Target`. Boost 1.81's `target()` does not check.
template <class Target, class Erased>
const Target* target_of([[maybe_unused]] const Erased& executor) noexcept {
#ifndef BOOST_ASIO_NO_TYPEID
  if (executor.target_type() == typeid(Target)) return executor.template target<Target>();
#endif
  return nullptr;
}

template <class Executor>
using guest_executor = locals_executor<asio::strand<Executor>, strand_ptr>;

template <class Executor>
coroutine_home guest_on(asio::strand<Executor> steps, const std::shared_ptr<pool_core>& pool) {
  strand_ptr guest = make_guest_strand(pool);
  return {guest_executor<Executor>(std::move(steps), guest, nullptr), std::move(guest)};
}

/// Puts a coroutine task of `pool` on `executor`. It always gets a strand, since another thread may cancel
/// it. A template, so that only the users of `spawn()` compile it.
template <class Erased, class Context = asio::io_context>
coroutine_home home_on(const Erased& executor, const std::shared_ptr<pool_core>& pool) {
  const auto is_own = [&pool](const handler_executor& found) {
    return &core_access::of(found) == pool.get();
  };
  if (const auto* bare = target_of<handler_executor>(executor); bare != nullptr && is_own(*bare))
    return coroutine_home::in(*pool, nullptr);
  const auto* shared = target_of<asio::strand<handler_executor>>(executor);
  if (shared != nullptr && is_own(shared->get_inner_executor()))
    return coroutine_home::in(*pool, strand_access::state_of(*shared));

  // Members that spawn on their own executors would otherwise wrap it once more each.
  using io_executor = typename Context::executor_type;
  if (const auto* sibling = target_of<guest_executor<io_executor>>(executor))
    return guest_on(sibling->get_inner_executor(), pool);
  if (const auto* sibling = target_of<guest_executor<Erased>>(executor))
    return guest_on(sibling->get_inner_executor(), pool);
  // The usual case gets a strand that is not type-erased, which is much cheaper to copy.
  if (const auto* plain = target_of<io_executor>(executor))
    return guest_on(asio::strand<io_executor>(*plain), pool);
  return guest_on(asio::strand<Erased>(executor), pool);
}

/// Null for a pool, which destroys handlers when it is stopped. Any other context does so only as it is
/// destroyed.
template <class Executor>
const void* context_unless_pool(const Executor& executor) {
  asio::execution_context* context = nullptr;
  if constexpr (asio::execution::is_executor<Executor>::value) {
    context = &asio::query(executor, asio::execution::context);
  } else {
    context = &executor.context();
  }
  return asio::has_service<asio_driver>(*context) ? nullptr : context;
}

/// What `task_group::spawn()` submits.
template <class F, class Erased = asio::any_io_executor>
class spawned_function {
 public:
  template <class G>
  spawned_function(std::shared_ptr<pool_core> pool, const Erased& executor, G&& function)
      : pool_(std::move(pool)),
        work_(asio::prefer(executor, asio::execution::outstanding_work_t::tracked)),
        executor_(executor),
        function_(std::forward<G>(function)) {
    require_target(function_);
  }

  [[nodiscard]] coroutine_home make_coroutine_home() const { return home_on(executor_, pool_); }
  asio::awaitable<void> operator()() { return run(std::move(function_)); }

 private:
  /// So that the user's function is called and destroyed on its executor.
  static asio::awaitable<void> run(F function) { co_await detail::call(function); }

  std::shared_ptr<pool_core> pool_;
  Erased work_;  // A member that is held back has started nothing there yet.
  Erased executor_;
  F function_;
};

}  // namespace millrace::detail

#endif
