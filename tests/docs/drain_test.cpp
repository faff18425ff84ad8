// The server that drains its connections in docs/guide/shutdown.md.

#include "support/asio_harness.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/read_until.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/write.hpp>
#include <csignal>
#include <future>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

namespace millrace::test::drain_page {
namespace {

using asio::ip::tcp;

std::string read_to_the_end(tcp::socket& socket) {
  std::string text;
  error_code end;
  asio::read(socket, asio::dynamic_buffer(text), end);
  return text;
}

TEST(ShutdownPage, AFullServerClosesIdleConnectionsAndFinishesItsRequests) {
  asio::io_context io;
  gate held;
  thread_pool_executor pool(1);
  tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  limiter places({.capacity = 2});
  const auto read_line = [](tcp::socket& socket, std::string& input) {
    return asio::async_read_until(socket, asio::dynamic_buffer(input), '\n', asio::use_awaitable);
  };
  const auto answer_line = [&](tcp::socket& socket, std::string& input) -> asio::awaitable<void> {
    auto slow_step = held.waiter();
    co_await pool.submit(std::move(slow_step), asio::use_awaitable);
    co_await pool.submit(answer, asio::use_awaitable);  // A pool that was shut down would reject this.
    co_await asio::async_write(socket, asio::dynamic_buffer(input), asio::use_awaitable);
  };

  asio::signal_set signals(io, SIGINT, SIGTERM);
  std::stop_source closing;

  const auto serve = [&](tcp::socket socket) -> asio::awaitable<void> {
    std::string input;
    try {
      while (!closing.stop_requested()) {
        {
          const std::stop_callback wake_if_idle(closing.get_token(), [&socket] { socket.cancel(); });
          co_await read_line(socket, input);
        }
        co_await answer_line(socket, input);
      }
    } catch (const std::exception&) {
      co_return;  // The client left, or was idle.
    }
  };

  const auto accept_all = [&](millrace::task_group& server) -> asio::awaitable<void> {
    while (acceptor.is_open()) {
      auto place = co_await places.async_acquire(1, asio::use_awaitable);
      auto accepted = co_await acceptor.async_accept(asio::as_tuple(asio::use_awaitable));
      auto& [error, socket] = accepted;
      if (error) {  // Closed, or out of descriptors. Do not spin.
        asio::steady_timer delay(io, 100ms);
        co_await delay.async_wait(asio::use_awaitable);
        continue;
      }
      auto session = [&, client = std::move(socket), permit = std::move(place)]() mutable {
        return serve(std::move(client));
      };
      server.spawn({.name = "connection"}, io.get_executor(), std::move(session));
    }
  };

  const auto until_signal = [&](millrace::task_group& server) -> asio::awaitable<void> {
    server.spawn({.name = "accept"}, io.get_executor(), [&] { return accept_all(server); });
    co_await signals.async_wait(asio::use_awaitable);
    acceptor.close();
    closing.request_stop();
    co_await server.async_drain(20s);  // Throws timed_out if it had to cancel some.
  };
  std::future<void> drained = asio::co_spawn(io, millrace::with_group(pool, until_signal), asio::use_future);

  asio::io_context clients;
  tcp::socket idle(clients), busy(clients);
  idle.connect(acceptor.local_endpoint());
  busy.connect(acceptor.local_endpoint());
  asio::write(busy, asio::buffer("a\n", 2));
  const std::jthread serving([&io] { io.run(); });
  EXPECT_TRUE(held.await_arrivals());
  EXPECT_TRUE(eventually([&] { return places.stats().waiters == 1; }));

  EXPECT_EQ(std::raise(SIGTERM), 0);
  EXPECT_EQ(read_to_the_end(idle), "");
  held.open();
  EXPECT_EQ(read_to_the_end(busy), "a\n");
  EXPECT_NO_THROW(drained.get());
}

}  // namespace
}  // namespace millrace::test::drain_page
