#include "support/load.hpp"

#include <millrace/this_task.hpp>

#include <stop_token>

namespace millrace::test {
namespace {

TEST(Cancel, FreesAPlaceAndCapturesInTheMiddleOfAStuckQueue) {
  journal<int> ran;
  test_pool pool(one_worker(3));
  blocker busy(pool);
  const auto capture = std::make_shared<int>();
  pool.execute(ran.adder(1));
  auto middle = pool.submit([&ran, capture] { ran.add(2); });
  pool.execute(ran.adder(3));

  EXPECT_TRUE(middle.cancel());
  EXPECT_FALSE(middle.cancel());
  EXPECT_TRUE(middle.ready());
  EXPECT_EQ(error_of(middle), operation_aborted());
  EXPECT_EQ(capture.use_count(), 1);
  EXPECT_EQ(pool.stats().queue_size, 2U);
  EXPECT_EQ(pool.stats().cancelled, 1U);
  EXPECT_EQ(fill(pool, ran.adder(4)), 1U);

  busy.open();
  pool.join();
  EXPECT_EQ(ran.entries(), (std::vector{1, 3, 4}));
  EXPECT_TRUE(counters_balance(pool));
}

TEST(Cancel, WakesAWaiterWhileTheWorkerIsStuck) {
  const test_pool pool(one_worker());
  const blocker busy(pool);
  auto queued = pool.submit(nothing);
  in_parallel(2, [&](std::size_t index) {
    if (index == 0) {
      EXPECT_EQ(error_of(queued), operation_aborted());
    } else {
      EXPECT_TRUE(queued.cancel());
    }
  });
}

TEST(Cancel, KeepsTheCapacityExactThroughAnyNumberOfThem) {
  journal<int> ran;
  test_pool pool(one_worker(100));
  blocker busy(pool);
  std::vector<int> kept;
  for (int id = 0; id < 20'000; ++id) {
    auto result = pool.submit(ran.adder(id));
    if (id % 500 == 0) {
      kept.push_back(id);
    } else {
      ASSERT_TRUE(result.cancel());
    }
  }
  EXPECT_EQ(fill(pool, nothing), 100 - kept.size());
  pool.purge();
  EXPECT_EQ(pool.try_execute(nothing), errc::saturated);
  busy.open();
  pool.join();
  EXPECT_EQ(ran.entries(), kept);
  EXPECT_TRUE(counters_balance(pool));
}

TEST(Cancel, TheRemainsGiveNoExtraRoomOnceTheWorkerHasPassedThem) {
  test_pool pool(one_worker(5));
  for (int round = 0; round < 3; ++round) {
    blocker busy(pool);
    for (int count = 0; count < 3; ++count) ASSERT_TRUE(pool.submit(nothing).cancel());
    EXPECT_EQ(fill(pool, nothing), 5U);
    busy.open();
    ASSERT_TRUE(pool.wait_idle(patience));
  }
}

TEST(Cancel, ACancelledTaskIsNotReturnedByShutdownNow) {
  test_pool pool(one_worker());
  const blocker busy(pool);
  pool.execute(nothing);
  ASSERT_TRUE(pool.submit(nothing).cancel());
  EXPECT_EQ(pool.shutdown_now().size(), 1U);
  EXPECT_EQ(pool.stats().cancelled, 1U);
  EXPECT_EQ(pool.stats().abandoned, 1U);
}

TEST(Cancel, ARunningTaskIsAskedToStopAndEndsWithItsOwnValue) {
  const test_pool pool(one_worker());
  gate held;
  auto result = pool.submit([wait = held.waiter()](const std::stop_token& stop) {
    const bool before = stop.stop_requested();
    wait();
    return !before && stop.stop_requested();
  });
  ASSERT_TRUE(held.await_arrivals());
  EXPECT_FALSE(result.cancel());
  EXPECT_FALSE(result.ready());
  held.open();
  EXPECT_TRUE(result.get());
  EXPECT_EQ(pool.stats().cancelled, 0U);
}

TEST(Cancel, ChangesNothingOnceTheTaskHasEnded) {
  const test_pool pool(one_worker());
  auto result = pool.submit([] { return 7; });
  result.wait();
  EXPECT_FALSE(result.cancel());
  EXPECT_EQ(result.get(), 7);
}

TEST(StopToken, ShowsARequestMadeBeforeItWasAskedForAndOnlyToThatTask) {
  const test_pool pool(one_worker());
  gate held;
  const auto stopped = [wait = held.waiter()] {
    wait();
    return this_task::stop_token().stop_requested();
  };
  auto cancelled = pool.submit(stopped);
  auto next = pool.submit(stopped);
  ASSERT_TRUE(held.await_arrivals());
  cancelled.cancel();
  held.open();
  EXPECT_TRUE(cancelled.get());
  EXPECT_FALSE(next.get());
}

class StopRequest : public testing::Test {
 protected:
  StopRequest() {
    const auto report = [this, wait = held.waiter()](const std::stop_token& stop) {
      wait();
      stopped.add(stop.stop_requested());
    };
    pool.execute(report);
    pool.submit(report);
  }

  journal<bool> stopped;
  test_pool pool{{.core_threads = 2}};
  gate held;
};

TEST_F(StopRequest, ComesFromShutdownNow) {
  ASSERT_TRUE(held.await_arrivals(2));
  pool.shutdown_now();
  held.open();
  pool.join();
  EXPECT_EQ(stopped.entries(), (std::vector{true, true}));
}

TEST_F(StopRequest, DoesNotComeFromShutdown) {
  pool.shutdown();
  held.open();
  pool.join();
  EXPECT_EQ(stopped.entries(), (std::vector{false, false}));
}

TEST(StopToken, CutsASleepShort) {
  test_pool pool({.core_threads = 2});
  gate started;
  started.open();
  const auto sleep = [arrive = started.waiter()] {
    arrive();
    return this_task::sleep_for(1h);
  };
  auto cancelled = pool.submit(sleep);
  auto stopped = pool.submit(sleep);
  ASSERT_TRUE(started.await_arrivals(2));
  cancelled.cancel();
  EXPECT_FALSE(cancelled.get());
  EXPECT_FALSE(stopped.ready());
  pool.stop();
  EXPECT_FALSE(stopped.get());
}

}  // namespace
}  // namespace millrace::test
