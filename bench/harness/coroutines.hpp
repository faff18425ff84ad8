#pragma once

#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <cstddef>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <latch>
#include <utility>

namespace bench {

namespace asio = boost::asio;

/// A known number of coroutines, whose end another thread can wait for.
class coroutine_group {
 public:
  explicit coroutine_group(std::size_t count) : running_(static_cast<std::ptrdiff_t>(count)) {}

  void spawn(const auto& executor, asio::awaitable<void> body) {
    asio::co_spawn(executor, std::move(body), [this](const std::exception_ptr& error) {
      if (error) fail(error);
      running_.count_down();
    });
  }

  void wait() const { running_.wait(); }

 private:
  // Ends the process, because the other coroutines may be waiting for the one that failed.
  [[noreturn]] static void fail(const std::exception_ptr& error) {
    try {
      std::rethrow_exception(error);
    } catch (const std::exception& cause) {
      std::cerr << "a coroutine failed: " << cause.what() << '\n';
    }
    std::_Exit(1);
  }

  std::latch running_;
};

}  // namespace bench
