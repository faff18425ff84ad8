#include "support/pool_test.hpp"

#include <atomic>
#include <optional>
#include <stop_token>
#include <thread>

namespace millrace::test {
namespace {

using Periodic = pool_test;

TEST_F(Periodic, FixedRateKeepsToItsGridHoweverLongARunTakes) {
  scheduled_test_pool pool(wired());
  const time_point start = clock->now();
  const periodic series = pool.schedule_at_fixed_rate(500ms, 1s, [&] { clock->advance(300ms); });
  EXPECT_EQ(series.next_run(), start + 500ms);
  advance(pool, 600ms);
  EXPECT_EQ(series.runs(), 1U);
  EXPECT_EQ(series.next_run(), start + 1500ms);
  advance(pool, 600ms);
  EXPECT_EQ(series.runs(), 2U);
  EXPECT_EQ(series.next_run(), start + 2500ms);
}

TEST_F(Periodic, FixedDelayCountsFromTheEndOfARun) {
  scheduled_test_pool pool(wired());
  gate hold;
  const periodic series = pool.schedule_with_fixed_delay(0s, 1s, hold.waiter());
  ASSERT_TRUE(hold.await_arrivals());
  EXPECT_EQ(series.next_run(), std::nullopt);
  clock->advance(10s);
  hold.open();
  advance(pool, 0s);
  EXPECT_EQ(series.runs(), 1U);
  EXPECT_EQ(series.next_run(), clock->now() + 1s);
}

TEST_F(Periodic, AJumpOfTenPeriodsMakesTenRunsOrOne) {
  scheduled_test_pool pool(wired());
  const time_point start = clock->now();
  const periodic catching_up = pool.schedule_at_fixed_rate(1s, 1s, nothing);
  const periodic coalescing = pool.schedule_at_fixed_rate(1s, 1s, nothing, {.missed = missed_runs::coalesce});
  advance(pool, 10s);
  EXPECT_EQ(catching_up.runs(), 10U);
  EXPECT_EQ(coalescing.runs(), 1U);
  advance(pool, 2500ms);
  EXPECT_EQ(coalescing.next_run(), start + 13s);
  EXPECT_EQ(pool.stats().completed, 14U);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(Periodic, RunsNeverOverlapAndEachSeesTheLastOnesWrites) {
  std::atomic<int> inside{0};
  int total = 0;
  scheduled_test_pool pool(wired({.core_threads = 4}));
  pool.prestart_core_threads();
  pool.schedule_at_fixed_rate(1ms, 1ms, [&, count = std::make_unique<int>()] {
    EXPECT_EQ(inside.fetch_add(1, std::memory_order_relaxed), 0);
    total = ++*count;
    inside.fetch_sub(1, std::memory_order_relaxed);
  });
  advance(pool, 1s);
  EXPECT_EQ(total, 1000);
}

TEST_F(Periodic, CatchingUpDoesNotStarveQueuedTasks) {
  scheduled_test_pool pool(wired());
  const scoped_periodic series = pool.schedule_at_fixed_rate(0s, 1ns, nothing);
  clock->advance(1h);
  EXPECT_EQ(value_of(pool.submit(answer)), 42);
}

TEST_F(Periodic, AnExceptionEndsTheSeriesOrNotAsConfigured) {
  scheduled_test_pool pool(wired());
  const auto second_run_throws = [run = 0]() mutable { return ++run == 2 ? fail() : 0; };
  const periodic fragile = pool.schedule_at_fixed_rate(1s, 1s, second_run_throws);
  periodic hardy = pool.schedule_at_fixed_rate(1s, 1s, second_run_throws, {.continue_after_error = true});
  advance(pool, 5s);
  EXPECT_EQ(uncaught.entries(), (strings{"boom", "boom"}));
  EXPECT_EQ(fragile.runs(), 2U);
  EXPECT_EQ(message_thrown_by([&] { value_of(fragile.finished()); }), "boom");
  EXPECT_EQ(message_thrown_by([&] { value_of(fragile.finished()); }), "boom") << "every asker is told";
  EXPECT_EQ(hardy.runs(), 5U);
  EXPECT_TRUE(hardy.cancel());
  EXPECT_EQ(error_of(hardy.finished()), error_code());
  EXPECT_EQ(pool.stats().failed, 2U);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(Periodic, CancellingFreesItAtOnce) {
  scheduled_test_pool pool(wired());
  periodic series = pool.schedule_at_fixed_rate(1s, 1s, [held = capture] {});
  advance(pool, 1s);
  EXPECT_FALSE(series.finished().ready());
  EXPECT_TRUE(series.cancel());
  EXPECT_FALSE(series.cancel());
  EXPECT_EQ(capture.use_count(), 1);
  EXPECT_EQ(pool.stats().scheduled, 0U);
  EXPECT_EQ(series.next_run(), std::nullopt);
  EXPECT_EQ(error_of(series.finished()), error_code());
  advance(pool, 5s);
  EXPECT_EQ(series.runs(), 1U);
}

TEST_F(Periodic, IsNotFinishedUntilACancelledRunReturns) {
  scheduled_test_pool pool(wired());
  gate hold;
  periodic series = pool.schedule_at_fixed_rate(0s, 1s, [wait = hold.waiter()](const std::stop_token& stop) {
    wait();
    EXPECT_TRUE(stop.stop_requested());
  });
  ASSERT_TRUE(hold.await_arrivals());
  EXPECT_TRUE(series.cancel());
  EXPECT_FALSE(series.cancel());
  EXPECT_FALSE(series.finished().ready());
  hold.open();
  advance(pool, 5s);
  EXPECT_TRUE(series.finished().ready());
  EXPECT_EQ(series.runs(), 1U);
}

TEST_F(Periodic, CanEndItselfFromInsideARun) {
  periodic plain;
  std::optional<scoped_periodic> scoped;
  scheduled_test_pool pool(wired());
  plain = pool.schedule_at_fixed_rate(1s, 1s, [&] { ran.add(plain.cancel() ? 1 : 0); });
  scoped = pool.schedule_with_fixed_delay(2s, 1s, [&] {
    scoped.reset();
    ran.add(2);
  });
  advance(pool, 5s);
  advance(pool, 5s);
  EXPECT_EQ(ran.entries(), (numbers{1, 2}));
  EXPECT_EQ(pool.stats().scheduled, 0U);
}

TEST_F(Periodic, AScopedHandleCancelsAndWaitsForTheRun) {
  scheduled_test_pool pool(wired());
  {
    const scoped_periodic guard = pool.schedule_at_fixed_rate(0s, 1s, [&] {
      EXPECT_TRUE(until_stopped(ran)());
      ran.add(1);
    });
    ASSERT_TRUE(ran.await_size(1));
  }
  EXPECT_EQ(ran.entries(), (numbers{0, 1}));
}

TEST_F(Periodic, OnlyAScopedHandleThatStillGuardsCancels) {
  scheduled_test_pool pool(wired());
  pool.schedule_at_fixed_rate(1s, 1s, ran.adder(1));
  {
    scoped_periodic guard = pool.schedule_at_fixed_rate(1s, 1s, ran.adder(-1));
    guard = pool.schedule_at_fixed_rate(1s, 1s, ran.adder(2));
    guard.release();
  }
  advance(pool, 1s);
  EXPECT_EQ(ran.entries(), (numbers{1, 2}));
}

TEST_F(Periodic, AnEmptyHandleHasNothingToCancel) {
  periodic none;
  EXPECT_FALSE(none.cancel());
  EXPECT_EQ(none.runs(), 0U);
  EXPECT_EQ(none.next_run(), std::nullopt);
}

TEST_F(Periodic, AStuckWorkerDoesNotStopAHeartbeat) {
  scheduled_test_pool pool(wired({.max_threads = 2}));
  const periodic heartbeat = pool.schedule_at_fixed_rate(1s, 1s, nothing);
  const blocker stuck(pool);
  for (std::uint64_t beat = 1; beat <= 3; ++beat) {
    clock->advance(1s);
    ASSERT_TRUE(eventually([&] { return heartbeat.runs() == beat; }));
  }
}

TEST_F(Periodic, KeepsItsPlaceUnderMaxScheduled) {
  scheduled_test_pool pool(wired(), {.max_scheduled = 1});
  const periodic series = pool.schedule_at_fixed_rate(1s, 1s, nothing);
  advance(pool, 3s);
  EXPECT_EQ(series.runs(), 3U);
  EXPECT_EQ(pool.stats().rejected, 0U);
}

TEST_F(Periodic, EndsAtShutdownByDefault) {
  scheduled_test_pool pool(wired());
  gate hold;
  const periodic running = pool.schedule_at_fixed_rate(0s, 1s, hold.waiter());
  const periodic waiting = pool.schedule_at_fixed_rate(1s, 1s, nothing);
  ASSERT_TRUE(hold.await_arrivals());
  pool.shutdown();
  EXPECT_EQ(error_of(waiting.finished()), error_code());
  hold.open();
  ASSERT_TRUE(pool.await_termination(patience));
  EXPECT_EQ(error_of(running.finished()), error_code());
  EXPECT_EQ(running.runs(), 1U);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(Periodic, CanGoOnAfterShutdown) {
  scheduled_test_pool pool(wired(), {.run_periodic_after_shutdown = true});
  periodic series = pool.schedule_at_fixed_rate(1s, 1s, nothing);
  pool.shutdown();
  advance(pool, 3s);
  EXPECT_EQ(series.runs(), 3U);
  EXPECT_FALSE(pool.is_terminated());
  series.cancel();
  EXPECT_TRUE(pool.await_termination(patience));
}

TEST_F(Periodic, APeriodMustBePositive) {
  scheduled_test_pool pool(wired());
  for (const auto bad : {0s, -1s}) {
    EXPECT_TRUE(mentions(
        message_thrown_by<std::invalid_argument>([&] { pool.schedule_at_fixed_rate(0s, bad, nothing); }),
        "period"));
    EXPECT_TRUE(mentions(
        message_thrown_by<std::invalid_argument>([&] { pool.schedule_with_fixed_delay(0s, bad, nothing); }),
        "delay"));
  }
  EXPECT_EQ(pool.stats().accepted, 0U);
}

TEST_F(Periodic, StopAsksARunToStopAndEndsTheSeries) {
  scheduled_test_pool pool(wired(), {.run_periodic_after_shutdown = true});
  const periodic series = pool.schedule_at_fixed_rate(0s, 1s, [&] { EXPECT_TRUE(until_stopped(ran)()); });
  ASSERT_TRUE(ran.await_size(1));
  EXPECT_TRUE(pool.shutdown_now().empty());
  EXPECT_EQ(error_of(series.finished()), error_code());
  EXPECT_TRUE(pool.await_termination(patience));
  EXPECT_EQ(series.runs(), 1U);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(Periodic, ARunThatOverstaysNeitherOverlapsNorGrowsThePool) {
  scheduled_test_pool pool(wired({.max_threads = 4}));
  gate hold;
  const periodic series = pool.schedule_at_fixed_rate(0s, 1s, hold.waiter());
  ASSERT_TRUE(hold.await_arrivals());
  clock->advance(100s);
  hold.open();
  advance(pool, 0s);
  EXPECT_EQ(series.runs(), 101U);
  EXPECT_EQ(pool.stats().largest_pool_size, 1U);
}

TEST_F(Periodic, NothingRunsOnceAScopedHandleIsGone) {
  scheduled_test_pool pool({.core_threads = 2});
  for (int round = 0; round < 300; ++round) {
    std::atomic<std::uint64_t> runs{0};
    periodic series = pool.schedule_at_fixed_rate(0s, 1ns, [&runs, held = capture] { ++runs; });
    if (round % 2 == 0) std::this_thread::yield();
    {
      const scoped_periodic guard = series;
    }
    ASSERT_EQ(capture.use_count(), 1);
    ASSERT_EQ(series.runs(), runs);
  }
  EXPECT_TRUE(counters_balance(pool));
}

}  // namespace
}  // namespace millrace::test
