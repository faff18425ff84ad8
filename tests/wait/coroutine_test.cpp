// Waits for the result of a coroutine task.

#include "support/asio_harness.hpp"
#include "support/fallible_threads.hpp"
#include "support/latch.hpp"

#include <atomic>
#include <boost/asio/post.hpp>
#include <vector>

namespace millrace::test {
namespace {

TEST(WaitAtATenantsLimit, ReachesWhatTheCoroutineAwaits) {
  for (const bool sleeps_first : {false, true}) {
    SCOPED_TRACE(sleeps_first ? "after a sleep" : "at once");
    thread_pool_executor pool({.core_threads = 2, .queue = queues::fair({.max_running = 1})});
    const auto child = [&]() -> asio::awaitable<int> {
      if (sleeps_first) co_await pause(1ms);
      co_return co_await pool.submit(answer);
    };
    auto result = pool.submit([&] { return pool.submit(child).get(); });
    ASSERT_TRUE(result.wait_for(patience));
    EXPECT_EQ(result.get(), 42);
  }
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

TEST(GetOfACoroutine, OnEveryWorkerNeedsNoOtherThread) {
  for (const std::size_t workers : {1U, 4U}) {
    fallible_threads threads;
    thread_pool_executor pool({.core_threads = workers, .threads = threads.factory()});
    latch all_workers(workers);
    const auto child = []() -> asio::awaitable<int> {
      co_await pause(1ms);
      co_await pause(15ms);
      co_return 42;
    };
    const auto parent = [&] {
      all_workers.arrive_and_wait();
      threads.fail();
      return pool.submit(child).get();
    };
    for (future<int>& result : pool.invoke_all(std::vector(workers, parent))) EXPECT_EQ(result.get(), 42);
    EXPECT_EQ(threads.started(), workers);
  }
}

TEST(GetOfACoroutine, InALoopLeavesNothingQueued) {
  thread_pool_executor pool(1);
  const auto child = []() -> asio::awaitable<void> {
    co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
  };
  auto left = pool.submit([&] {
    for (int count = 0; count < 1000; ++count) pool.submit(child).get();
    return pool.stats().pending_handlers;
  });
  EXPECT_EQ(left.get(), 0U);
}

TEST(GetOfACoroutine, ThrowsIfWhatItAwaitsCanHaveNoThread) {
  fallible_threads threads;
  thread_pool_executor pool({.core_threads = 1, .threads = threads.factory()});
  const auto child = [&]() -> asio::awaitable<void> {
    co_await pool.submit(must_not_run, asio::use_awaitable);
  };
  auto parent = pool.submit([&] {
    threads.fail();
    const auto result = pool.submit(child);
    const error_code error = error_thrown_by([&] { result.wait(); });
    EXPECT_TRUE(result.ready());
    return error;
  });
  EXPECT_EQ(parent.get(), errc::would_deadlock);
}

TEST(BlockingAlwaysBetweenPools, FinishesThoughEachOnlyWorkerWaitsForTheOther) {
  thread_pool_executor first(1), second(1);
  latch both(2);
  const auto call = [&both](thread_pool_executor& other) {
    return [&both, &other] {
      both.arrive_and_wait();
      int value = 0;
      asio::require(other.get_executor(), asio::execution::blocking_t::always).execute([&value] {
        value = 42;
      });
      return value;
    };
  };
  auto one = first.submit(call(second));
  auto two = second.submit(call(first));
  ASSERT_TRUE(one.wait_for(patience) && two.wait_for(patience));
  EXPECT_EQ(one.get() + two.get(), 84);
}

}  // namespace
}  // namespace millrace::test
