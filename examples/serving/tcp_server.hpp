#pragma once

#include <millrace/thread_pool_executor.hpp>
#include <serving/connection.hpp>
#include <serving/settings.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <cstddef>
#include <functional>
#include <list>

namespace serving {

/// What a new client meets at the limit on connections, or when descriptors run out.
enum class when_full {
  wait,           ///< It waits in the kernel's backlog until another leaves.
  close_quietest  ///< It takes the place of the client that has kept the server waiting longest.
};

struct protocol {
  std::function<asio::awaitable<void>(connection&)> serve;
  std::size_t input_limit = 0;  ///< For each connection.
  when_full on_full = when_full::wait;
};

/// Listens on 127.0.0.1 and runs a coroutine for each client, until its pool is shut down. SIGINT or SIGTERM
/// calls the pool's `shutdown()`, and a second one its `stop()`.
class tcp_server {
 public:
  /// Throws `std::runtime_error`, naming the address, if it cannot listen.
  tcp_server(asio::io_context& io, millrace::thread_pool_executor& pool, const settings& options,
             protocol speaks);

  [[nodiscard]] asio::ip::tcp::endpoint address() const { return acceptor_.local_endpoint(); }

  /// Runs `io` on this thread. Returns when the last connection has ended and the pool has terminated.
  void run();

 private:
  asio::awaitable<void> accept_until_stopped();
  asio::awaitable<void> recover_from(error_code failure);
  asio::awaitable<error_code> wait_for_change(connection::clock::time_point until);
  void start_serving(asio::ip::tcp::socket socket);
  void close_quietest_beyond(std::size_t limit);
  void watch_signals();
  void stop_accepting();

  asio::io_context& io_;
  millrace::thread_pool_executor& pool_;
  protocol protocol_;
  std::size_t max_connections_;
  std::chrono::milliseconds idle_timeout_;
  asio::ip::tcp::acceptor acceptor_;
  asio::signal_set signals_;
  asio::steady_timer changed_;  // Cancelled when a connection ends or the server stops.
  std::list<connection> connections_;
  error_code last_reported_;
};

}  // namespace serving
