#pragma once

#include <millrace/this_task.hpp>

#include <concepts>
#include <coroutine>
#include <functional>
#include <stop_token>
#include <type_traits>
#include <utility>

namespace millrace {
namespace detail {

template <class F, class... Args>
concept callable_with = std::invocable<F&, Args...> || std::invocable<F, Args...>;

/// Calls `function` in the way it accepts. An lvalue is preferred, so that a periodic task keeps its state.
template <class F>
decltype(auto) call(F& function) {
  if constexpr (std::invocable<F&>) {
    return function();
  } else if constexpr (std::invocable<F>) {
    return std::move(function)();
  } else if constexpr (std::invocable<F&, std::stop_token>) {
    return function(this_task::stop_token());
  } else {
    return std::move(function)(this_task::stop_token());
  }
}

template <class F>
using returned_t = std::remove_cvref_t<decltype(detail::call(std::declval<std::decay_t<F>&>()))>;

/// Recognises `asio::awaitable` by its shape, to keep Asio out of this header.
template <class R>
concept asio_awaitable = requires(R result) {
  typename R::value_type;
  typename R::executor_type;
  result.await_ready();
};

template <class F>
concept coroutine_function = asio_awaitable<returned_t<F>>;

template <class R>
using initial_awaiter_t =
    decltype(std::declval<typename std::coroutine_traits<R>::promise_type&>().initial_suspend());

/// A coroutine type, such as `cobalt::task`, whose body is not known to start when it is called.
template <class R>
concept lazy_coroutine = requires { typename initial_awaiter_t<R>; } &&
                         !std::derived_from<initial_awaiter_t<R>, std::suspend_never> && !requires {
                           requires initial_awaiter_t<R> {}
                           .await_ready();
                         };

/// False for a function that returns a reference, since somebody else owns that coroutine.
template <class F>
concept lazy_function = lazy_coroutine<decltype(detail::call(std::declval<std::decay_t<F>&>()))>;

/// For wherever the result of a function is thrown away.
template <class R>
constexpr void check_discardable() noexcept {
  static_assert(!lazy_coroutine<R>,
                "this function returns a lazy coroutine that would never start: the pool runs only "
                "asio::awaitable, so await it from one, as in co_await cobalt::spawn(executor, task, token)");
}

template <class R>
struct result_of_returned : std::type_identity<R> {};
template <asio_awaitable R>
struct result_of_returned<R> : std::type_identity<typename R::value_type> {};

/// Whether an `F` can be moved by copying its bytes, which runs no user code.
template <class F>
inline constexpr bool relocatable = std::is_trivially_copyable_v<F>;

/// The same, for an `F` whose last copy must still be destroyed.
template <class F>
inline constexpr bool relocatable_owner = false;

[[noreturn]] void throw_empty_function();

template <class F>
inline constexpr bool nullable = std::is_pointer_v<F>;
template <class Signature>
inline constexpr bool nullable<std::function<Signature>> = true;

template <class F>
void require_target(const F& function) {
  if constexpr (nullable<F>) {
    if (!function) throw_empty_function();
  }
}

}  // namespace detail

/// What a pool can run: a callable that takes nothing or a `std::stop_token`, and that can be copied or moved
/// from the argument given.
template <class F>
concept task_function =
    (detail::callable_with<std::decay_t<F>> || detail::callable_with<std::decay_t<F>, std::stop_token>) &&
    std::constructible_from<std::decay_t<F>, F>;

/// The `T` of the future for an `F`: what it returns, by value, or what its coroutine `co_return`s.
template <task_function F>
using task_result_t = typename detail::result_of_returned<detail::returned_t<F>>::type;

}  // namespace millrace
