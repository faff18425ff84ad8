#include "time/calendar_test.hpp"

#include <stop_token>

namespace millrace::test {
namespace {

using WallOptions = calendar_test;

TEST_F(WallOptions, TheNameShowsInTheDumpAndAStopRequestCancels) {
  scheduled_test_pool pool(wired());
  std::stop_source stop;
  auto result = pool.schedule({.name = "report", .stop = stop.get_token()}, noon + 1h, answer);
  EXPECT_EQ(pool.dump().wall_tasks.at(0).name, "report");
  stop.request_stop();
  EXPECT_EQ(error_of(result), operation_aborted());
  EXPECT_EQ(pool.stats().scheduled, 0U);
  EXPECT_THROW(pool.schedule({.key = "a"}, noon + 1h, answer), std::invalid_argument);
}

TEST_F(WallOptions, AJumpEitherWayUsesUpNoTimeout) {
  scheduled_test_pool pool(wired());
  auto result = pool.schedule({.max_wait = 1min, .timeout = 2min}, noon + 1h, answer);
  jump(pool, noon - 10h);
  advance(pool, 10h);
  EXPECT_FALSE(result.ready());
  jump(pool, noon + 10h);
  EXPECT_EQ(value_of(result), 42);
}

TEST_F(WallOptions, LengthsCountFromFallingDueThoughEveryWorkerIsStuck) {
  scheduled_test_pool pool(wired());
  blocker busy(pool);
  auto past = pool.schedule({.timeout = 1min}, noon - 1h, answer);
  auto expiring = pool.schedule({.max_wait = 1min, .timeout = 2min}, noon + 1h, answer);
  auto timing_out =
      pool.schedule({.max_wait = 3min, .timeout = 2min, .deadline = clock->now() + 1h}, noon + 1h, answer);
  clock->set_wall(noon + 1h);
  clock->advance(1min);
  EXPECT_EQ(error_of(past), timed_out());
  EXPECT_EQ(error_of(expiring), errc::expired);
  EXPECT_FALSE(timing_out.ready());
  clock->advance(1min);
  EXPECT_EQ(error_of(timing_out), timed_out());
  busy.open();
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(WallOptions, ADeadlineIsOnThePoolsClockAndMayComeFirst) {
  scheduled_test_pool pool(wired());
  auto result = pool.schedule({.deadline = clock->now() + 1min}, noon + 1h, answer);
  advance(pool, 1min);
  EXPECT_EQ(error_of(result), timed_out());
  EXPECT_EQ(pool.stats().scheduled, 0U);
}

}  // namespace
}  // namespace millrace::test
