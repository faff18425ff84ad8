#pragma once

#include "support/asio_harness.hpp"

#include <atomic>
#include <boost/asio/buffer.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <cstddef>
#include <functional>
#include <future>
#include <memory>
#include <stdexcept>
#include <utility>

namespace millrace::test {

#ifdef _WIN32
// There is no socketpair().
using pair_socket = asio::ip::tcp::socket;
inline void connect_sockets(pair_socket& first, pair_socket& second) {
  asio::ip::tcp::acceptor acceptor(first.get_executor(), {asio::ip::address_v4::loopback(), 0});
  first.connect(acceptor.local_endpoint());
  acceptor.accept(second);
  first.set_option(asio::ip::tcp::no_delay(true));
  // Thousands of pairs in TIME_WAIT would use up the ports. A destructor undoes Asio's `linger` option.
  const ::linger reset_on_close{.l_onoff = 1, .l_linger = 0};
  EXPECT_EQ(::setsockopt(second.native_handle(), SOL_SOCKET, SO_LINGER,
                         reinterpret_cast<const char*>(&reset_on_close), sizeof reset_on_close),
            0);
}
#else
using pair_socket = asio::local::stream_protocol::socket;
inline void connect_sockets(pair_socket& first, pair_socket& second) {
  asio::local::connect_pair(first, second);
}
#endif

/// Two connected sockets, both built on the pool.
struct socket_pair {
  explicit socket_pair(thread_pool_executor& pool) : sender(pool), receiver(pool) {
    connect_sockets(sender, receiver);
  }

  void send() { asio::write(sender, asio::buffer("x", 1)); }

  template <asio::completion_token_for<void(error_code, std::size_t)> Token>
  auto receive(Token&& token) {
    return asio::async_read(receiver, asio::buffer(&byte, 1), std::forward<Token>(token));
  }

  pair_socket sender, receiver;
  char byte = 0;
};

/// A handler for any operation, which ignores the outcome.
inline auto calling(std::function<void()> function) {
  return [function = std::move(function)](const auto&... /*outcome*/) { function(); };
}

/// A handler for any operation, which gives `done` the error code. It must run on a worker.
inline auto on_worker(thread_pool_executor& pool, probe done) {
  return [&pool, done = std::move(done)](error_code code, const auto&... /*results*/) {
    EXPECT_TRUE(pool.get_executor().running_in_this_thread());
    done(code);
  };
}

/// The value of `result`, or an exception in place of a hang.
template <class T>
T value_of(std::future<T> result) {
  if (result.wait_for(patience) != std::future_status::ready) {
    throw std::runtime_error("the operation never completed");
  }
  return result.get();
}

/// Keeps a socket busy until it is destroyed: each completion calls `step`, and starts the next read.
class busy_socket {
 public:
  explicit busy_socket(
      thread_pool_executor& pool, std::function<void()> step = [] {})
      : pair_(pool), step_(std::move(step)) {
    next();
  }
  busy_socket(const busy_socket&) = delete;
  busy_socket& operator=(const busy_socket&) = delete;
  ~busy_socket() {
    ending_ = true;
    EXPECT_TRUE(eventually([this] { return ended_.load(); }));
  }

  /// False if there have not been `count` more completions after `patience`.
  [[nodiscard]] bool await_reads(std::size_t count) const {
    return eventually([this, goal = reads_ + count] { return reads_ >= goal; });
  }

 private:
  void next() {
    pair_.send();
    pair_.receive([this](error_code code, std::size_t /*size*/) {
      EXPECT_EQ(code, success);
      step_();
      ++reads_;
      if (!code && !ending_) return next();
      ended_ = true;
    });
  }

  socket_pair pair_;
  std::function<void()> step_;
  std::atomic<std::size_t> reads_ = 0;
  std::atomic<bool> ending_ = false, ended_ = false;
};

}  // namespace millrace::test
