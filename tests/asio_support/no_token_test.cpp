#include "support/asio_harness.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/post.hpp>
#include <functional>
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

/// Runs a coroutine that can cancel itself, on this thread, and returns how it ended.
completion run_cancellable(const std::function<asio::awaitable<void>(const std::function<void()>&)>& body) {
  asio::io_context io;
  asio::cancellation_signal signal;
  const std::function<void()> cancel = [&] {
    asio::post(io, [&] { signal.emit(asio::cancellation_type::terminal); });
  };
  const probe ended;
  asio::co_spawn(io, body(cancel), asio::bind_cancellation_slot(signal.slot(), ended));
  run(io);
  return ended.result();
}

TEST(NoToken, ATaskThatACancelledCoroutineSubmitsEndsBeforeTheFrame) {
  thread_pool_executor pool(2);
  for (int round = 0; round < 100; ++round) {
    capture_watch second;
    const completion end = run_cancellable([&](const std::function<void()>& cancel) -> asio::awaitable<void> {
      int local = 0;
      const auto first = [&] {
        cancel();
        local = run_until_stopped();
      };
      co_await pool.submit(first);
      auto borrow = [&local, owned = second.capture()] { local = run_until_stopped(); };
      co_await pool.submit(std::move(borrow));
      must_not_run();
    });
    EXPECT_EQ(end.code, operation_aborted());
    ASSERT_TRUE(second.released());
  }
}

TEST(NoToken, ACancelledCoroutineStillGetsTheExceptionOfARunningTask) {
  thread_pool_executor pool(2);
  journal<int> started;
  const completion end = run_cancellable([&](const std::function<void()>& cancel) -> asio::awaitable<void> {
    auto running = pool.submit([&] {
      started.add(0);
      return run_until_stopped() + throw_error();
    });
    const auto first = [&] {
      EXPECT_TRUE(started.await_size(1));
      cancel();
      run_until_stopped();
    };
    co_await pool.submit(first);
    co_await std::move(running);
  });
  EXPECT_EQ(end.message, "the task failed");
}

TEST(NoToken, ACancelledCoroutineLeavesNoDelayedTaskOrMemberBehind) {
  scheduled_thread_pool_executor pool(1);
  task_group group(pool);
  const completion end = run_cancellable([&](const std::function<void()>& cancel) -> asio::awaitable<void> {
    const auto first = [&] {
      cancel();
      run_until_stopped();
    };
    co_await pool.submit(first);
    const blocker stuck(pool);
    EXPECT_THROW(co_await pool.schedule(1h, must_not_run), boost::system::system_error);
    EXPECT_THROW(co_await group.submit(must_not_run), boost::system::system_error);
    EXPECT_EQ(pool.stats().cancelled, 2U);
  });
  EXPECT_EQ(end.message, "");
}

TEST(NoToken, ACoroutineThatIgnoresCancellationGetsItsValue) {
  thread_pool_executor pool(1);
  int value = 0;
  run_cancellable([&](const std::function<void()>& cancel) -> asio::awaitable<void> {
    co_await asio::this_coro::throw_if_cancelled(false);
    const auto first = [&] {
      cancel();
      run_until_stopped();
    };
    co_await pool.submit(first);
    value = co_await pool.submit(answer);
  });
  EXPECT_EQ(value, 42);
}

}  // namespace
}  // namespace millrace::test
