#include "support/load.hpp"

#include <atomic>
#include <numeric>

namespace millrace::test {
namespace {

TEST(Admission, ANewPoolHasNoThread) {
  const test_pool pool({.core_threads = 4});
  EXPECT_EQ(pool.stats().pool_size, 0U);
  EXPECT_EQ(pool.stats().largest_pool_size, 0U);
}

using sizes = std::vector<std::pair<std::size_t, std::size_t>>;

/// The pool's size and its queue's, after each blocking task that it admits.
sizes sizes_while_filling(growth grow) {
  const test_pool pool({.core_threads = 2, .max_threads = 4, .queue_capacity = 2, .grow = grow});
  const gate held;
  sizes seen;
  while (seen.size() < 10 && !pool.try_execute(held.waiter())) {
    EXPECT_TRUE(held.await_arrivals(pool.stats().pool_size));
    seen.emplace_back(pool.stats().pool_size, pool.stats().queue_size);
  }
  return seen;
}

TEST(Admission, GoesByCoreThenQueueThenMax) {
  EXPECT_EQ(sizes_while_filling(growth::queue_first),
            (sizes{{1, 0}, {2, 0}, {2, 1}, {2, 2}, {3, 2}, {4, 2}}));
}

TEST(Admission, EagerGrowthGoesToMaxBeforeItQueues) {
  EXPECT_EQ(sizes_while_filling(growth::eager), (sizes{{1, 0}, {2, 0}, {3, 0}, {4, 0}, {4, 1}, {4, 2}}));
}

TEST(Admission, EagerGrowthPrefersAnIdleWorker) {
  test_pool pool({.core_threads = 1, .max_threads = 4, .grow = growth::eager});
  for (int round = 0; round < 200; ++round) {
    pool.execute(nothing);
    ASSERT_TRUE(pool.wait_idle(patience));
  }
  EXPECT_EQ(pool.stats().largest_pool_size, 1U);
}

TEST(Admission, EagerGrowthCountsAnIdleWorkerOnlyOnce) {
  test_pool pool({.core_threads = 1, .max_threads = 4, .grow = growth::eager});
  pool.execute(nothing);
  ASSERT_TRUE(pool.wait_idle(patience));
  const gate held;
  for (int count = 0; count < 4; ++count) pool.execute(held.waiter());
  EXPECT_TRUE(held.await_arrivals(4));
}

TEST(Admission, BelowCoreStartsAWorkerThoughOneIsIdle) {
  test_pool pool({.core_threads = 3});
  for (std::size_t count = 1; count <= 5; ++count) {
    pool.execute(nothing);
    ASSERT_TRUE(pool.wait_idle(patience));
    EXPECT_EQ(pool.stats().pool_size, std::min<std::size_t>(count, 3));
  }
}

TEST(Admission, AWorkerAddedForAFullQueueRunsTheNewTaskFirst) {
  journal<int> order;
  test_pool pool({.core_threads = 1, .max_threads = 2, .queue_capacity = 2});
  const blocker busy(pool);
  for (int id = 1; id <= 3; ++id) pool.execute(order.adder(id));
  ASSERT_TRUE(order.await_size(3));
  EXPECT_EQ(order.entries(), (std::vector{3, 1, 2}));
}

TEST(Admission, QueuedWorkGetsAWorkerWithNoCoreThreads) {
  const test_pool pool({.core_threads = 0, .max_threads = 4});
  blocker busy(pool);
  auto queued = pool.submit(nothing);
  EXPECT_EQ(pool.stats().pool_size, 1U);
  busy.open();
  EXPECT_FALSE(error_of(queued));
}

TEST(Admission, AnUnboundedQueueKeepsOrderAndNeverGrowsThePool) {
  std::vector<int> order;
  std::vector<int> expected(50'000);
  std::iota(expected.begin(), expected.end(), 0);
  test_pool pool({.core_threads = 1, .max_threads = 8, .queue_capacity = unbounded});
  blocker busy(pool);
  for (const int id : expected) pool.execute([&order, id] { order.push_back(id); });
  EXPECT_EQ(pool.stats().queue_size, expected.size());
  busy.open();
  pool.join();
  EXPECT_EQ(pool.stats().largest_pool_size, 1U);
  EXPECT_EQ(order, expected);
}

TEST(Admission, AHugeCapacityCostsNothingUpFront) {
  const test_pool pool(one_worker(unbounded - 1));
  const blocker busy(pool);
  EXPECT_FALSE(pool.try_execute(nothing));
  EXPECT_EQ(pool.config().queue_capacity, unbounded - 1);
}

TEST(Admission, HandOffTakesOneTaskForEachIdleWorker) {
  test_pool pool({.core_threads = 3, .queue_capacity = handoff});
  pool.prestart_core_threads();
  for (int round = 0; round < 200; ++round) {
    ASSERT_TRUE(pool.wait_idle(patience));
    const gate held;
    ASSERT_EQ(fill(pool, held.waiter()), 3U) << "in round " << round;
    ASSERT_EQ(pool.stats().queue_size, 0U);
  }
}

TEST(Admission, IdleWorkersAddToTheRoomInTheQueue) {
  test_pool pool({.core_threads = 3, .queue_capacity = 2});
  pool.prestart_core_threads();
  for (int round = 0; round < 200; ++round) {
    ASSERT_TRUE(pool.wait_idle(patience));
    const gate held;
    ASSERT_EQ(fill(pool, held.waiter()), 5U) << "in round " << round;
  }
}

TEST(Admission, AStartedTaskFreesExactlyOnePlace) {
  const test_pool pool(one_worker(3));
  blocker first(pool);
  const gate second;
  ASSERT_EQ(fill(pool, second.waiter()), 3U);
  first.open();
  ASSERT_TRUE(second.await_arrivals());
  EXPECT_EQ(fill(pool, nothing), 1U);
}

TEST(Admission, ThePoolTakesWorkAfterWaitIdle) {
  test_pool pool(one_worker());
  EXPECT_TRUE(pool.wait_idle(0s));
  blocker busy(pool);
  EXPECT_FALSE(pool.wait_idle(1ms));
  busy.open();
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_FALSE(error_of(pool.submit(nothing)));
}

class Capacity : public testing::TestWithParam<std::size_t> {};

TEST_P(Capacity, IsExactEachTimeTheQueueFills) {
  test_pool pool(one_worker(GetParam()));
  for (int round = 0; round < 3; ++round) {
    blocker busy(pool);
    ASSERT_EQ(fill(pool, nothing), GetParam());
    EXPECT_EQ(pool.stats().queue_size, GetParam());
    busy.open();
    ASSERT_TRUE(pool.wait_idle(patience));
  }
  EXPECT_EQ(pool.stats().completed, 3 * (GetParam() + 1));
}

TEST_P(Capacity, IsExactUnderConcurrentProducers) {
  for (int round = 0; round < 10; ++round) {
    const auto grow = round % 2 == 0 ? growth::queue_first : growth::eager;
    const test_pool pool({.core_threads = 2, .max_threads = 4, .queue_capacity = GetParam(), .grow = grow});
    const gate held;
    std::atomic<std::size_t> admitted{0};
    in_parallel(4, [&](std::size_t) { admitted += fill(pool, held.waiter()); });
    ASSERT_EQ(admitted, GetParam() + 4);
    ASSERT_TRUE(held.await_arrivals(4));
    const pool_stats full = pool.stats();
    EXPECT_EQ(full.largest_pool_size, 4U);
    EXPECT_EQ(full.queue_size, GetParam());
    EXPECT_EQ(full.accepted, admitted);
    EXPECT_EQ(full.rejected, 4U);
  }
}

TEST_P(Capacity, RefusesNobodyWhileThereIsRoom) {
  const test_pool pool(one_worker(4 * GetParam()));
  const blocker busy(pool);
  in_parallel(4, [&](std::size_t) {
    for (std::size_t count = 0; count < GetParam(); ++count) ASSERT_FALSE(pool.try_execute(nothing));
  });
  EXPECT_EQ(pool.try_execute(nothing), errc::saturated);
}

INSTANTIATE_TEST_SUITE_P(Admission, Capacity, testing::Values(handoff, 1, 2, 7, 64, 1000, 1025),
                         testing::PrintToStringParamName());

TEST(Prestart, StartsEachCoreThreadOnce) {
  test_pool pool({.core_threads = 3, .max_threads = 5});
  EXPECT_TRUE(pool.prestart_core_thread());
  EXPECT_EQ(pool.stats().pool_size, 1U);
  EXPECT_EQ(pool.prestart_core_threads(), 2U);
  EXPECT_FALSE(pool.prestart_core_thread());
  EXPECT_EQ(pool.prestart_core_threads(), 0U);
  EXPECT_EQ(pool.stats().pool_size, 3U);
}

TEST(Prestart, StartsNothingAfterShutdown) {
  test_pool pool({.core_threads = 3});
  const blocker busy(pool);
  pool.shutdown();
  EXPECT_EQ(pool.prestart_core_threads(), 0U);
}

}  // namespace
}  // namespace millrace::test
