#pragma once

// `co_await pool.submit(f)`, with no token.
//
// Before Asio awaits an operation, it throws if the coroutine has been cancelled. The task has been submitted
// by then, and would outlive the frame that it may refer to. So a future does not count as an operation. It
// takes the way by which Asio awaits a function of the frame, which has no such check, and the operator at
// the end of this file replaces the awaiter that Asio makes.

#include <millrace/detail/asio/completion.hpp>
#include <millrace/future.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/this_coro.hpp>
#include <exception>
#include <tuple>
#include <type_traits>
#include <utility>

#ifdef BOOST_ASIO_HAS_CO_AWAIT

template <class T>
struct boost::asio::is_async_operation<millrace::future<T>> : std::false_type {};

namespace millrace::detail {

template <class T>
using awaited_t = std::conditional_t<std::is_void_v<T>, void, delivered_t<T>>;

/// Ends only when the task has, even if the coroutine was cancelled before.
template <class T, template <class> class Frame, class Executor>
asio::awaitable<awaited_t<T>, Executor> await_future(future<T> result, Frame<Executor>* /*awaiting*/) {
  const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
  const bool throws = co_await asio::this_coro::throw_if_cancelled();
  if (!throws || state.cancelled() == asio::cancellation_type::none)
    co_return co_await std::move(result)(asio::deferred);

  result.cancel();
  co_await asio::this_coro::throw_if_cancelled(false);
  const auto outcome = co_await std::move(result)(asio::as_tuple(asio::deferred));
  co_await asio::this_coro::throw_if_cancelled(true);
  std::rethrow_exception(std::get<0>(outcome) ? std::get<0>(outcome) : aborted_error());
}

template <class T>
inline constexpr bool is_future = false;
template <class T>
inline constexpr bool is_future<future<T>> = true;

}  // namespace millrace::detail

namespace boost::asio::detail {

template <class Awaiter>
  requires millrace::detail::is_future<decltype(Awaiter::function_)>
auto operator co_await(Awaiter&& made) {  // NOLINT(cppcoreguidelines-missing-std-forward)
  return millrace::detail::await_future(std::move(made.function_), made.this_);
}

}  // namespace boost::asio::detail

#endif
