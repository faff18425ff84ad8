#include "support/load.hpp"
#include "support/recording_observer.hpp"

#include <atomic>
#include <stop_token>

namespace millrace::test {
namespace {

struct termination_hook : observer {
  void on_terminated() override { action(); }
  std::function<void()> action;
};

TEST(LifeCycle, PassesThroughFiveStatesAndNeverGoesBack) {
  const auto hook = std::make_shared<termination_hook>();
  test_pool pool({.core_threads = 1, .observers = {hook}});
  gate tidying;
  hook->action = tidying.waiter();
  blocker busy(pool);
  EXPECT_EQ(pool.stats().state, run_state::running);
  EXPECT_FALSE(pool.is_shutdown());

  pool.shutdown();
  EXPECT_EQ(pool.stats().state, run_state::shutdown);
  EXPECT_TRUE(pool.is_shutdown());

  pool.stop();
  pool.shutdown();
  EXPECT_EQ(pool.stats().state, run_state::stop);

  busy.open();
  ASSERT_TRUE(tidying.await_arrivals());
  pool.stop();
  EXPECT_EQ(pool.stats().state, run_state::tidying);
  EXPECT_FALSE(pool.is_terminated());
  EXPECT_FALSE(pool.await_termination(1ms));

  tidying.open();
  ASSERT_TRUE(pool.await_termination(patience));
  pool.shutdown();
  pool.stop();
  pool.join();
  EXPECT_EQ(pool.stats().state, run_state::terminated);
  EXPECT_TRUE(pool.is_shutdown());
  EXPECT_EQ(tidying.arrivals(), 1U);
}

TEST(LifeCycle, StatesHaveNames) {
  EXPECT_EQ(to_string(run_state::running), "running");
  EXPECT_EQ(to_string(run_state::shutdown), "shutdown");
  EXPECT_EQ(to_string(run_state::stop), "stop");
  EXPECT_EQ(to_string(run_state::tidying), "tidying");
  EXPECT_EQ(to_string(run_state::terminated), "terminated");
}

TEST(Shutdown, AnUnusedPoolTerminatesAtOnceAndSaysSoToSubmitters) {
  test_pool pool;
  pool.shutdown();
  EXPECT_TRUE(pool.is_terminated());
  EXPECT_EQ(error_thrown_by([&] { pool.execute(nothing); }), errc::shut_down);
  EXPECT_EQ(error_thrown_by([&] { pool.submit(nothing); }), errc::shut_down);
  EXPECT_EQ(pool.try_execute(nothing), errc::shut_down);
  EXPECT_EQ(pool.stats().largest_pool_size, 0U);
}

TEST(Shutdown, RunsAcceptedTasksButNotTheirChildren) {
  test_pool pool(one_worker());
  blocker busy(pool);
  auto child_refusal = pool.submit([&] { return pool.try_execute(nothing); });
  pool.shutdown();
  EXPECT_FALSE(pool.await_termination(1ms));
  busy.open();
  ASSERT_TRUE(pool.await_termination(patience));
  EXPECT_EQ(child_refusal.get(), errc::shut_down);
  EXPECT_EQ(pool.stats().pool_size, 0U);
}

TEST(Shutdown, IdleWorkersLeaveWhileAnotherIsBusy) {
  test_pool pool({.core_threads = 4});
  const blocker busy(pool);
  pool.prestart_core_threads();
  pool.shutdown();
  EXPECT_TRUE(reaches(pool, &pool_stats::pool_size, 1));
}

TEST(Shutdown, EitherKindSignalsTheTokenAndMayComeFromATask) {
  for (const auto close : {&test_pool::shutdown, &test_pool::stop}) {
    test_pool pool(one_worker());
    const std::stop_token token = pool.shutdown_token();
    EXPECT_FALSE(token.stop_requested());
    EXPECT_FALSE(error_of(pool.submit([&] { (pool.*close)(); })));
    EXPECT_TRUE(token.stop_requested());
    EXPECT_TRUE(pool.await_termination(patience));
  }
}

TEST(ShutdownNow, ReturnsTheUnstartedTasksInOrderAndOnlyOnce) {
  journal<int> ran;
  test_pool pool(one_worker());
  blocker busy(pool);
  pool.execute(ran.adder(1));
  pool.post(ran.adder(-1));
  pool.submit(ran.adder(2));
  pool.execute({.name = "third"}, ran.adder(3));
  pool.shutdown();

  std::vector<task> unstarted = pool.shutdown_now();
  EXPECT_TRUE(pool.shutdown_now().empty());
  busy.open();
  pool.join();
  EXPECT_EQ(ran.size(), 0U);
  EXPECT_EQ(pool.stats().abandoned, 3U);
  EXPECT_TRUE(counters_balance(pool));

  ASSERT_EQ(unstarted.size(), 3U);
  EXPECT_EQ(unstarted.back().name(), "third");
  for (task& work : unstarted) std::move(work)();
  EXPECT_EQ(ran.entries(), (std::vector{1, 2, 3}));
}

TEST(ShutdownNow, ReturnedTasksKeepTheirFuturesAfterThePoolIsGone) {
  std::vector<future<int>> results;
  std::vector<task> unstarted;
  {
    test_pool pool(one_worker());
    const blocker busy(pool);
    for (int id = 0; id < 4; ++id) results.push_back(pool.submit([id] { return id; }));
    unstarted = pool.shutdown_now();
  }
  for (const auto& result : results) EXPECT_FALSE(result.ready());
  std::move(unstarted.at(0))();
  test_pool(one_worker()).execute(std::move(unstarted.at(1)));
  EXPECT_TRUE(results[2].cancel());
  unstarted.clear();

  EXPECT_EQ(results[0].get(), 0);
  EXPECT_EQ(results[1].get(), 1);
  EXPECT_EQ(error_of(results[2]), operation_aborted());
  EXPECT_EQ(error_of(results[3]), errc::shut_down);
}

TEST(Stop, FailsUnstartedTasksWithoutWaitingForRunningOnes) {
  test_pool pool(one_worker());
  const blocker busy(pool);
  const auto capture = std::make_shared<int>();
  auto queued = pool.submit([capture] {});
  pool.execute([capture] {});
  pool.stop();
  EXPECT_EQ(error_of(queued), errc::shut_down);
  EXPECT_EQ(capture.use_count(), 1);
  EXPECT_EQ(pool.stats().abandoned, 2U);
  EXPECT_FALSE(pool.is_terminated());
}

TEST(AwaitTermination, DoesNotShutThePoolDown) {
  test_pool pool(one_worker());
  EXPECT_FALSE(pool.await_termination(-1s));
  EXPECT_FALSE(pool.await_termination(1ms));
  EXPECT_FALSE(pool.is_shutdown());
}

TEST(AwaitTermination, WakesEveryWaiter) {
  test_pool pool({.core_threads = 2});
  pool.prestart_core_threads();
  in_parallel(6, [&](std::size_t index) {
    if (index < 2) pool.join();
    EXPECT_TRUE(pool.await_termination(std::chrono::years::max()));
  });
}

TEST(AwaitTermination, ThrowsOnAWorkerOfTheSamePoolOnly) {
  test_pool other(one_worker());
  test_pool pool({.core_threads = 1});
  gate held;
  auto awaited = pool.submit([&, wait = held.waiter()] {
    wait();
    pool.await_termination(1h);
  });
  auto joined = pool.submit([&] { pool.join(); });
  auto joined_other = pool.submit([&] { other.join(); });
  held.open();
  EXPECT_EQ(error_of(awaited), errc::would_deadlock);
  EXPECT_EQ(error_of(joined), errc::would_deadlock);
  EXPECT_FALSE(error_of(joined_other));
}

TEST(Destructor, FinishesAcceptedTasksWithoutAskingThemToStop) {
  std::atomic<int> unhurried{0};
  {
    const test_pool pool(one_worker());
    pool.execute([closing = pool.shutdown_token()] {
      EXPECT_TRUE(eventually([&] { return closing.stop_requested(); }));
    });
    for (int count = 0; count < 100; ++count) {
      pool.execute([&](const std::stop_token& stop) { unhurried += stop.stop_requested() ? 0 : 1; });
    }
  }
  EXPECT_EQ(unhurried, 100);
}

TEST(Destructor, OutlivesEveryThread) {
  for (int round = 0; round < 50; ++round) {
    std::atomic<int> ended{0};
    {
      const test_pool pool(
          {.core_threads = 0, .max_threads = 4, .keep_alive = 0s, .queue_capacity = handoff});
      const gate held;
      fill(pool, [&ended, wait = held.waiter()] {
        thread_local const auto at_exit = on_destruction([&ended] { ++ended; });
        wait();
      });
    }
    ASSERT_EQ(ended, 4);
  }
}

class DestructorInOwnTask : public testing::TestWithParam<std::size_t> {};

TEST_P(DestructorInOwnTask, FinishesTheOtherTasks) {
  const auto events = std::make_shared<recording_observer>();
  auto pool = std::make_unique<test_pool>(pool_options{.core_threads = GetParam(), .observers = {events}});
  std::atomic<int> ran{0};
  gate held;
  auto ran_by_then = pool->submit([&, wait = held.waiter()] {
    wait();
    pool.reset();
    return ran.load();
  });
  for (int count = 0; count < 20; ++count) pool->execute([&] { ++ran; });
  held.open();
  ASSERT_TRUE(ran_by_then.wait_for(patience));
  EXPECT_EQ(ran_by_then.get(), 20);
  EXPECT_TRUE(eventually([&] { return events.use_count() == 1; }));
  EXPECT_EQ(events->count(hook::terminated), 1U);
  EXPECT_EQ(events->count(hook::thread_exit), events->count(hook::thread_start));
}

TEST_P(DestructorInOwnTask, MayBeRunByTheLastCapture) {
  const auto events = std::make_shared<recording_observer>();
  auto pool = std::make_shared<test_pool>(pool_options{.core_threads = GetParam(), .observers = {events}});
  gate held;
  pool->prestart_core_threads();
  pool->execute([pool, wait = held.waiter()] { wait(); });
  pool.reset();
  held.open();
  EXPECT_TRUE(eventually([&] { return events.use_count() == 1; }));
  EXPECT_EQ(events->count(hook::terminated), 1U);
}

INSTANTIATE_TEST_SUITE_P(Workers, DestructorInOwnTask, testing::Values(1, 3),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace millrace::test
