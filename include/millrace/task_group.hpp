#pragma once

#include <millrace/detail/asio/async_submission.hpp>
#include <millrace/detail/asio/completion.hpp>
#include <millrace/detail/asio/spawned_function.hpp>
#include <millrace/detail/braced_options.hpp>
#include <millrace/detail/group_base.hpp>
#include <millrace/group_options.hpp>
#include <millrace/thread_pool_executor.hpp>

#include <concepts>
#include <exception>
#include <memory>
#include <optional>
#include <source_location>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <variant>

namespace millrace {
namespace detail {

// By pointers, since `std::derived_from` refuses an incomplete type, such as `pool_core`.
template <class T>
concept group_host = std::convertible_to<std::remove_reference_t<T>*, const thread_pool_executor*> ||
                     std::same_as<std::remove_cvref_t<T>, bounded_executor>;

/// Completes a `void(std::exception_ptr)` handler.
template <class Handler>
class join_handler final : public join_callback {
 public:
  join_handler(Handler handler, pool_core& pool) : handler_(std::in_place, std::move(handler), &pool) {}

  void deliver(std::exception_ptr outcome) override {
    delivered_.store(true);
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a join_callback is delivered once.
    pending_handler<Handler> pending = std::move(*handler_);
    handler_.reset();
    pending.complete(false, nullptr, [outcome = std::move(outcome)](Handler& handler) mutable {
      std::move(handler)(std::move(outcome));
    });
  }

  [[nodiscard]] bool delivered() const noexcept { return delivered_.load(); }

 private:
  std::optional<pending_handler<Handler>> handler_;
  atomic<bool> delivered_{false};
};

struct group_access;

}  // namespace detail

/// Tasks that are joined, limited and cancelled together, such as those of one request. Members enter by
/// `execute`, `try_execute`, `async_execute` and `submit`, as they enter a pool. `detail::group_base` has
/// `join()`, `cancel()` and the destructor.
///
/// A group is open until it is destroyed. It may go on submitting after the pool's `shutdown()`, and the pool
/// does not terminate meanwhile. One that is made inside a task is cancelled with that task, and takes its
/// tenant and its deadline.
///
/// Thread-safe, but for the destructor.
class task_group : public detail::async_submission<detail::group_base> {
 public:
  /// `pool` is a `thread_pool_executor` or its `bounded_executor()`.
  /// Throws `rejected_execution` with `errc::shut_down` if the pool is closed, unless the caller is a member
  /// of an open group. A bad option throws `std::invalid_argument` naming the field.
  template <detail::group_host Host, std::convertible_to<group_options> Options>
  task_group(Host&& pool, Options&& options, std::source_location origin = std::source_location::current())
      : async_submission(detail::core_access::of(pool), std::forward<Options>(options), origin) {}
  template <detail::group_host Host>
  explicit task_group(Host&& pool, detail::braced_group_options options = {},
                      std::source_location origin = std::source_location::current())
      : task_group(std::forward<Host>(pool), options.own(), origin) {}

  /// `join()` without blocking. Completes with `void(std::exception_ptr)`, which holds what `join()` would
  /// throw. Cancelling it cancels the group, and it still waits for the members.
  template <boost::asio::completion_token_for<void(std::exception_ptr)> Token = detail::default_token>
  auto async_join(Token&& token = {}) {
    return detail::initiate<void(std::exception_ptr)>(
        std::forward<Token>(token), [group = core()]<class Handler>(Handler handler) {
          auto slot = boost::asio::get_associated_cancellation_slot(handler);
          const detail::await_role role = detail::role_of(handler);
          auto joined = std::make_shared<detail::join_handler<Handler>>(std::move(handler), *group.pool);
          if (slot.is_connected()) slot.assign(cancel_join<Handler>{group.state, joined});
          detail::join_and_notify(group, std::move(joined), role);
        });
  }

  /// Refuses new members with `errc::shut_down` from now on, unless a member adds them. Waits up to `grace`
  /// for the members to end, then cancels the group and waits for them. Completes with `void(error_code)`:
  /// `asio::error::timed_out` if it had to cancel. Cancelling it ends the grace, with `operation_aborted`. A
  /// member that awaits it gets `errc::would_deadlock`.
  template <boost::asio::completion_token_for<void(detail::error_code)> Token = detail::default_token>
  auto async_drain(any_duration grace, Token&& token = {}) {
    return detail::initiate<void(detail::error_code)>(
        std::forward<Token>(token),
        [group = core(), length = grace.checked("grace")]<class Handler>(Handler handler) {
          // Every coroutine task's handlers have a slot, and hardly any callback has.
          const bool awaits_itself = boost::asio::get_associated_cancellation_slot(handler).is_connected() &&
                                     detail::is_member_running_here(group);
          if (!awaits_itself) {
            detail::forward_cancellation(
                handler, [state = std::weak_ptr(group.state)] { detail::cancel_drain(state); });
          }
          auto drained = std::make_shared<detail::handler_callback<Handler>>(std::move(handler), *group.pool);
          awaits_itself ? drained->deliver(errc::would_deadlock)
                        : detail::drain_and_notify(group, length, drained);
        });
  }

#ifdef BOOST_ASIO_HAS_CO_AWAIT
  /// Adds a member that is a coroutine on `executor`, such as a connection. `function` returns
  /// `asio::awaitable<void>`. It is a coroutine task, but needs no worker and no place in the queue unless a
  /// key or a `max_running` holds it back. Never blocks, and never runs `function` inline. Throws a rejection
  /// as posting to `bounded_executor()` does, and the exception of a member that has failed the group. An
  /// empty executor or function, or a bad option, throws `std::invalid_argument`.
  template <detail::spawnable F>
  void spawn(const boost::asio::any_io_executor& executor, F&& function,
             std::source_location origin = std::source_location::current()) const {
    task member = make_member(executor, std::forward<F>(function), origin);
    detail::spawn_task(core(), std::move(member), detail::context_unless_pool(executor));
  }
  template <detail::spawnable F>
  void spawn(task_options options, const boost::asio::any_io_executor& executor, F&& function,
             std::source_location origin = std::source_location::current()) const {
    task member =
        detail::with_options(make_member(executor, std::forward<F>(function), origin), std::move(options));
    detail::spawn_task(core(), std::move(member), detail::context_unless_pool(executor));
  }
#endif

 private:
  friend detail::group_access;

  task_group(detail::pool_core& pool, group_options options, std::source_location origin)
      : async_submission(pool, std::move(options), origin) {}

#ifdef BOOST_ASIO_HAS_CO_AWAIT
  template <class F>
  [[nodiscard]] task make_member(const boost::asio::any_io_executor& executor, F&& function,
                                 std::source_location origin) const {
    if (!executor) throw std::invalid_argument("millrace: the executor is empty");
    using spawned = detail::spawned_function<std::decay_t<F>>;
    return detail::make_recorded_task<void>(spawned(core().pool, executor, std::forward<F>(function)),
                                            origin);
  }
#endif

  template <class Handler>
  struct cancel_join {
    void operator()(boost::asio::cancellation_type type) const {
      const auto waiting = joined.lock();
      if (type == boost::asio::cancellation_type::none || !waiting || waiting->delivered()) return;
      detail::cancel_members(group);
    }
    std::weak_ptr<detail::group_state> group;
    std::weak_ptr<detail::join_handler<Handler>> joined;
  };
};

#ifdef BOOST_ASIO_HAS_CO_AWAIT

namespace detail {

template <class Body>
using body_result_t = typename std::invoke_result_t<std::decay_t<Body>&, task_group&>::value_type;

template <class Body>
concept group_body = std::constructible_from<std::decay_t<Body>, Body> &&
                     std::same_as<std::invoke_result_t<std::decay_t<Body>&, task_group&>,
                                  asio::awaitable<body_result_t<Body>>>;

struct group_access {
  template <class Body, class T = body_result_t<Body>>
  static asio::awaitable<T> run(pool_core& pool, group_options options, Body body,
                                std::source_location origin) {
    const asio::any_io_executor executor = co_await asio::this_coro::executor;
    asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
    const asio::cancellation_type before = state.cancelled();
    task_group group(pool, std::move(options), origin);
    note_owning_context(group.core(), context_unless_pool(executor));
    std::optional<std::conditional_t<std::is_void_v<T>, std::monostate, T>> result;
    std::exception_ptr error;
    try {
      if constexpr (std::is_void_v<T>) {
        co_await body(group);
      } else {
        result.emplace(co_await body(group));
      }
    } catch (...) {
      error = cancel_for_exception(group.core(), unwrap_cancellation(std::current_exception()));
    }

    state = co_await asio::this_coro::cancellation_state;  // The body may have reset it.
    if (state.cancelled() != before) group.cancel();
    const bool throws = co_await asio::this_coro::throw_if_cancelled();
    // A coroutine that is cancelled would otherwise throw in place of the join.
    co_await asio::this_coro::throw_if_cancelled(false);
    const auto joined = co_await group.async_join(asio::as_tuple(asio::deferred));
    co_await asio::this_coro::throw_if_cancelled(throws);

    if (!error) error = std::get<0>(joined);
    if (error) std::rethrow_exception(error);
    if constexpr (!std::is_void_v<T>) co_return std::move(result).value();
  }
};

}  // namespace detail

/// Makes a group, awaits `body(group)`, joins the group without blocking a thread, and returns what `body`
/// did. If `body` throws or is cancelled, it cancels the members before the join. Throws what `body` threw,
/// and otherwise what the join does. The locals of `body` are gone before the join, but not its captures. On
/// GCC 12, name a `body` that owns something: the compiler would destroy a temporary twice.
///
/// Thread-safe. `body` runs on the awaiting coroutine's executor. Making the group throws as `task_group`
/// does.
template <detail::group_host Host, std::convertible_to<group_options> Options, detail::group_body Body>
boost::asio::awaitable<detail::body_result_t<Body>> with_group(
    Host&& pool, Options&& options, Body&& body,
    std::source_location origin = std::source_location::current()) {
  return detail::group_access::run<std::decay_t<Body>>(
      detail::core_access::of(pool), std::forward<Options>(options), std::forward<Body>(body), origin);
}
template <detail::group_host Host, detail::group_body Body>
boost::asio::awaitable<detail::body_result_t<Body>> with_group(
    Host&& pool, detail::braced_group_options options, Body&& body,
    std::source_location origin = std::source_location::current()) {
  return with_group(std::forward<Host>(pool), options.own(), std::forward<Body>(body), origin);
}
template <detail::group_host Host, detail::group_body Body>
boost::asio::awaitable<detail::body_result_t<Body>> with_group(
    Host&& pool, Body&& body, std::source_location origin = std::source_location::current()) {
  return with_group(std::forward<Host>(pool), group_options(), std::forward<Body>(body), origin);
}

#endif

}  // namespace millrace
