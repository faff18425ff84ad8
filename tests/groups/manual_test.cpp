// with_group(), spawn() and async_drain(), as a server uses them. docs/guide/requests.md quotes the first.

#include "support/asio_harness.hpp"

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <utility>
#include <vector>

namespace millrace::test {
namespace {

using asio::ip::tcp;

TEST(GroupsInTheManual, ARequest) {
  thread_pool_executor pool(2);
  asio::io_context io;
  run(io, [&]() -> asio::awaitable<void> {
    std::vector<int> totals(8);
    const auto fan_out = [&](millrace::task_group& request) -> asio::awaitable<void> {
      for (int& total : totals) request.execute([&total] { total = answer(); });
      co_return;
    };
    co_await millrace::with_group(pool, {.name = "statement", .max_running = 4, .timeout = 30s}, fan_out);
    EXPECT_EQ(totals, std::vector<int>(8, 42));
  });
}

TEST(GroupsInTheManual, Connections) {
  asio::io_context io;
  thread_pool_executor pool(1);
  tcp::acceptor acceptor(io, {asio::ip::address_v4::loopback(), 0});
  tcp::socket peer(io);
  peer.connect(acceptor.local_endpoint());
  bool served = false;
  const auto serve = [&](tcp::socket /*client*/) -> asio::awaitable<void> {
    acceptor.close();
    co_await pause(1ms);
    served = co_await pool.submit(answer) == 42;
  };

  run(io, [&]() -> asio::awaitable<void> {
    const auto accept = [&](millrace::task_group& connections) -> asio::awaitable<void> {
      while (acceptor.is_open()) {  // A signal handler closes it.
        auto accepted = co_await acceptor.async_accept(asio::as_tuple(asio::use_awaitable));
        auto& [error, socket] = accepted;
        if (error) {  // Perhaps out of descriptors, so do not spin.
          asio::steady_timer delay(io, 100ms);
          co_await delay.async_wait(asio::use_awaitable);
          continue;
        }
        auto session = [&, client = std::move(socket)]() mutable { return serve(std::move(client)); };
        connections.spawn(io.get_executor(), std::move(session));
      }
      co_await connections.async_drain(20s);  // Throws timed_out if it had to cancel some.
    };
    co_await millrace::with_group(pool, accept);
  });
  EXPECT_TRUE(served);
}

}  // namespace
}  // namespace millrace::test
