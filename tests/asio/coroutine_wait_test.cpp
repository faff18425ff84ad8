// A worker that waits for a coroutine task. This program makes no group, since that alone would let workers
// run the steps of every coroutine.

#include "asio/harness.hpp"

#include <atomic>
#include <boost/asio/post.hpp>
#include <memory>
#include <tuple>
#include <vector>

namespace millrace::test {
namespace {

/// Suspends for good, whatever is asked of it.
asio::awaitable<int> sleep_through_a_stop(journal<int>& started) {
  co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
  started.add(0);
  co_await pause(1h);
  co_return 0;
}

class WaitForACoroutine : public testing::Test {
 protected:
  auto sleeper() {
    return [this] { return sleep_through_a_stop(started); };
  }

  void expect_that_stop_ends(future<int> waiter, std::size_t coroutines = 1) {
    ASSERT_TRUE(started.await_size(coroutines));
    pool.stop();
    ASSERT_TRUE(waiter.wait_for(patience));
    EXPECT_EQ(error_of(waiter), asio::error::operation_aborted);
    EXPECT_TRUE(pool.await_termination(patience));
    EXPECT_EQ(pool.stats().abandoned, coroutines);
    EXPECT_TRUE(counters_balance(pool));
  }

  journal<int> started;
  scheduled_thread_pool_executor pool{3};
};

TEST_F(WaitForACoroutine, StopEndsGet) {
  expect_that_stop_ends(pool.submit([this] { return pool.submit(sleeper()).get(); }));
}

TEST_F(WaitForACoroutine, StopEndsGetOfAScheduledOne) {
  expect_that_stop_ends(pool.submit([this] { return pool.schedule(0s, sleeper()).get(); }));
}

TEST_F(WaitForACoroutine, StopEndsInvokeAny) {
  expect_that_stop_ends(pool.submit([this] { return pool.invoke_any(std::vector(2, sleeper())); }), 2);
}

TEST_F(WaitForACoroutine, StopFailsOneThatIsRunningOnlyOnceItSuspends) {
  gate inside;
  auto suspended = pool.submit([this, hold = inside.waiter()]() -> asio::awaitable<int> {
    co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
    co_await pause(0s);
    hold();
    co_return co_await sleep_through_a_stop(started);
  });
  gate waiting;
  waiting.open();
  auto waiter = pool.submit([&suspended, arrive = waiting.waiter()] {
    arrive();
    return suspended.get();
  });
  ASSERT_TRUE(inside.await_arrivals() && waiting.await_arrivals());
  pool.stop();
  EXPECT_FALSE(waiter.ready()) << "it may still use the waiter's variables";
  inside.open();
  ASSERT_TRUE(waiter.wait_for(patience));
  EXPECT_EQ(error_of(waiter), asio::error::operation_aborted);
}

TEST_F(WaitForACoroutine, StopFailsOneOnlyOnceTheTaskThatItAwaitsHasEnded) {
  gate inside;
  const auto child = [&]() -> asio::awaitable<void> {
    const auto hold = inside.waiter();
    co_await pool.submit(hold, asio::use_awaitable);
  };
  auto suspended = pool.submit(child);
  ASSERT_TRUE(inside.await_arrivals());
  auto waiter = pool.submit([&] { suspended.wait(); });
  pool.stop();
  EXPECT_FALSE(suspended.ready()) << "the task may still use the waiter's variables";
  inside.open();
  EXPECT_TRUE(pool.await_termination(patience));
  EXPECT_TRUE(suspended.ready() && waiter.ready());
}

TEST_F(WaitForACoroutine, StopFailsNestedOnesFromTheInsideOut) {
  journal<int> ended;
  const auto middle = [&] {
    pool.submit(sleeper()).wait();
    ended.add(1);
  };
  const auto outer = [&]() -> asio::awaitable<void> { co_await pool.submit(middle, asio::use_awaitable); };
  auto waiter = pool.submit([&] {
    pool.submit(outer).wait();
    return ended.size();
  });
  ASSERT_TRUE(started.await_size(1) && pool.wait_quiescent(patience));
  pool.stop();
  ASSERT_TRUE(waiter.wait_for(patience));
  EXPECT_EQ(waiter.get(), 1U);
  EXPECT_TRUE(pool.await_termination(patience));
}

TEST_F(WaitForACoroutine, StopFailsAWholeInnerBatchBeforeTheOuterOne) {
  journal<int> ended;
  const auto outer = [&]() -> asio::awaitable<void> {
    std::ignore = error_thrown_by([&] { pool.invoke_all(std::vector(2, sleeper())); });
    ended.add(1);
    co_return;
  };
  auto waiter = pool.submit([&] {
    pool.submit(outer).wait();
    return ended.size();
  });
  ASSERT_TRUE(started.await_size(2) && pool.wait_quiescent(patience));
  pool.stop();
  ASSERT_TRUE(waiter.wait_for(patience));
  EXPECT_EQ(waiter.get(), 1U);
}

TEST_F(WaitForACoroutine, ATaskThatDestroysTheStoppedPoolEndsTheWait) {
  auto doomed = std::make_unique<thread_pool_executor>(3);
  auto waiter = doomed->submit([this, &own = *doomed] { return own.submit(sleeper()).get(); });
  ASSERT_TRUE(started.await_size(1));
  journal<int> destroyed;
  doomed->execute([&] {
    doomed->stop();
    doomed.reset();
    destroyed.add(1);
  });
  ASSERT_TRUE(destroyed.await_size(1));
  EXPECT_EQ(error_of(waiter), asio::error::operation_aborted);
}

TEST_F(WaitForACoroutine, StopWhileOneIsStartingEndsTheWait) {
  auto waiter = pool.submit([this] {
    const auto stop_and_start = [this] {
      pool.stop();
      return sleep_through_a_stop(started);
    };
    return pool.submit(stop_and_start).get();
  });
  ASSERT_TRUE(waiter.wait_for(patience));
  EXPECT_EQ(error_of(waiter), asio::error::operation_aborted);
}

TEST(WaitAtATenantsLimit, ReachesWhatTheCoroutineAwaits) {
  thread_pool_executor pool({.core_threads = 2, .queue = queues::fair({.max_running = 1})});
  const auto child = [&pool]() -> asio::awaitable<int> { co_return co_await pool.submit(answer); };
  auto result = pool.submit([&] { return pool.submit(child).get(); });
  ASSERT_TRUE(result.wait_for(patience));
  EXPECT_EQ(result.get(), 42);
}

TEST(WaitAtATenantsLimit, InvokeAnyRunsCoroutines) {
  thread_pool_executor pool({.core_threads = 2, .queue = queues::fair({.max_running = 1})});
  const auto child = [&pool]() -> asio::awaitable<int> { co_return co_await pool.submit(answer); };
  auto result = pool.submit([&] { return pool.invoke_any(std::vector(2, child)); });
  ASSERT_TRUE(result.wait_for(patience));
  EXPECT_EQ(result.get(), 42);
}

TEST(WaitAtATenantsLimit, InvokeAnyGetsPastACoroutineThatNeverAnswers) {
  for (const std::size_t workers : {1U, 2U}) {
    scheduled_thread_pool_executor pool({.core_threads = workers, .queue = queues::fair({.max_running = 1})});
    const auto candidate = [&pool](bool answers) {
      return [&pool, answers]() -> asio::awaitable<int> {
        if (!answers) co_await pool.schedule(1h, answer, asio::use_awaitable);
        co_return co_await pool.submit(answer);
      };
    };
    auto result =
        pool.submit([&] { return pool.invoke_any(std::vector{candidate(false), candidate(true)}); });
    ASSERT_TRUE(result.wait_for(patience));
    EXPECT_EQ(result.get(), 42);
  }
}

TEST(WaitAtATenantsLimit, InvokeAnyGetsPastACoroutineThatKeepsYielding) {
  thread_pool_executor pool({.core_threads = 1, .queue = queues::fair({.max_running = 1})});
  const auto candidate = [](bool answers) {
    return [answers]() -> asio::awaitable<int> {
      if (answers) co_return 42;
      const auto own = co_await asio::this_coro::executor;
      for (;;) co_await asio::post(own, asio::use_awaitable);
    };
  };
  auto result = pool.submit([&] { return pool.invoke_any(std::vector{candidate(false), candidate(true)}); });
  ASSERT_TRUE(result.wait_for(patience));
  EXPECT_EQ(result.get(), 42);
}

TEST(WaitBelowATenantsLimit, RunsNoHandlerThatIsNotTheCoroutines) {
  thread_pool_executor pool({.core_threads = 2, .queue = queues::fair({.max_running = 8})});
  std::atomic<bool> handler_ran{false};
  asio::steady_timer never_set(pool, time_point::max());
  blocker busy(pool);
  const auto child = [&]() -> asio::awaitable<void> {
    asio::post(pool, [&] { handler_ran = true; });
    co_await never_set.async_wait(asio::use_awaitable);
  };
  auto result = pool.submit([&] {
    pool.submit({.timeout = 50ms}, child).wait();
    return handler_ran.load();
  });
  ASSERT_TRUE(result.wait_for(patience));
  EXPECT_FALSE(result.get());
  busy.open();
  pool.join();
}

}  // namespace
}  // namespace millrace::test
