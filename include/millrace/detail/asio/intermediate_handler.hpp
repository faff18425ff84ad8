#pragma once

#include <boost/asio/associated_executor.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/detail/bind_handler.hpp>
#include <type_traits>

namespace millrace::detail {

/// Whether `F` is a step that an operation posts to `View` because its completion is bound there, as Beast's
/// reads do when the data is already buffered. Refusing it would lose that completion.
template <class F, class View>
inline constexpr bool intermediate_handler = false;

template <class Handler, class View>
inline constexpr bool intermediate_handler<boost::asio::detail::binder0<Handler>, View> =
    std::is_same_v<boost::asio::associated_executor_t<Handler>, View>;

// `post(bind_executor(view, f))` is new work.
template <class F, class Executor, class View>
inline constexpr bool
    intermediate_handler<boost::asio::detail::binder0<boost::asio::executor_binder<F, Executor>>, View> =
        false;

}  // namespace millrace::detail
