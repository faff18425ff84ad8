#pragma once

#include <millrace/detail/asio/asio_driver.hpp>
#include <millrace/detail/asio/async_submission.hpp>
#include <millrace/detail/asio/blocking_executor.hpp>
#include <millrace/detail/asio/bounded_executor.hpp>
#include <millrace/detail/asio/completion.hpp>
#include <millrace/detail/asio/handler_executor.hpp>
#include <millrace/detail/asio/pool_strand.hpp>
#include <millrace/detail/pool_base.hpp>
#include <millrace/options.hpp>

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <concepts>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <utility>

namespace millrace {
namespace detail {

/// Never satisfied with a Boost that has no `execution_context::service_maker`.
template <class Maker, class Context = boost::asio::execution_context>
concept service_maker = std::derived_from<Maker, typename Context::service_maker>;

}  // namespace detail

/// A bounded, elastic thread pool that is an Asio execution context.
///
/// Tasks enter by `execute`, `try_execute`, `async_execute`, `submit` and `bounded_executor()`, and may be
/// refused. Handlers enter by `get_executor()`, as in `asio::post(pool, f)`, and never are. The bases hold
/// the rest: `pool_control`, the life cycle in `detail::pool_base`, and the two `submission` templates.
///
/// It is an `io_context` only so that its workers can poll. For code that wants one, call `get_io_context()`.
///
/// Thread-safe, but for the destructor. It must outlive its strands, I/O objects and bound operations.
class thread_pool_executor : public boost::asio::io_context,
                             public detail::async_submission<detail::pool_base> {
 public:
  /// Runs handlers, which are never refused. Use it for strands, I/O objects and coroutines.
  using executor_type = detail::handler_executor;
  /// Submits tasks, which may be refused. It cannot configure or close the pool.
  using bounded_executor_type = detail::bounded_executor;

  /// Starts no thread. A bad option throws `std::invalid_argument` naming the field.
  explicit thread_pool_executor(pool_options options = {}) : thread_pool_executor(std::move(options), {}) {}
  // Volatile, so that `{}` cannot bind to it and `thread_pool_executor pool({})` has one meaning.
  thread_pool_executor(const volatile thread_pool_executor&) = delete;

  /// Sets both `core_threads` and `max_threads`. A count out of range throws `std::invalid_argument`.
  explicit thread_pool_executor(std::integral auto threads) : thread_pool_executor(sized(threads)) {}

  /// As above, but first lets `services`, an `asio::execution_context::service_maker`, add its services.
  thread_pool_executor(pool_options options, const detail::service_maker auto& services)
      : thread_pool_executor(std::move(options), {}, services) {}
  thread_pool_executor(std::integral auto threads, const detail::service_maker auto& services)
      : thread_pool_executor(sized(threads), services) {}

  /// Finishes the accepted tasks that are due, then stops. Does not wait for outstanding I/O.
  virtual ~thread_pool_executor() {
    close();
    if (left_behind()) {
      leak_services();  // The parent's threads may hold their locks.
      return;
    }
    // Shutting the services down posts handlers, whose destructors still need those services.
    execution_context::shutdown();
    discard_handlers();
    inside_io_operation() ? leak_services() : execution_context::destroy();
  }

  using detail::pool_base::run;
  using detail::pool_base::shutdown;
  using detail::pool_base::stop;

  /// The executor that Asio uses for this pool. Its work bypasses the queue's bound and the rejection policy.
  [[nodiscard]] executor_type get_executor() noexcept {
    detail::expose_context(core());
    return executor_type(detail::tagged_pool(core()));
  }

  /// From now on the pool runs whatever is started on this context, whose `run()`, `stop()` and `restart()`
  /// are not the caller's to call. Throws `std::system_error` if the I/O thread cannot start.
  [[nodiscard]] io_context& get_io_context() {
    detail::share_context(core());
    return *this;
  }

  /// The name that `asio::thread_pool` also has for `get_executor()`.
  [[nodiscard]] executor_type executor() noexcept { return get_executor(); }
  /// The name that `asio::thread_pool` also has for `join()`. Throws as that does.
  void wait() { join(); }

  /// An executor whose work is subject to the queue's bound and the rejection policy.
  [[nodiscard]] bounded_executor_type bounded_executor() noexcept {
    return bounded_executor_type(detail::tagged_pool(core()));
  }

  /// `shutdown_gracefully()` without blocking. Completes with `void(error_code)`: success on termination, or
  /// `asio::error::timed_out` after `stop()`. The handler needs an executor other than this pool's. Throws
  /// `std::system_error` if the thread that times `grace` cannot start.
  template <boost::asio::completion_token_for<void(boost::system::error_code)> Token = detail::default_token>
  auto async_shutdown(any_duration grace, Token&& token = {}) {
    return detail::initiate<void(boost::system::error_code)>(
        std::forward<Token>(token),
        [pool = &core(), limit = grace.checked("grace")]<class Handler>(Handler handler) {
          detail::shutdown_and_notify(
              *pool, limit, std::make_shared<detail::handler_callback<Handler>>(std::move(handler), *pool));
        });
  }

 protected:
  thread_pool_executor(pool_options options, schedule_options scheduling)
      : async_submission(std::move(options), scheduling, {this, &detail::asio_driver::run_in_frame}) {
    detail::asio_driver::install(*this, core());
  }

  // The base makes them, since a configuration must precede every service that reads it.
  thread_pool_executor(pool_options options, schedule_options scheduling,
                       const detail::service_maker auto& services)
      : io_context(services),
        async_submission(std::move(options), scheduling, {this, &detail::asio_driver::run_in_frame}) {
    detail::asio_driver::install(*this, core());
  }

  static pool_options sized(std::integral auto threads) {
    if (threads < 1) throw std::invalid_argument("millrace: threads (max_threads) must be at least 1");
    const auto count = static_cast<std::size_t>(threads);
    return {.core_threads = count, .max_threads = count};
  }

 private:
  friend class bounded_strand;

  /// Leaves an empty context in place of this one, for `~io_context()` to destroy.
  void leak_services() { std::construct_at(static_cast<io_context*>(this)); }

  // These hide members of `io_context` that would run or feed it behind the pool's back.
  void run_for() = delete;
  void run_until() = delete;
  void run_one() = delete;
  void run_one_for() = delete;
  void run_one_until() = delete;
  void poll() = delete;
  void poll_one() = delete;
  void stopped() = delete;
  void restart() = delete;
  void reset() = delete;
  void dispatch() = delete;
  void post() = delete;
  void wrap() = delete;
};

namespace detail {

inline pool_base& base_of(thread_pool_executor& pool) noexcept { return pool; }

}  // namespace detail
}  // namespace millrace

namespace boost::asio {

// Asio's conversions share the state of one of its own strands. These put a new one on top of the pool's, so
// their handlers are still that strand's. They need the pool's type to be complete.
template <>
template <>
inline strand<any_io_executor>::strand(const strand<millrace::detail::handler_executor>& other) noexcept
    : strand(any_io_executor(other)) {}

template <>
template <>
inline strand<any_io_executor>::strand(strand<millrace::detail::handler_executor>&& other) noexcept
    : strand(any_io_executor(std::move(other))) {}

template <>
template <>
inline strand<any_io_executor>& strand<any_io_executor>::operator=(
    const strand<millrace::detail::handler_executor>& other) noexcept {
  return *this = strand(other);
}

template <>
template <>
inline strand<any_io_executor>& strand<any_io_executor>::operator=(
    strand<millrace::detail::handler_executor>&& other) noexcept {
  return *this = strand(std::move(other));
}

// What `make_strand(socket.get_executor())` comes to, for a socket on a strand.
template <>
template <>
inline strand<strand<millrace::detail::handler_executor>>::strand(
    const strand<millrace::detail::handler_executor>& other) noexcept
    : executor_(other), impl_(create_implementation(executor_)) {}

template <>
template <>
inline strand<strand<millrace::detail::handler_executor>>::strand(
    strand<millrace::detail::handler_executor>&& other) noexcept
    : executor_(std::move(other)), impl_(create_implementation(executor_)) {}

}  // namespace boost::asio
