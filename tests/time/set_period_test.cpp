#include "time/calendar_test.hpp"

#include <atomic>
#include <thread>

namespace millrace::test {
namespace {

using SetPeriod = calendar_test;

TEST_F(SetPeriod, CountsFromWhenTheLastRunWasDueOrEnded) {
  scheduled_test_pool pool(wired());
  const time_point start = clock->now();
  const periodic by_rate = pool.schedule_at_fixed_rate(1s, 1h, nothing);
  const periodic by_delay = pool.schedule_with_fixed_delay(1s, 1h, nothing);
  advance(pool, 3s);
  by_rate.set_period(10s);
  by_delay.set_period(10s);
  EXPECT_EQ(by_rate.next_run(), start + 11s);
  EXPECT_EQ(by_delay.next_run(), start + 13s);
  EXPECT_EQ(pool.dump().periodic_tasks[0].period, 10s);
  advance(pool, 8s);
  EXPECT_EQ(by_rate.runs(), 2U);
  EXPECT_EQ(by_delay.runs(), 1U);
  by_delay.set_period(1min);
  advance(pool, 10s);
  EXPECT_EQ(by_rate.runs(), 3U);
  EXPECT_EQ(by_delay.runs(), 1U);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(SetPeriod, AShorterOneWhoseTimeHasPassedMakesOneRunNow) {
  scheduled_test_pool pool(wired());
  const periodic series = pool.schedule_at_fixed_rate(0s, 1h, nothing);
  advance(pool, 30min);
  series.set_period(1s);
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_EQ(series.runs(), 2U);
  EXPECT_EQ(series.next_run(), clock->now() + 1s);
}

TEST_F(SetPeriod, LeavesTheFirstRunWhereItIs) {
  scheduled_test_pool pool(wired());
  const periodic series = pool.schedule_at_fixed_rate(1h, 1h, nothing);
  series.set_period(1s);
  EXPECT_EQ(series.next_run(), clock->now() + 1h);
  advance(pool, 1h);
  EXPECT_EQ(series.next_run(), clock->now() + 1s);
}

TEST_F(SetPeriod, MakesNoMissedRunsOfTheTimeThatALateFirstRunHasWaited) {
  scheduled_test_pool pool(wired());
  blocker busy(pool);
  const periodic series = pool.schedule_at_fixed_rate(0s, 1h, nothing);
  clock->advance(30min);
  series.set_period(1s);
  busy.open();
  advance(pool, 0s);
  EXPECT_EQ(series.runs(), 2U);
  EXPECT_EQ(series.next_run(), clock->now() + 1s);
}

TEST_F(SetPeriod, ARunMaySetItsOwn) {
  scheduled_test_pool pool(wired());
  periodic series;
  series =
      pool.schedule_at_fixed_rate(1s, 1s, [&, period = 1s]() mutable { series.set_period(period *= 2); });
  for (int second = 0; second < 15; ++second) advance(pool, 1s);
  EXPECT_EQ(series.runs(), 4U);
  EXPECT_EQ(series.next_run(), clock->now() + 16s);
}

TEST_F(SetPeriod, WakesASleepingWorkerAndNeverOverlapsRuns) {
  std::atomic<int> inside{0};
  scheduled_test_pool pool({.core_threads = 3});
  pool.prestart_core_threads();
  const scoped_periodic series = pool.schedule_at_fixed_rate(0s, 1h, [&] {
    EXPECT_EQ(inside++, 0);
    std::this_thread::yield();
    --inside;
  });
  ASSERT_TRUE(pool.wait_idle(patience));
  series.set_period(1ms);
  ASSERT_TRUE(eventually([&] { return series.runs() > 1; }));
  for (int step = 0; step < 5000; ++step) series.set_period(step % 2 == 0 ? 1ns : 1h);
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_GT(series.next_run(), std::chrono::steady_clock::now() + 30min);
}

TEST_F(SetPeriod, NeverPausesASeriesButDoesNotHoldOffTermination) {
  scheduled_test_pool pool(wired(), {.run_periodic_after_shutdown = true});
  const periodic series = pool.schedule_with_fixed_delay(0s, 1s, nothing);
  advance(pool, 0s);
  series.set_period(std::chrono::hours::max());
  advance(pool, 1h);
  EXPECT_EQ(series.runs(), 1U);
  series.set_period(1s);
  advance(pool, 0s);
  EXPECT_EQ(series.runs(), 2U);
  pool.shutdown();
  series.set_period(std::chrono::hours::max());
  EXPECT_TRUE(pool.await_termination(patience));
}

TEST_F(SetPeriod, RefusesBadArgumentsAndIgnoresASeriesThatIsOver) {
  periodic series;
  series.set_period(1s);
  {
    scheduled_test_pool pool(wired());
    series = pool.schedule_at_fixed_rate(1s, 1s, nothing);
    EXPECT_THROW(series.set_period(0s), std::invalid_argument);
    EXPECT_THROW(pool.schedule_by(on_the_hour, nothing).set_period(1s), std::logic_error);
  }
  series.set_period(1s);
  EXPECT_EQ(series.next_run(), std::nullopt);
}

}  // namespace
}  // namespace millrace::test
