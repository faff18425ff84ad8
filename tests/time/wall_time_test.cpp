#include "time/calendar_test.hpp"

#include <atomic>
#include <thread>

namespace millrace::test {
namespace {

using WallTime = calendar_test;

TEST_F(WallTime, AdvanceMovesBothClocksAndSetWallOne) {
  const time_point start = clock->now();
  clock->advance(1h);
  EXPECT_EQ(clock->wall_now(), noon + 1h);
  clock->set_wall(noon - 24h);
  EXPECT_EQ(clock->wall_now(), noon - 24h);
  EXPECT_EQ(clock->now(), start + 1h);
  clock->advance(std::chrono::hours::max());
  EXPECT_LT(clock->wall_now(), wall_time::max());
}

TEST_F(WallTime, RunsAtItsTimeAndNotATickEarlier) {
  scheduled_test_pool pool(wired());
  auto result = pool.schedule(noon + 1h, answer);
  EXPECT_EQ(pool.stats().scheduled, 1U);
  advance(pool, 1h - wall_time::duration(1));
  EXPECT_FALSE(result.ready());
  advance(pool, wall_time::duration(1));
  ASSERT_TRUE(result.ready());
  EXPECT_EQ(result.get(), 42);
  EXPECT_EQ(pool.stats().accepted, 1U);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(WallTime, AJumpForwardBringsItOnAndLeavesDelaysAlone) {
  scheduled_test_pool pool(wired());
  pool.schedule(noon + 1h, ran.adder(1));
  pool.schedule(noon + 3h, ran.adder(3));
  pool.schedule(90min, ran.adder(0));
  jump(pool, noon + 2h);
  EXPECT_EQ(ran.entries(), numbers{1});
  advance(pool, 1h);
  EXPECT_EQ(ran.entries(), (numbers{1, 3}));
}

TEST_F(WallTime, AJumpBackPutsItOff) {
  scheduled_test_pool pool(wired());
  pool.schedule(noon + 1h, ran.adder(1));
  pool.schedule(1h, ran.adder(0));
  jump(pool, noon - 1h);
  advance(pool, 119min);
  EXPECT_EQ(ran.entries(), numbers{0});
  advance(pool, 1min);
  EXPECT_EQ(ran.entries(), (numbers{0, 1}));
}

TEST_F(WallTime, DueTasksStartEarliestFirstOnEitherClock) {
  scheduled_test_pool pool(wired());
  blocker busy(pool);
  pool.schedule(noon + 3min, ran.adder(3));
  pool.schedule(noon + 3min, ran.adder(4));
  pool.schedule(2min, ran.adder(2));
  pool.schedule(noon + 1min, ran.adder(1));
  pool.schedule(noon + 1h, ran.adder(5));
  pool.schedule(wall_time::min(), ran.adder(0));
  clock->advance(5min);
  clock->set_wall(noon + 24h);
  busy.open();
  advance(pool, 0s);
  EXPECT_EQ(ran.entries(), count_to(6));
}

TEST_F(WallTime, TakesAnyUnitAndTheEndsOfTheRange) {
  scheduled_test_pool pool(wired());
  auto tomorrow = pool.schedule(std::chrono::ceil<std::chrono::days>(noon), nothing);
  auto past_the_range = pool.schedule(std::chrono::sys_days::max(), nothing);
  auto last = pool.schedule(wall_time::max(), nothing);
  jump(pool, wall_time::min());
  EXPECT_FALSE(tomorrow.ready());
  jump(pool, wall_time::max());
  EXPECT_TRUE(tomorrow.ready());
  pool.join();
  EXPECT_EQ(error_of(past_the_range), errc::shut_down);
  EXPECT_EQ(error_of(last), errc::shut_down);
}

TEST_F(WallTime, GetsPastAFullPoolAndAStuckWorker) {
  scheduled_test_pool pool(wired({.max_threads = 2, .queue_capacity = 1}));
  const blocker busy(pool);
  pool.execute(nothing);
  auto result = pool.schedule(noon + 1h, answer);
  clock->set_wall(noon + 1h);
  EXPECT_EQ(value_of(result), 42);
}

TEST_F(WallTime, KeepsAWorkerInAPoolWithNoCoreThreads) {
  scheduled_test_pool pool(wired({.core_threads = 0, .keep_alive = 1s}));
  auto result = pool.schedule(noon + 1h, answer);
  advance(pool, 0s);
  advance(pool, 1min);
  EXPECT_EQ(pool.stats().pool_size, 1U);
  jump(pool, noon + 1h);
  EXPECT_TRUE(result.ready());
}

TEST_F(WallTime, AWorkerMayScheduleAndAwaitOneThatIsDue) {
  scheduled_test_pool pool(wired());
  EXPECT_EQ(value_of(pool.submit([&] { return pool.schedule(noon, answer).get(); })), 42);
}

TEST_F(WallTime, CountsTowardMaxScheduledUntilCancelled) {
  scheduled_test_pool pool(wired(), {.max_scheduled = 2});
  auto first = pool.schedule(noon + 1h, [copy = capture] {});
  pool.schedule_by(on_the_hour, nothing);
  EXPECT_EQ(error_thrown_by([&] { pool.schedule(1h, nothing); }), errc::saturated);
  EXPECT_EQ(error_thrown_by([&] { pool.schedule(noon + 1h, nothing); }), errc::saturated);
  EXPECT_EQ(error_thrown_by([&] { pool.schedule_by(on_the_hour, nothing); }), errc::saturated);
  EXPECT_TRUE(first.cancel());
  EXPECT_EQ(capture.use_count(), 1);
  EXPECT_EQ(error_of(first), operation_aborted());
  pool.schedule(noon + 1h, nothing);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(WallTime, OutlivesShutdownAndHoldsOffTermination) {
  scheduled_test_pool pool(wired());
  auto kept = pool.schedule(noon + 1h, answer);
  auto cancelled = pool.schedule(noon + 2h, answer);
  pool.shutdown();
  EXPECT_EQ(error_thrown_by([&] { pool.schedule(noon, nothing); }), errc::shut_down);
  jump(pool, noon + 1h);
  EXPECT_EQ(value_of(kept), 42);
  EXPECT_FALSE(pool.is_terminated());
  cancelled.cancel();
  EXPECT_TRUE(pool.await_termination(patience));
}

TEST_F(WallTime, WithoutRunDelayedOnlyWhatIsDueOutlivesShutdown) {
  scheduled_test_pool pool(wired(), {.run_delayed_after_shutdown = false});
  blocker busy(pool);
  auto due = pool.schedule(noon + 1h, answer);
  auto later = pool.schedule(noon + 2h, answer);
  clock->set_wall(noon + 1h);
  pool.shutdown();
  EXPECT_EQ(error_of(later), errc::shut_down);
  busy.open();
  EXPECT_EQ(value_of(due), 42);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(WallTime, ShutdownNowReturnsThemInOrderAmongTheDelayed) {
  scheduled_test_pool pool(wired());
  pool.schedule(noon + 3h, ran.adder(2));
  pool.schedule(2h, ran.adder(1));
  pool.schedule(noon + 1h, ran.adder(0));
  pool.schedule_by(on_the_hour, ran.adder(9));
  for (task& returned : pool.shutdown_now()) returned();
  EXPECT_EQ(ran.entries(), count_to(3));
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(WallTime, TheDestructorDoesNotWaitForIt) {
  future<int> result = scheduled_test_pool(wired()).schedule(noon + 1h, answer);
  EXPECT_EQ(error_of(result), errc::shut_down);
}

TEST_F(WallTime, ItsTaskMayDestroyThePool) {
  auto pool = std::make_unique<scheduled_test_pool>(pool_options{.core_threads = 1, .clock = clock});
  auto result = pool->schedule(noon + 1h, [&pool] { pool.reset(); });
  clock->set_wall(noon + 1h);
  EXPECT_FALSE(error_of(result));
}

TEST_F(WallTime, TheDumpShowsTheEarliestHundred) {
  scheduled_test_pool pool(wired());
  for (int count = 0; count < 300; ++count) pool.schedule(noon + 1s * (1 + (count * 7 % 300)), nothing);
  const pool_dump dump = pool.dump();
  ASSERT_EQ(dump.wall_tasks.size(), 100U);
  wall_time expected = noon;
  for (const wall_task_snapshot& shown : dump.wall_tasks) EXPECT_EQ(shown.next_time, expected += 1s);
  EXPECT_TRUE(mentions(to_string(dump), ": at 2030-06-01 12:01:40 UTC\n"));
}

TEST_F(WallTime, EachEndsOnceWhileJumpsRaceWithSchedulingAndCancelling) {
  std::atomic<int> runs{0};
  scheduled_test_pool pool(wired({.core_threads = 2}));
  std::thread jumper([&] {
    for (int step = 0; step < 2000; ++step) clock->set_wall(noon + 1s * (step * 37 % 100));
  });
  int cancelled = 0;
  for (int step = 0; step < 2000; ++step) {
    auto result = pool.schedule(noon + 1s * (step % 100), [&] { ++runs; });
    if (step % 3 == 0 && result.cancel()) ++cancelled;
  }
  jumper.join();
  jump(pool, noon + 100s);
  EXPECT_EQ(runs + cancelled, 2000);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(WallTime, OnTheSystemsClockNoTaskStartsEarly) {
  struct steady_only final : clock_source {
    [[nodiscard]] time_point now() const noexcept override { return std::chrono::steady_clock::now(); }
  };
  for (const auto& source : {std::shared_ptr<steady_only>(), std::make_shared<steady_only>()}) {
    scheduled_test_pool pool({.core_threads = 1, .clock = source});
    pool.schedule(std::chrono::system_clock::now() + 1h, nothing);
    for (int round = 0; round < 5; ++round) {
      const wall_time due = std::chrono::system_clock::now() + 5ms;
      EXPECT_GE(value_of(pool.schedule(due, [] { return std::chrono::system_clock::now(); })), due);
    }
  }
}

TEST_F(WallTime, FollowsAUsersWallClockAtRealPace) {
  struct in_the_past final : clock_source {
    [[nodiscard]] time_point now() const noexcept override { return std::chrono::steady_clock::now(); }
    [[nodiscard]] wall_time wall_now() const noexcept override {
      return std::chrono::system_clock::now() - 24h;
    }
  };
  const auto own = std::make_shared<in_the_past>();
  scheduled_test_pool pool({.core_threads = 1, .clock = own});
  auto later = pool.schedule(own->wall_now() + 1h, answer);
  EXPECT_EQ(value_of(pool.schedule(own->wall_now() + 5ms, answer)), 42);
  EXPECT_FALSE(later.ready());
}

TEST_F(WallTime, ManyThatFallDueAtOnceKeepTheirOrder) {
  constexpr int many = 5000;
  scheduled_test_pool pool(wired());
  for (int number = 0; number < many; ++number)
    pool.schedule(noon + (1h * (1 + (number / 2000))), ran.adder(number));
  clock->set_wall(noon + 5h);
  pool.schedule(noon + 4h, ran.adder(many));
  advance(pool, 0s);
  EXPECT_EQ(ran.entries(), count_to(many + 1));
}

TEST_F(WallTime, DumpListsTheOldestOfManyPeriodicTasksAndCountsTheRest) {
  scheduled_test_pool pool(wired());
  for (int number = 0; number < 2500; ++number)
    pool.schedule_by(on_the_hour, nothing, {.name = std::to_string(number)});
  numbers listed;
  for (const periodic_snapshot& next : pool.dump().periodic_tasks) listed.push_back(std::stoi(next.name));
  EXPECT_EQ(listed, count_to(100));
  EXPECT_EQ(pool.dump().other_periodic_tasks, 2400U);
}

}  // namespace
}  // namespace millrace::test
