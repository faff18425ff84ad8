// The limiter's code in docs/guide.

#include "support/asio_harness.hpp"

#include <millrace/limiter.hpp>

#include <atomic>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/detached.hpp>
#include <cstddef>
#include <memory>
#include <string>
#include <utility>

namespace millrace::test {
namespace {

asio::awaitable<std::string> read_body(std::size_t length) { co_return std::string(length, 'x'); }

TEST(LimiterManual, BoundsTheBytesOfBodies) {
  millrace::limiter memory({.name = "bodies", .capacity = 64 << 20});
  asio::io_context io;
  thread_pool_executor pool(1);
  std::size_t in_use_meanwhile = 0;
  const auto store = [&](const std::string& /*body*/) { in_use_meanwhile = memory.stats().in_use; };
  const auto upload = [&](std::size_t length) -> asio::awaitable<int> {
    auto acquired = co_await memory.async_acquire(length, 200ms, asio::as_tuple(asio::use_awaitable));
    auto& [error, permit] = acquired;
    if (error) co_return 503;  // Too large, or no room within 200 ms. The body is still unread.

    std::string body = co_await read_body(length);
    pool.execute([&store, body = std::move(body), held = std::move(permit)] { store(body); });
    co_return 202;
  };
  run(io, [&]() -> asio::awaitable<void> {
    const int small = co_await upload(100);
    const int vast = co_await upload(65 << 20);
    EXPECT_EQ(small, 202);
    EXPECT_EQ(vast, 503);
  });
  pool.join();
  EXPECT_EQ(in_use_meanwhile, 100U);
  EXPECT_EQ(memory.stats().in_use, 0U);
}

TEST(LimiterManual, LimitsARate) {
  millrace::limiter calls({.name = "calls", .capacity = 100});
  std::atomic<int> started = 0;
  const auto clock = std::make_shared<manual_clock>();
  scheduled_thread_pool_executor pool({.core_threads = 1, .clock = clock});
  const auto await_turn = [&]() -> asio::awaitable<void> {
    auto turn = co_await calls.async_acquire(1);
    pool.schedule(1s, [turn = std::move(turn)] {});  // Gives it back in a second.
  };
  const auto call = [&]() -> asio::awaitable<void> {
    co_await await_turn();
    ++started;
  };
  for (int count = 0; count < 250; ++count) asio::co_spawn(pool, call, asio::detached);
  for (const int expected : {100, 200, 250}) {
    ASSERT_TRUE(pool.wait_idle(patience));
    EXPECT_EQ(started, expected);
    clock->advance(1s);
  }
}

}  // namespace
}  // namespace millrace::test
