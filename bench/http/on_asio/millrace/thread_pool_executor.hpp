#pragma once

// Takes the place of Millrace's header, so that examples/http_server.cpp compiles unchanged against
// asio::thread_pool. It has only what that file uses.

#include <boost/asio/async_result.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <cstddef>
#include <exception>
#include <type_traits>
#include <utility>

namespace millrace {

struct pool_options {
  std::size_t core_threads = 0;
  std::size_t queue_capacity = 0;  ///< Ignored: Asio's queue has no bound.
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

}  // namespace millrace
