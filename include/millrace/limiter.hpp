#pragma once

#include <millrace/detail/asio/acquisition.hpp>
#include <millrace/detail/limiter_base.hpp>
#include <millrace/duration.hpp>
#include <millrace/errors.hpp>
#include <millrace/limiter_options.hpp>
#include <millrace/stats.hpp>

#include <boost/asio/async_result.hpp>
#include <boost/system/error_code.hpp>
#include <chrono>
#include <cstddef>
#include <memory>
#include <utility>

namespace millrace {

/// A weighted semaphore, for bytes, connections or calls. It belongs to no pool, and serves its waiters in
/// order. The base holds `permit`, `try_acquire`, `set_capacity` and `stats`.
///
/// Thread-safe, but for the destructor. What a thread did before it gave a permit back is visible to whoever
/// gets that share next.
class limiter : public detail::limiter_base {
  using signature = void(boost::system::error_code, permit);

 public:
  /// Starts no thread. A bad option throws `std::invalid_argument` naming the field.
  explicit limiter(limiter_options options) : limiter_base(std::move(options)) {}

  /// Completes with `void(error_code, permit)` once `amount` is free. Fails with `errc::saturated` if that is
  /// more than the capacity or `max_waiters` are waiting, and with `operation_aborted` if it is cancelled.
  /// Destroying the limiter cancels it too.
  template <boost::asio::completion_token_for<signature> Token = detail::default_token>
  auto async_acquire(std::size_t amount, Token&& token = {}) {
    return async_acquire(amount, std::chrono::nanoseconds::max(), std::forward<Token>(token));
  }

  /// The same, but fails with `errc::expired` after `max_wait`. If that is zero or less, it does not wait.
  /// Fails with `errc::no_thread` if the timer thread cannot start. `max_wait` is in real time.
  template <boost::asio::completion_token_for<signature> Token = detail::default_token>
  auto async_acquire(std::size_t amount, any_duration max_wait, Token&& token = {}) {
    return detail::initiate<signature>(
        std::forward<Token>(token),
        [amount, limit = max_wait.checked("max_wait")](auto handler,
                                                       std::shared_ptr<detail::limiter_state> owner) {
          detail::start_acquisition(std::move(handler), std::move(owner), amount, limit);
        },
        std::shared_ptr(state()));
  }
};

}  // namespace millrace
