#include "support/pool_test.hpp"

#include <atomic>
#include <stop_token>

namespace millrace::test {
namespace {

using Clock = pool_test;

TEST_F(Clock, AManualOneMovesOnlyForwardAndOnlyWhenTold) {
  manual_clock own(time_point(5s));
  own.advance(-1s);
  EXPECT_EQ(own.now(), time_point(5s));
  own.advance(std::chrono::duration<double>(0.25));
  EXPECT_EQ(own.now(), time_point(5250ms));
}

TEST_F(Clock, OneDrivesSeveralPoolsAndOutlivesThem) {
  scheduled_test_pool first(wired());
  first.schedule(1s, ran.adder(1));
  first.schedule(2s, ran.adder(2));
  {
    scheduled_test_pool second(wired());
    second.schedule(1s, ran.adder(1));
    clock->advance(1s);
    EXPECT_TRUE(ran.await_size(2));
  }
  advance(first, 1s);
  EXPECT_EQ(ran.entries(), (numbers{1, 1, 2}));
}

TEST_F(Clock, DrivesKeepAlive) {
  test_pool pool(wired({.max_threads = 3, .keep_alive = 1h, .queue_capacity = handoff}));
  blocker(pool, 3).open();
  advance(pool, 0s);
  advance(pool, 1h - 1ns);
  EXPECT_EQ(pool.stats().pool_size, 3U);
  clock->advance(1ns);
  EXPECT_TRUE(reaches(pool, &pool_stats::pool_size, 1));
}

/// Runs at the real rate from a time of its own, and can be set ahead.
class offset_clock final : public clock_source {
 public:
  [[nodiscard]] time_point now() const noexcept override {
    return std::chrono::steady_clock::now() + std::chrono::hours(hours_ahead_);
  }
  void skip_an_hour() {
    ++hours_ahead_;
    notify_jump();
  }

 private:
  std::atomic<int> hours_ahead_{1000};
};

TEST_F(Clock, AUsersOwnNeedsOnlyNow) {
  const auto own = std::make_shared<offset_clock>();
  scheduled_test_pool pool({.core_threads = 1, .clock = own});
  auto later = pool.schedule(1h, answer);
  EXPECT_EQ(value_of(pool.schedule(1ms, answer)), 42);
  EXPECT_FALSE(later.ready());
  own->skip_an_hour();
  EXPECT_EQ(value_of(later), 42);
}

TEST_F(Clock, ACallersOwnWaitsUseRealTime) {
  test_pool pool(wired());
  const blocker busy(pool);
  EXPECT_FALSE(pool.submit(answer).wait_for(1ms));
  EXPECT_FALSE(pool.wait_idle(1ms));
  EXPECT_FALSE(pool.await_termination(1ms));
}

using WaitIdle = pool_test;

TEST_F(WaitIdle, CoversAllThatWorkGoesOnToSubmitAndLeavesThePoolUsable) {
  scheduled_test_pool pool(wired({.core_threads = 2}));
  EXPECT_TRUE(pool.wait_idle(0s));
  pool.schedule(1h, nothing);
  for (std::size_t round = 1; round <= 200; ++round) {
    pool.execute([&] { pool.post([&] { pool.schedule(0s, ran.adder(0)); }); });
    ASSERT_TRUE(pool.wait_idle(patience));
    ASSERT_EQ(ran.size(), round);
  }
}

TEST_F(WaitIdle, ThrowsOnAWorker) {
  test_pool pool(wired());
  EXPECT_EQ(error_of(pool.submit([&] { return pool.wait_idle(1h); })), errc::would_deadlock);
}

using ThisTask = pool_test;

TEST_F(ThisTask, OutsideATaskIsNeverStoppedAndSleepsInRealTime) {
  EXPECT_FALSE(this_task::stop_token().stop_requested());
  const auto start = std::chrono::steady_clock::now();
  EXPECT_TRUE(this_task::sleep_for(2ms));
  EXPECT_GE(std::chrono::steady_clock::now() - start, 2ms);
}

TEST_F(ThisTask, SleepsByThePoolsClock) {
  test_pool pool(wired());
  auto slept = pool.submit([&] {
    const time_point start = clock->now();
    EXPECT_TRUE(this_task::sleep_for(-1s));
    EXPECT_TRUE(this_task::sleep_for(1h));
    return clock->now() - start;
  });
  EXPECT_FALSE(slept.wait_for(10ms));
  ASSERT_TRUE(eventually([&] {
    clock->advance(10min);
    return slept.ready();
  }));
  EXPECT_GE(slept.get(), 1h);
}

TEST_F(ThisTask, ASleepEndsOnCancellationOrStopButNotOnShutdown) {
  test_pool pool(wired({.core_threads = 2}));
  const auto sleep = [&] {
    ran.add(0);
    return this_task::sleep_for(1h);
  };
  auto cancelled = pool.submit(sleep);
  pool.execute([=, this] { ran.add(sleep() ? 1 : 2); });
  ASSERT_TRUE(ran.await_size(2));
  pool.shutdown();
  EXPECT_FALSE(cancelled.wait_for(10ms));
  EXPECT_FALSE(cancelled.cancel());
  EXPECT_FALSE(value_of(cancelled));
  EXPECT_EQ(ran.size(), 2U);
  pool.stop();
  ASSERT_TRUE(ran.await_size(3));
  EXPECT_EQ(ran.entries().back(), 2);
}

TEST_F(ThisTask, AStopRequestDoesNotReachTheWorkersNextTask) {
  test_pool pool(wired());
  auto first = pool.submit(until_stopped(ran));
  auto second = pool.submit([](const std::stop_token& stop) { return stop.stop_requested(); });
  ASSERT_TRUE(ran.await_size(1));
  first.cancel();
  EXPECT_TRUE(value_of(first));
  EXPECT_FALSE(value_of(second));
}

}  // namespace
}  // namespace millrace::test
