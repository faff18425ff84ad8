// What must hold although several of a pool's threads take turns at the reactor.

#include "io/sockets.hpp"
#include "support/asio_harness.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>
#include <deque>
#include <vector>

namespace millrace::test {
namespace {

TEST(Polling, PoolOfOneCompletesTimersInOrderAsItsWorkerTakesOver) {
  constexpr int count = 500;
  for (int round = 0; round < 20; ++round) {
    std::vector<int> order;
    thread_pool_executor pool(1);
    std::deque<asio::steady_timer> timers;
    for (int number = 0; number < count; ++number) {
      // Each is later than the one before, and is queued after it even if it is already due.
      timers.emplace_back(pool, 2ms).async_wait(calling([&order, number] { order.push_back(number); }));
    }
    pool.join();
    ASSERT_EQ(order.size(), count);
    ASSERT_TRUE(std::ranges::is_sorted(order)) << "round " << round;
  }
}

TEST(Polling, DescriptorsThatKeepBecomingReadyDoNotPileUpBeforeATimer) {
  constexpr int sockets = 50;
  std::atomic<int> steps = 0;
  std::atomic<bool> ending = false;
  thread_pool_executor pool(1);
  std::deque<socket_pair> pairs;
  for (int count = 0; count < sockets; ++count) pairs.emplace_back(pool);
  asio::steady_timer timer(pool, 0s);
  const probe fired;
  int steps_when_fired = 0;
  constexpr int steps_before_timer = 150;  // Few enough for the sockets' buffers.

  std::function<void()> step = [&] {
    if (++steps <= steps_before_timer) {
      for (socket_pair& pair : pairs) pair.send();
    }
    if (steps == steps_before_timer) {
      timer.async_wait([&](error_code code) {
        steps_when_fired = steps;
        ending = true;
        fired(code);
      });
    }
    this_task::sleep_for(200us);
    if (!ending) asio::post(pool, step);
  };
  asio::post(pool, step);
  EXPECT_EQ(fired.result().code, success);
  pool.join();
  EXPECT_LE(steps_when_fired - steps_before_timer, 6 * sockets);
}

TEST(Polling, CompletionThatBlocksWithoutAWorkerHoldsUpNoDeadline) {
  thread_pool_executor pool(1);
  blocker stuck(pool);
  gate completion;
  asio::steady_timer timer(pool, 0s);
  timer.async_wait(asio::use_future([wait = completion.waiter()](error_code) { wait(); }));
  ASSERT_TRUE(completion.await_arrivals());
  auto late = pool.submit({.max_wait = 1ms}, must_not_run);
  EXPECT_EQ(error_of(late), errc::expired);
}

TEST(Polling, TimerThatIsFirstMadeAfterJoinStillCompletesAFuture) {
  thread_pool_executor pool(1);
  pool.join();
  asio::steady_timer timer(pool, 1ms);
  EXPECT_NO_THROW(value_of(timer.async_wait(asio::use_future)));
}

TEST(Polling, JoinWaitsForTheDeadlineThreadOfAPoolWithIo) {
  std::atomic<bool> destroyed = false;
  thread_pool_executor pool(1);
  const asio::steady_timer timer(pool);
  blocker stuck(pool);
  std::shared_ptr<void> capture(nullptr, [&](void* /*nothing*/) {
    stuck.open();
    EXPECT_TRUE(eventually([&] { return pool.is_terminated(); }));
    destroyed = true;
  });
  pool.execute({.max_wait = 20ms}, [owned = std::move(capture)] { must_not_run(); });
  pool.join();
  EXPECT_TRUE(destroyed);
}

TEST(Polling, CompletionsAloneBringThePoolToItsCoreSize) {
  thread_pool_executor pool(3);
  asio::steady_timer timer(pool);
  const probe ended;
  int left = 100;
  std::function<void(error_code)> step = [&](error_code code) {
    if (--left == 0) return ended(code);
    timer.async_wait(step);
  };
  timer.async_wait(step);
  EXPECT_EQ(ended.result().code, success);
  EXPECT_TRUE(eventually([&] { return pool.stats().pool_size == 3; }));
  pool.join();
}

TEST(Polling, CompletionOnABlockingExecutorRunsInAPoolOfOne) {
  thread_pool_executor pool(1);
  pool.prestart_core_threads();
  asio::steady_timer timer(asio::require(pool.get_executor(), asio::execution::blocking.always), 1ms);
  const probe fired;
  timer.async_wait(fired);
  EXPECT_EQ(fired.result().code, success);
  pool.join();
}

TEST(Polling, PoolOfOneKeepsTheOrderOfPostedAndInlineCompletions) {
  thread_pool_executor pool(1);
  const auto posting = asio::require(pool.get_executor(), asio::execution::blocking.never);
  for (int round = 0; round < 20; ++round) {
    std::array timers{asio::steady_timer(posting, 1h), asio::steady_timer(posting, 1h),
                      asio::steady_timer(pool, 1h)};
    std::vector<int> order;
    const probe ended;
    int next = 0;
    for (asio::steady_timer& timer : timers) {
      timer.async_wait(calling([&order, ended, number = next++] {
        order.push_back(number);
        if (order.size() == 3) ended(success);
      }));
    }
    asio::post(pool, [&] {
      for (int more = 0; more < round % 5; ++more) asio::post(pool, [] {});
      for (asio::steady_timer& timer : timers) timer.cancel();
    });
    ASSERT_EQ(ended.result().code, success);
    ASSERT_TRUE(pool.wait_idle(patience));
    ASSERT_TRUE(std::ranges::is_sorted(order)) << "round " << round;
  }
}

TEST(Polling, CompletionThatNeedsNoWorkerCannotJoinThePool) {
  thread_pool_executor pool(1);
  asio::steady_timer timer(pool, 0s);
  auto refusal = timer.async_wait(asio::use_future([&pool](error_code) {
    try {
      pool.join();
      return success;
    } catch (const boost::system::system_error& error) {
      return error.code();
    }
  }));
  EXPECT_EQ(value_of(std::move(refusal)), errc::would_deadlock);
}

TEST(Polling, CompletionThatBlocksWithoutAWorkerIsWorkButHoldsUpNoOther) {
  thread_pool_executor pool(4);
  gate completion;
  asio::steady_timer first(pool, 0s);
  asio::steady_timer second(pool, 1ms);
  first.async_wait(asio::use_future([wait = completion.waiter()](error_code) { wait(); }));
  ASSERT_TRUE(completion.await_arrivals());
  EXPECT_FALSE(pool.wait_idle(0s));

  ASSERT_TRUE(pool.prestart_core_thread());
  EXPECT_NO_THROW(value_of(second.async_wait(asio::use_future)));
  completion.open();
  pool.join();
}

// A step that was left for the next turn would show in the count of tasks. The task's sleep is only a lower
// bound on the turn, and is long enough for the I/O thread to have taken over the reactor.
TEST(Polling, AWholeExchangeIsServedBetweenTwoLongTasks) {
  for (const std::size_t workers : {1U, 2U}) {
    thread_pool_executor pool(workers);
    socket_pair pair(pool);
    const blocker others(pool, workers - 1);
    std::atomic<int> tasks = 0;
    const auto exchange = [&]() -> asio::awaitable<int> {
      for (int step = 0; step < 20; ++step) {
        co_await pair.receive(asio::use_awaitable);
        co_await asio::async_write(pair.sender, asio::buffer("x", 1), asio::use_awaitable);
        co_await asio::post(pool, asio::use_awaitable);
      }
      co_return tasks;
    };
    auto tasks_at_end = asio::co_spawn(asio::make_strand(pool), exchange(), asio::use_future);
    pool.submit([&] {
          for (int count = 0; count < 30; ++count) pool.execute([&] { ++tasks; });
          pair.send();
          this_task::sleep_for(500ms);
        })
        .get();
    EXPECT_EQ(value_of(std::move(tasks_at_end)), 0);
    EXPECT_TRUE(eventually([&] { return tasks == 30; }));
  }
}

TEST(Polling, OperationIsNotStarvedWhenThePoolShrinksToOne) {
  thread_pool_executor pool(2);
  pool.prestart_core_threads();
  blocker other(pool);
  asio::steady_timer left_behind(pool, 1h);
  asio::steady_timer chain(pool, 1h);
  std::atomic<bool> ending = false;
  const probe fired;
  left_behind.async_wait(fired);
  std::function<void(error_code)> step = [&](error_code /*aborted*/) {
    if (ending) return;
    chain.async_wait(step);
    chain.cancel();
  };
  asio::post(pool, [&] {
    left_behind.cancel();
    pool.reconfigure({.core_threads = 1, .max_threads = 1});
    other.open();
    EXPECT_TRUE(eventually([&] { return pool.stats().pool_size == 1; }));
    step(success);
  });
  EXPECT_EQ(fired.result().code, asio::error::operation_aborted);
  ending = true;
  pool.join();
}

}  // namespace
}  // namespace millrace::test
