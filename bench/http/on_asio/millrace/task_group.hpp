#pragma once

// Takes the place of Millrace's header, so that examples/http_server.cpp compiles unchanged against
// asio::thread_pool. It has only what that file uses.

#include <utility>  // Boost 1.81's awaitable.hpp needs it first.

#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <cstddef>
#include <exception>
#include <type_traits>

namespace millrace {

inline constexpr std::size_t unbounded = 0;

struct pool_options {
  std::size_t core_threads = 0;
  std::size_t queue_capacity = 0, max_coroutines = 0;  ///< Ignored: Asio has no bounds.
};

/// Never thrown.
class rejected_execution : public std::exception {};

class thread_pool_executor : public boost::asio::thread_pool {
 public:
  explicit thread_pool_executor(pool_options options) : thread_pool(options.core_threads) {}

  void run() { join(); }
  void shutdown() {}  // join() returns when no work is left.

  /// The least that a user of Asio could write: two posts, with no exceptions and no cancellation.
  template <class F, class Token>
  auto submit(F function, const Token& token) {
    namespace asio = boost::asio;
    const auto start = [this, function](auto handler) {
      auto home = asio::make_work_guard(handler);
      asio::post(*this, [function, home = std::move(home), handler = std::move(handler)]() mutable {
        asio::post(home.get_executor(), [result = function(), handler = std::move(handler)]() mutable {
          std::move(handler)(result);
        });
      });
    };
    return asio::async_initiate<const Token&, void(std::invoke_result_t<F>)>(start, token);
  }
};

/// Keeps no count, since the pool's join() waits for the coroutines.
struct task_group {
  template <class F>
  void spawn(const boost::asio::any_io_executor& executor, F function) const {
    boost::asio::co_spawn(executor, std::move(function), boost::asio::detached);
  }
};

template <class Body>
boost::asio::awaitable<void> with_group(thread_pool_executor& /*pool*/, Body body) {
  task_group group;
  co_await body(group);
}

}  // namespace millrace
