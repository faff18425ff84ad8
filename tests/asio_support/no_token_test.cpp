#include "support/asio_harness.hpp"

#include <vector>

namespace millrace::test {
namespace {

TEST(NoToken, EveryOperationOfAPoolCanBeAwaited) {
  asio::io_context io;
  journal<int> ran;
  scheduled_thread_pool_executor pool(1);
  const bounded_strand strand(pool, 1);
  const std::vector twice{answer, answer};
  const task_options named{.name = "named"};
  const auto add_one = ran.adder(1);
  run(io, [&]() -> asio::awaitable<void> {
    co_await pool.async_execute(add_one);
    co_await pool.async_execute(named, add_one);
    co_await pool.bounded_executor().async_execute({.name = "a name that is too long to be inline"}, add_one);
    ran.add(co_await pool.submit(answer));
    ran.add(co_await pool.schedule(1us, answer));
    ran.add(co_await strand.submit(answer));
    ran.add(co_await pool.async_invoke_any(twice));
    ran.add(co_await pool.async_invoke_any(twice, 1h));
    auto all = co_await pool.async_invoke_all(twice);
    ran.add(all.at(1).get());
    all = co_await pool.bounded_executor().async_invoke_all(twice, 1h);
    ran.add(all.at(1).get());
    co_await pool.async_shutdown(patience);
  });
  EXPECT_TRUE(pool.is_terminated());
  EXPECT_EQ(ran.entries(), (std::vector{1, 1, 1, 42, 42, 42, 42, 42, 42, 42}));
}

TEST(NoToken, AnOperationStartsOnlyWhenAwaitedAndThrowsItsError) {
  asio::io_context io;
  thread_pool_executor pool(1);
  static_cast<void>(pool.async_execute(must_not_run));
  static_cast<void>(pool.async_invoke_all(std::vector{must_not_run}));
  static_cast<void>(pool.async_shutdown(0s));
  EXPECT_FALSE(pool.is_shutdown());
  pool.join();
  const probe ended;
  asio::co_spawn(io, [&]() -> asio::awaitable<void> { co_await pool.async_execute(must_not_run); }, ended);
  run(io);
  EXPECT_EQ(ended.result().code, errc::shut_down);
}

}  // namespace
}  // namespace millrace::test
