#pragma once

#include <millrace/detail/asio/async_submission.hpp>
#include <millrace/detail/asio/completion.hpp>
#include <millrace/detail/braced_options.hpp>
#include <millrace/detail/group_base.hpp>
#include <millrace/group_options.hpp>
#include <millrace/thread_pool_executor.hpp>

#include <concepts>
#include <exception>
#include <memory>
#include <optional>
#include <source_location>
#include <type_traits>
#include <utility>

namespace millrace {
namespace detail {

template <class T>
concept group_host = std::derived_from<std::remove_reference_t<T>, thread_pool_executor> ||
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

  /// `join()` without blocking. Completes with `void(std::exception_ptr)`. Cancelling it cancels the group,
  /// and it still waits for the members.
  template <boost::asio::completion_token_for<void(std::exception_ptr)> Token = detail::default_token>
  auto async_join(Token&& token = {}) {
    return detail::initiate<void(std::exception_ptr)>(
        std::forward<Token>(token), [group = core()]<class Handler>(Handler handler) {
          auto slot = boost::asio::get_associated_cancellation_slot(handler);
          auto joined = std::make_shared<detail::join_handler<Handler>>(std::move(handler), *group.pool);
          if (slot.is_connected()) slot.assign(cancel_join<Handler>{group.state, joined});
          detail::join_and_notify(group, std::move(joined));
        });
  }

 private:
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

}  // namespace millrace
