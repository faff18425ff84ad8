#include "support/pool_test.hpp"

#include <array>
#include <exception>
#include <memory>

namespace millrace::test {
namespace {

using Timing = pool_test;

TEST_F(Timing, IsEmptyUnlessAskedFor) {
  test_pool pool(wired());
  pool.execute(nothing);
  advance(pool, 0s);
  EXPECT_EQ(pool.timing().queue_wait.count() + pool.timing().run_time.count(), 0U);
  EXPECT_EQ(pool.timing().run_time.quantile(0.5), 0ns);
}

TEST_F(Timing, SeparatesWaitingFromRunningAndTasksFromHandlers) {
  test_pool pool(wired({.timing = true}));
  blocker busy(pool);
  pool.execute([&] { clock->advance(1s); });
  clock->advance(3ms);
  busy.open();
  advance(pool, 0s);
  pool.post([&] { clock->advance(5us); });
  advance(pool, 0s);
  const pool_timing timing = pool.timing();
  EXPECT_EQ(timing.queue_wait.count(), 2U);
  EXPECT_NEAR(timing.queue_wait.sum.count(), 0.003, 1e-9);
  EXPECT_EQ(timing.queue_wait.quantile(1), 4096us);
  EXPECT_EQ(timing.run_time.count(), 2U);
  EXPECT_NEAR(timing.run_time.sum.count(), 1.003, 1e-9);
  EXPECT_EQ(timing.handler_wait.count(), 1U);
  EXPECT_EQ(timing.handler_run_time.quantile(1), 8us);
}

TEST_F(Timing, TasksInARowShareNoTimeAndAnIdleSpellCountsForNone) {
  test_pool pool({.core_threads = 1, .clock = clock, .timing = true});
  blocker busy(pool);
  pool.execute([&] { clock->advance(1s); });
  pool.execute([&] { clock->advance(2s); });
  busy.open();
  advance(pool, 0s);
  advance(pool, 10s);
  pool.execute([&] { clock->advance(4s); });
  advance(pool, 0s);
  EXPECT_NEAR(pool.timing().queue_wait.sum.count(), 1, 1e-9);
  EXPECT_NEAR(pool.timing().run_time.sum.count(), 7, 1e-9);
}

TEST_F(Timing, TimeInAHookBetweenTwoTasksIsWaitingAndNotRunning) {
  struct slow_hook final : observer {
    explicit slow_hook(manual_clock& shared) : time(shared) {}
    void after_execute(const task_info& /*work*/, std::exception_ptr /*error*/) override { time.advance(1s); }
    manual_clock& time;
  };
  test_pool pool(wired({.observers = {std::make_shared<slow_hook>(*clock)}, .timing = true}));
  blocker busy(pool);
  pool.execute(nothing);
  busy.open();
  advance(pool, 0s);
  EXPECT_NEAR(pool.timing().queue_wait.sum.count(), 1, 1e-9);
  EXPECT_EQ(pool.timing().run_time.sum.count(), 0);
}

TEST_F(Timing, ABucketIncludesItsBound) {
  test_pool pool(wired({.timing = true}));
  for (const auto length : std::initializer_list<std::chrono::nanoseconds>{0ns, 1us, 1001ns, 2us, 4us, 24h}) {
    pool.execute([this, length] { clock->advance(length); });
  }
  advance(pool, 0s);
  const histogram run_time = pool.timing().run_time;
  std::array<std::uint64_t, histogram::bucket_count> expected{2, 2, 1};
  expected.back() = 1;
  EXPECT_EQ(run_time.buckets, expected);
  EXPECT_EQ(run_time.quantile(0), 1us);
  EXPECT_EQ(run_time.quantile(0.5), 2us);
  EXPECT_EQ(run_time.quantile(1), std::chrono::nanoseconds::max());
}

TEST_F(Timing, DoesNotDisturbCapturesThatFillATask) {
  test_pool pool(wired({.timing = true}));
  blocker busy(pool);
  std::array<int, (task::inline_size - sizeof(void*)) / sizeof(int)> digits{};
  digits.back() = 9;
  const auto fills_a_task = [this, digits] { ran.add(digits.back()); };
  static_assert(sizeof fills_a_task == task::inline_size);
  pool.execute(fills_a_task);
  clock->advance(1s);
  busy.open();
  advance(pool, 0s);
  EXPECT_EQ(ran.entries(), numbers{9});
  EXPECT_NEAR(pool.timing().queue_wait.sum.count(), 1, 1e-9);
}

TEST_F(Timing, AScheduledTaskWaitsFromWhenItIsDue) {
  scheduled_test_pool pool(wired({.timing = true}));
  pool.schedule(1h, nothing);
  advance(pool, 1h + 2s);
  EXPECT_NEAR(pool.timing().queue_wait.sum.count(), 2, 1e-9);
}

TEST_F(Timing, KeepsTheSamplesOfWorkersThatHaveLeft) {
  test_pool pool(wired({.core_threads = 3, .timing = true}));
  for (int each = 0; each < 100; ++each) pool.execute(nothing);
  pool.join();
  EXPECT_EQ(pool.timing().queue_wait.count(), 100U);
  EXPECT_EQ(pool.timing().run_time.count(), 100U);
}

TEST_F(Timing, SamplesEachPeriodicRunAndEachChildButNoDroppedTask) {
  scheduled_test_pool pool(wired({.timing = true}));
  pool.schedule_at_fixed_rate(1s, 1s, nothing);
  advance(pool, 3s);
  EXPECT_EQ(pool.timing().run_time.count(), 3U);
  EXPECT_NEAR(pool.timing().queue_wait.sum.count(), 2 + 1 + 0, 1e-9);
  pool.execute([&] {
    pool.submit(nothing).cancel();
    auto child = pool.submit(nothing);
    clock->advance(500ms);
    child.get();
  });
  advance(pool, 0s);
  EXPECT_EQ(pool.timing().run_time.count(), 5U);
  EXPECT_NEAR(pool.timing().queue_wait.sum.count(), 3.5, 1e-9);
}

}  // namespace
}  // namespace millrace::test
