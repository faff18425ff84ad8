#pragma once

#include <millrace/detail/asio/coroutine_record.hpp>
#include <millrace/detail/asio/locals_executor.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/strand.hpp>
#include <concepts>
#include <memory>
#include <stdexcept>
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

/// Puts a coroutine task of `pool` on `executor`. It always gets a strand, since another thread may cancel
/// it. A template, so that only the users of `spawn()` compile it.
template <class Erased>
coroutine_home home_on(const Erased& executor, const std::shared_ptr<pool_core>& pool) {
  const auto is_own = [&pool](const handler_executor& found) {
    return &core_access::of(found) == pool.get();
  };
  if (const auto* bare = target_of<handler_executor>(executor); bare != nullptr && is_own(*bare))
    return coroutine_home::in(*pool, nullptr);
  const auto* shared = target_of<asio::strand<handler_executor>>(executor);
  if (shared != nullptr && is_own(shared->get_inner_executor()))
    return coroutine_home::in(*pool, strand_access::state_of(*shared));

  using guest_executor = locals_executor<asio::strand<Erased>, strand_ptr>;
  // Members that spawn on their own executors would otherwise wrap it once more each.
  const auto* sibling = target_of<guest_executor>(executor);
  strand_ptr guest = make_guest_strand(pool);
  return {guest_executor(sibling != nullptr ? sibling->get_inner_executor() : asio::strand<Erased>(executor),
                         guest, nullptr),
          std::move(guest)};
}

/// What `task_group::spawn()` submits.
template <class F, class Erased = asio::any_io_executor>
class spawned_function {
 public:
  template <class G>
  spawned_function(std::shared_ptr<pool_core> pool, Erased executor, G&& function)
      : pool_(std::move(pool)), executor_(std::move(executor)), function_(std::forward<G>(function)) {
    if (!executor_) throw std::invalid_argument("millrace: the executor is empty");
    require_target(function_);
  }

  [[nodiscard]] coroutine_home make_coroutine_home() const { return home_on(executor_, pool_); }

  /// A coroutine itself, so that none of the user's function runs off its executor.
  asio::awaitable<void> operator()() { co_await detail::call(function_); }

 private:
  std::shared_ptr<pool_core> pool_;
  Erased executor_;
  F function_;
};

}  // namespace millrace::detail

#endif
