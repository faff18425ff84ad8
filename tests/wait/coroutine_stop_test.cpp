// What a stop does to a wait for a coroutine task.

#include "support/asio_harness.hpp"
#include "support/sleeping_coroutines.hpp"

#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <memory>
#include <stop_token>
#include <thread>
#include <tuple>
#include <vector>

namespace millrace::test {
namespace {

class WaitForACoroutine : public testing::Test {
 protected:
  auto sleeper() {
    return [this] { return sleep_until_cancelled(started); };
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
    co_await pause(0s);
    hold();
    co_return co_await sleep_until_cancelled(started);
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
      return sleep_until_cancelled(started);
    };
    return pool.submit(stop_and_start).get();
  });
  ASSERT_TRUE(waiter.wait_for(patience));
  EXPECT_EQ(error_of(waiter), asio::error::operation_aborted);
}

TEST_F(WaitForACoroutine, StopReachesAChildOnABusyStrand) {
  const auto strand = asio::make_strand(pool);
  auto parent = pool.submit([&]() -> asio::awaitable<int> {
    co_return co_await asio::co_spawn(strand, sleep_until_cancelled(started), asio::use_awaitable);
  });
  ASSERT_TRUE(started.await_size(1));
  gate busy;
  std::atomic<bool> ran_after_stop{false};
  asio::post(strand, busy.waiter());
  ASSERT_TRUE(busy.await_arrivals());
  asio::post(strand, [&] { ran_after_stop = true; });
  pool.stop();
  EXPECT_FALSE(parent.wait_for(20ms));
  busy.open();
  EXPECT_TRUE(parent.wait_for(patience));
  pool.join();
  EXPECT_FALSE(ran_after_stop);
}

TEST_F(WaitForACoroutine, StopReachesAChildOnABoundedStrand) {
  bounded_strand strand(pool, 4);
  auto parent = pool.submit(
      [&]() -> asio::awaitable<int> { co_return co_await strand.submit(sleeper(), asio::use_awaitable); });
  ASSERT_TRUE(started.await_size(1));
  pool.stop();
  EXPECT_TRUE(parent.wait_for(patience));
  pool.join();
}

TEST_F(WaitForACoroutine, ASlowShutdownCallbackLeavesItTimeToUnwind) {
  auto suspended = pool.submit(sleeper());
  ASSERT_TRUE(started.await_size(1));
  const std::stop_callback slow(pool.shutdown_token(), [] { std::this_thread::sleep_for(1200ms); });
  pool.stop();
  pool.join();
  EXPECT_TRUE(suspended.ready());
}

}  // namespace
}  // namespace millrace::test
