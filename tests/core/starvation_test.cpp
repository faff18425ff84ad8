// No kind of work keeps another from running.

#include "support/load.hpp"

#include <atomic>
#include <functional>

namespace millrace::test {
namespace {

class DueTaskAndHandler : public testing::Test {
 protected:
  /// Frees the worker, and expects both to run among the first few of the tasks that it has been given.
  void expect_both_run_early(gate& busy) {
    auto due = pool.schedule(0s, [this] { return ran.load(); });
    std::atomic<int> ran_before_handler{-1};
    pool.post([&] { ran_before_handler = ran.load(); });
    busy.open();
    ASSERT_TRUE(pool.wait_idle(patience));
    EXPECT_LE(due.get(), 8);
    EXPECT_LE(ran_before_handler, 8);
    EXPECT_GE(ran_before_handler, 0);
  }

  static constexpr int tasks = 24;
  std::atomic<int> ran{0};
  scheduled_test_pool pool{one_worker(2, rejection::wait())};
};

TEST_F(DueTaskAndHandler, RunWhileProducersWaitForRoom) {
  std::vector<std::jthread> producers;
  blocker busy(pool);
  producers.reserve(tasks);
  for (int count = 0; count < tasks; ++count) producers.emplace_back([&] { pool.execute([&] { ++ran; }); });
  ASSERT_TRUE(reaches(pool, &pool_stats::waiting_producers, tasks - 2));
  expect_both_run_early(busy);
}

TEST_F(DueTaskAndHandler, RunWhileTheExcessOverALoweredCapacityDrains) {
  blocker busy(pool);
  pool.reconfigure({.queue_capacity = tasks});
  for (int count = 0; count < tasks; ++count) pool.execute([&] { ++ran; });
  pool.reconfigure({.queue_capacity = 2});
  expect_both_run_early(busy);
}

/// A task posts a handler, which goes to its worker's own queue, and blocks until that has run.
void post_and_wait(test_pool& pool, const std::function<void()>& before_post,
                   const std::function<void()>& after_post, const std::function<void()>& on_run) {
  gate ran;
  auto result = pool.submit([&] {
    before_post();
    pool.post([&] {
      on_run();
      ran.open();
    });
    after_post();
    ran.waiter()();
  });
  EXPECT_TRUE(result.wait_for(patience));
  ran.open();
  result.wait();
}

TEST(BlockedWorkersHandler, IsTakenByAWorkerThatAlwaysHasADueTask) {
  scheduled_test_pool pool({.core_threads = 2});
  pool.prestart_core_threads();
  const scoped_periodic overdue = pool.schedule_at_fixed_rate(0s, 1ns, nothing);
  post_and_wait(
      pool,
      [&] { EXPECT_TRUE(eventually([&, goal = overdue.runs() + 10] { return overdue.runs() > goal; })); },
      nothing, nothing);
}

TEST(BlockedWorkersHandler, WaitsForOnlyAFewLongHandlersOfAnotherWorker) {
  std::atomic<int> steps = 0;
  std::atomic<bool> ending = false;
  test_pool pool({.core_threads = 2});
  pool.prestart_core_threads();
  std::function<void()> step = [&] {
    this_task::sleep_for(1ms);
    ++steps;
    if (!ending) pool.post(step);
  };
  pool.post(step);
  int steps_at_post = 0;
  int steps_at_run = 0;
  post_and_wait(
      pool, [&] { EXPECT_TRUE(eventually([&, goal = steps + 40] { return steps > goal; })); },
      [&] { steps_at_post = steps; }, [&] { steps_at_run = steps; });
  ending = true;
  pool.join();
  EXPECT_LE(steps_at_run - steps_at_post, 16);
}

TEST(BlockedWorkersHandler, StarvesNothingElseHoweverManyFollowIt) {
  std::atomic<bool> ending = false;
  test_pool pool({.core_threads = 2});
  pool.prestart_core_threads();
  pool.execute([&] {
    while (!ending) {
      pool.post([&] {
        if (!ending) this_task::sleep_for(2ms);
      });
      this_task::sleep_for(200us);
    }
  });
  EXPECT_TRUE(eventually([&] { return pool.stats().handlers_completed > 10; }));
  std::atomic<bool> handler_ran = false;
  pool.post([&] { handler_ran = true; });
  EXPECT_TRUE(pool.submit(nothing).wait_for(patience));
  EXPECT_TRUE(eventually([&] { return handler_ran.load(); }));
  ending = true;
}

TEST(SpareWorker, StepsInWhenAStreamOfTinyJobsMeetsOneThatBlocks) {
  test_pool pool({.core_threads = 3, .max_threads = 3, .queue_capacity = unbounded});
  pool.prestart_core_threads();
  for (int round = 0; round < 10; ++round) {
    gate stuck;
    for (int count = 0; count < 20'000; ++count) pool.execute(nothing);
    for (int count = 0; count < 3; ++count) pool.execute(stuck.waiter());
    ASSERT_TRUE(stuck.await_arrivals(3));
  }
}

TEST(SpareWorker, StaysForTheBacklogOfAPoolThatIsShutDown) {
  for (int round = 0; round < 10; ++round) {
    test_pool pool({.core_threads = 4, .max_threads = 4, .queue_capacity = unbounded});
    gate stuck;
    pool.prestart_core_threads();
    pool.reconfigure({.core_threads = 1});
    for (int count = 0; count < 20'000; ++count) pool.execute(nothing);
    for (int count = 0; count < 4; ++count) pool.execute(stuck.waiter());
    pool.shutdown();
    ASSERT_TRUE(stuck.await_arrivals(4));
  }
}

}  // namespace
}  // namespace millrace::test
