#pragma once

#include <millrace/limiter.hpp>
#include <millrace/task_group.hpp>
#include <serving/connection.hpp>
#include <serving/settings.hpp>

#include <boost/asio/awaitable.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/signal_set.hpp>
#include <chrono>
#include <cstddef>
#include <functional>
#include <stop_token>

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

/// Listens on 127.0.0.1 and runs a coroutine for each client. SIGINT or SIGTERM
/// calls the pool's `shutdown()`. A second one, or the end of the grace, calls its `stop()`.
class tcp_server {
 public:
  /// Throws `std::runtime_error`, naming the address, if it cannot listen.
  tcp_server(asio::io_context& io, millrace::thread_pool_executor& pool, const settings& options,
             protocol speaks);

  [[nodiscard]] asio::ip::tcp::endpoint address() const { return acceptor_.local_endpoint(); }
  [[nodiscard]] const millrace::limiter& connections() const noexcept { return connections_; }
  [[nodiscard]] const millrace::pool_control& clients_pool() const noexcept { return clients_pool_; }

  /// Runs `io` on this thread. Returns when the last connection has ended and the pool has terminated.
  void run();

 private:
  asio::awaitable<void> accept_clients();
  asio::awaitable<millrace::limiter::permit> wait_for_place();
  asio::awaitable<void> recover_from(error_code failure);
  asio::awaitable<void> serve(asio::ip::tcp::socket socket);
  void close_quietest();
  void begin_shutdown();

  asio::io_context& io_;
  millrace::thread_pool_executor& pool_;
  protocol protocol_;
  std::chrono::milliseconds idle_timeout_, grace_;
  asio::ip::tcp::acceptor acceptor_;
  asio::signal_set signals_;
  millrace::limiter connections_;
  connection::waiting_line waiting_;
  std::stop_source closing_;
  error_code last_reported_;
  // The clients belong to a pool that never starts a worker. In `pool_` they would count as tasks, and its
  // stop() would cancel them before they could tell anyone that it has dropped their work.
  millrace::thread_pool_executor clients_pool_{{.name = "clients", .max_coroutines = millrace::unbounded}};
  millrace::task_group clients_{clients_pool_};
};

}  // namespace serving
