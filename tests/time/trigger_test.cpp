#include "time/calendar_test.hpp"

namespace millrace::test {
namespace {

using Trigger = calendar_test;

TEST_F(Trigger, RunsAtEachTimeThatItGives) {
  scheduled_test_pool pool(wired());
  const periodic series = pool.schedule_by(on_the_hour, nothing);
  for (unsigned hours = 1; hours <= 3; ++hours) {
    EXPECT_EQ(series.next_wall_time(), noon + 1h * hours);
    EXPECT_EQ(series.next_run(), clock->now() + 1h);
    advance(pool, 59min);
    EXPECT_EQ(series.runs(), hours - 1);
    advance(pool, 1min);
    EXPECT_EQ(series.runs(), hours);
  }
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(Trigger, AJumpOverManyTimesMakesOneRun) {
  scheduled_test_pool pool(wired());
  const periodic series = pool.schedule_by(on_the_hour, nothing);
  jump(pool, noon + 10h + 30min);
  EXPECT_EQ(series.runs(), 1U);
  EXPECT_EQ(series.next_wall_time(), noon + 11h);
  EXPECT_EQ(series.next_run(), clock->now() + 30min);
}

TEST_F(Trigger, AJumpBackRepeatsNoRun) {
  scheduled_test_pool pool(wired());
  const periodic series = pool.schedule_by(on_the_hour, nothing);
  advance(pool, 1h);
  jump(pool, noon - 1h);
  EXPECT_EQ(series.next_run(), clock->now() + 3h);
  advance(pool, 1h);
  advance(pool, 1h);
  EXPECT_EQ(series.runs(), 1U);
  advance(pool, 1h);
  EXPECT_EQ(series.runs(), 2U);
}

TEST_F(Trigger, NorDoesAJumpBackJustBeforeARun) {
  scheduled_test_pool pool(wired());
  blocker busy(pool);
  const periodic series = pool.schedule_by(on_the_hour, nothing);
  clock->advance(1h);
  clock->set_wall(noon);
  busy.open();
  jump(pool, noon + 1h);
  EXPECT_EQ(series.runs(), 1U);
  EXPECT_EQ(series.next_wall_time(), noon + 2h);
}

TEST_F(Trigger, AJumpBackOfOverThreeHoursIsACorrection) {
  scheduled_test_pool pool(wired());
  const periodic series = pool.schedule_by(on_the_hour, nothing);
  jump(pool, noon + 365 * 24h);
  ASSERT_EQ(series.runs(), 1U);
  jump(pool, noon + 30min);
  EXPECT_EQ(series.runs(), 1U);
  EXPECT_EQ(series.next_wall_time(), noon + 1h);
  advance(pool, 30min);
  EXPECT_EQ(series.runs(), 2U);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(Trigger, ThreeHoursExactlyAreNone) {
  scheduled_test_pool pool(wired());
  const periodic series = pool.schedule_by(on_the_hour, nothing);
  jump(pool, noon - 3h);
  EXPECT_EQ(series.next_wall_time(), noon + 1h);
  jump(pool, noon - 3h - 1min);
  EXPECT_EQ(series.next_wall_time(), noon - 3h);
  EXPECT_EQ(series.runs(), 0U);
}

TEST_F(Trigger, ACorrectionDuringARunCountsToo) {
  scheduled_test_pool pool(wired());
  gate hold;
  const periodic series = pool.schedule_by(on_the_hour, hold.waiter());
  clock->set_wall(noon + 365 * 24h);
  ASSERT_TRUE(hold.await_arrivals());
  clock->set_wall(noon);
  hold.open();
  advance(pool, 0s);
  EXPECT_EQ(series.next_wall_time(), noon + 1h);
  EXPECT_EQ(series.runs(), 1U);
}

TEST_F(Trigger, ACorrectionReachesEveryOneOfManyButNoSingleRun) {
  scheduled_test_pool pool(wired());
  jump(pool, noon + 24h);
  std::vector<periodic> all(3000);
  for (periodic& series : all) series = pool.schedule_by(on_the_hour, nothing);
  const auto single = pool.schedule(noon + 25h, nothing);
  jump(pool, noon);
  advance(pool, 1h);
  for (const periodic& series : all) ASSERT_EQ(series.runs(), 1U);
  EXPECT_FALSE(single.ready());
}

TEST_F(Trigger, TimesThatPassDuringARunMakeOneMoreAfterIt) {
  scheduled_test_pool pool(wired({.core_threads = 2}));
  gate hold;
  const periodic series = pool.schedule_by(on_the_hour, hold.waiter());
  clock->advance(1h);
  ASSERT_TRUE(hold.await_arrivals());
  clock->advance(5h);
  EXPECT_EQ(series.next_run(), std::nullopt);
  EXPECT_TRUE(mentions(to_string(pool.dump()), ": by trigger, runs 0, running\n"));
  EXPECT_EQ(hold.arrivals(), 1U);
  hold.open();
  advance(pool, 0s);
  EXPECT_EQ(series.runs(), 2U);
  EXPECT_EQ(series.next_wall_time(), noon + 7h);
}

TEST_F(Trigger, AnEmptyAnswerEndsTheSeriesAndFreesTheTrigger) {
  scheduled_test_pool pool(wired());
  const periodic once = pool.schedule_by(
      [copy = capture](wall_time after) { return after == noon ? on_the_hour(after) : std::nullopt; },
      nothing);
  const periodic never = pool.schedule_by([copy = capture](wall_time) { return std::nullopt; }, nothing);
  EXPECT_TRUE(never.finished().ready());
  advance(pool, 1h);
  EXPECT_FALSE(error_of(once.finished()));
  EXPECT_FALSE(error_of(never.finished()));
  EXPECT_EQ(once.runs(), 1U);
  EXPECT_EQ(never.runs(), 0U);
  EXPECT_EQ(once.next_wall_time(), std::nullopt);
  EXPECT_EQ(capture.use_count(), 1);
  EXPECT_TRUE(pool.dump().periodic_tasks.empty());
}

TEST_F(Trigger, ABadFirstAnswerGoesToTheCaller) {
  scheduled_test_pool pool(wired());
  EXPECT_THROW(pool.schedule_by(nullptr, nothing), std::invalid_argument);
  EXPECT_THROW(pool.schedule_by([](wall_time after) { return after; }, nothing), std::invalid_argument);
  EXPECT_THROW(pool.schedule_by([](wall_time after) { return after + 1h * fail(); }, nothing),
               std::runtime_error);
  EXPECT_EQ(pool.stats().accepted, 0U);
}

TEST_F(Trigger, ABadLaterAnswerEndsTheSeriesAndIsReported) {
  scheduled_test_pool pool(wired());
  const periodic throwing =
      pool.schedule_by([](wall_time after) { return after + 1h * (after == noon ? 1 : fail()); }, nothing,
                       {.continue_after_error = true});
  const periodic stuck = pool.schedule_by([](wall_time) { return noon + 1h; }, nothing);
  advance(pool, 1h);
  EXPECT_THROW(value_of(throwing.finished()), std::runtime_error);
  EXPECT_THROW(value_of(stuck.finished()), std::invalid_argument);
  EXPECT_EQ(stuck.runs(), 1U);
  EXPECT_EQ(uncaught.size(), 2U);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(Trigger, AFailedRunEndsTheSeriesUnlessItMayContinue) {
  scheduled_test_pool pool(wired());
  const periodic ending = pool.schedule_by(on_the_hour, fail);
  const periodic continuing = pool.schedule_by(on_the_hour, fail, {.continue_after_error = true});
  advance(pool, 1h);
  advance(pool, 1h);
  EXPECT_EQ(ending.runs(), 1U);
  EXPECT_EQ(continuing.runs(), 2U);
}

TEST_F(Trigger, MayUseThePoolAndEndItsOwnSeries) {
  scheduled_test_pool pool(wired());
  scoped_periodic series;
  series = pool.schedule_by(
      [&](wall_time after) {
        pool.schedule(after, ran.adder(static_cast<int>(pool.dump().periodic_tasks.size())));
        if (after != noon) series = {};
        return on_the_hour(after);
      },
      nothing);
  const future<void> finished = series.finished();
  advance(pool, 1h);
  EXPECT_TRUE(finished.ready());
  EXPECT_EQ(ran.entries(), (numbers{0, 1}));
}

TEST_F(Trigger, EndsWithCancellationOrShutdown) {
  scheduled_test_pool pool(wired());
  periodic cancelled = pool.schedule_by([copy = capture](wall_time after) { return after + 1h; }, nothing);
  const periodic other = pool.schedule_by(on_the_hour, nothing);
  EXPECT_TRUE(cancelled.cancel());
  EXPECT_EQ(capture.use_count(), 1);
  pool.join();
  EXPECT_FALSE(error_of(other.finished()));
  EXPECT_EQ(error_thrown_by([&] { pool.schedule_by(on_the_hour, nothing); }), errc::shut_down);
  EXPECT_EQ(error_thrown_by([&] { pool.schedule_by([](wall_time) { return std::nullopt; }, nothing); }),
            errc::shut_down);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(Trigger, MayOutliveShutdownUnlessItsTimeIsNever) {
  scheduled_test_pool pool(wired(), {.run_periodic_after_shutdown = true});
  const periodic hourly = pool.schedule_by(on_the_hour, nothing);
  const periodic once =
      pool.schedule_by([](wall_time after) { return after == noon ? noon + 1h : wall_time::max(); }, nothing);
  pool.shutdown();
  advance(pool, 1h);
  advance(pool, 1h);
  EXPECT_EQ(hourly.runs(), 2U);
  EXPECT_TRUE(once.finished().ready());
  pool.stop();
  EXPECT_TRUE(pool.await_termination(patience));
  EXPECT_TRUE(hourly.finished().ready());
}

TEST_F(Trigger, ShowsInTheDumpWithItsNextTime) {
  scheduled_test_pool pool(wired());
  pool.schedule_by(on_the_hour, nothing, {.name = "report"});
  jump(pool, noon + 59min);
  const pool_dump dump = pool.dump();
  ASSERT_EQ(dump.periodic_tasks.size(), 1U);
  EXPECT_EQ(dump.periodic_tasks[0].name, "report");
  EXPECT_EQ(dump.periodic_tasks[0].next_time, noon + 1h);
  EXPECT_TRUE(dump.wall_tasks.empty());
  EXPECT_TRUE(
      mentions(to_string(dump), ": by trigger, next at 2030-06-01 13:00:00 UTC, runs 0, due in 60.0 s\n"));
}

TEST_F(Trigger, RunsOnTheSystemsClock) {
  scheduled_test_pool pool({.core_threads = 1});
  const auto five_times = [left = 5](wall_time after) mutable {
    return left-- > 0 ? std::optional(after + 2ms) : std::nullopt;
  };
  const periodic series = pool.schedule_by(five_times, nothing);
  value_of(series.finished());
  EXPECT_EQ(series.runs(), 5U);
}

}  // namespace
}  // namespace millrace::test
