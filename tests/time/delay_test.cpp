#include "support/fallible_threads.hpp"
#include "support/pool_test.hpp"

#include <algorithm>
#include <functional>
#include <thread>

namespace millrace::test {
namespace {

using Delay = pool_test;

TEST_F(Delay, RunsAtItsTimeAndNotBefore) {
  scheduled_test_pool pool(wired());
  auto result = pool.schedule(1s, answer);
  advance(pool, 1s - 1ns);
  EXPECT_FALSE(result.ready());
  EXPECT_EQ(pool.stats().scheduled, 1U);
  EXPECT_EQ(pool.stats().queue_size, 0U);
  advance(pool, 1ns);
  ASSERT_TRUE(result.ready());
  EXPECT_EQ(result.get(), 42);
  EXPECT_EQ(pool.stats().scheduled, 0U);
  EXPECT_EQ(pool.stats().completed, 1U);
}

TEST_F(Delay, IsNeverEarlyOnTheRealClock) {
  scheduled_test_pool pool({.core_threads = 2});
  for (const auto delay : {50us, 1000us, 5000us}) {
    const auto due = std::chrono::steady_clock::now() + delay;
    EXPECT_GE(value_of(pool.schedule(delay, std::chrono::steady_clock::now)), due);
  }
}

TEST_F(Delay, RunsEarliestFirstWithTiesInSubmissionOrder) {
  scheduled_test_pool pool(wired());
  pool.schedule(3s, ran.adder(5));
  pool.schedule(2s, ran.adder(2));
  pool.schedule(clock->now() + 2s, ran.adder(3));
  pool.schedule(2000ms, ran.adder(4));
  pool.schedule(1s, ran.adder(1));
  advance(pool, 3s);
  EXPECT_EQ(ran.entries(), (numbers{1, 2, 3, 4, 5}));
}

TEST_F(Delay, NegativeOrPastMeansNow) {
  scheduled_test_pool pool(wired());
  EXPECT_EQ(value_of(pool.schedule(-1h, answer)), 42);
  EXPECT_EQ(value_of(pool.schedule(std::chrono::hours::min(), answer)), 42);
  EXPECT_EQ(value_of(pool.schedule(clock->now() - 1s, answer)), 42);
  EXPECT_EQ(value_of(pool.schedule(time_point::min(), answer)), 42);
}

TEST_F(Delay, AnEarlierTaskOvertakesTheOneBeingWaitedFor) {
  scheduled_test_pool pool({.core_threads = 1});
  auto late = pool.schedule(1h, answer);
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_EQ(value_of(pool.schedule(1ms, answer)), 42);
  EXPECT_FALSE(late.ready());
}

TEST_F(Delay, AnExceptionGoesToTheFuture) {
  scheduled_test_pool pool(wired());
  auto result = pool.schedule(1s, fail);
  advance(pool, 1s);
  EXPECT_EQ(message_thrown_by([&] { value_of(result); }), "boom");
  EXPECT_EQ(pool.stats().failed, 1U);
  EXPECT_EQ(uncaught.size(), 0U);
}

TEST_F(Delay, CancellingManyLeavesNothingBehind) {
  constexpr std::size_t count = 100'000;
  scheduled_test_pool pool({.core_threads = 1});
  std::vector<future<void>> results(count);
  for (auto& result : results) result = pool.schedule(1h, [held = capture] {});
  EXPECT_EQ(pool.stats().scheduled, count);
  for (auto& result : results) ASSERT_TRUE(result.cancel());
  EXPECT_EQ(capture.use_count(), 1);
  EXPECT_EQ(pool.stats().scheduled, 0U);
  EXPECT_EQ(pool.stats().cancelled, count);
  EXPECT_EQ(error_of(results.back()), operation_aborted());
  pool.shutdown();
  EXPECT_TRUE(pool.await_termination(patience));
}

TEST_F(Delay, EitherCancellationOrTheDeadlineWins) {
  scheduled_test_pool pool(wired({.core_threads = 2}));
  std::size_t won = 0;
  for (int round = 0; round < 500; ++round) {
    auto result = pool.schedule(1ms, ran.adder(round));
    clock->advance(1ms);
    if (round % 2 == 0) std::this_thread::yield();
    const bool cancelled = result.cancel();
    won += cancelled ? 1 : 0;
    ASSERT_EQ(error_of(result), cancelled ? operation_aborted() : error_code());
  }
  EXPECT_TRUE(counters_balance(pool));
  EXPECT_EQ(ran.size() + won, 500U);
  EXPECT_EQ(pool.stats().cancelled, won);
}

TEST_F(Delay, MaxScheduledThrowsUnderAnyPolicyUntilAPlaceIsFreed) {
  scheduled_test_pool pool(wired({.on_full = rejection::caller_runs()}), {.max_scheduled = 2});
  auto first = pool.schedule(1h, nothing);
  pool.schedule_at_fixed_rate(1h, 1h, nothing);
  EXPECT_EQ(error_thrown_by([&] { pool.schedule(0s, ran.adder(1)); }), errc::saturated);
  EXPECT_EQ(error_thrown_by([&] { pool.schedule_with_fixed_delay(0s, 1s, ran.adder(2)); }), errc::saturated);
  EXPECT_EQ(pool.stats().rejected, 2U);
  first.cancel();
  EXPECT_EQ(value_of(pool.schedule(0s, answer)), 42);
  EXPECT_EQ(ran.size(), 0U);
}

TEST_F(Delay, ADueTaskIsOutsideTheCapacityAndNeverEvicted) {
  scheduled_test_pool pool(wired({.queue_capacity = 1, .on_full = rejection::discard_oldest()}));
  blocker busy(pool);
  for (int each = 0; each < 3; ++each) pool.schedule(1s, ran.adder(each));
  clock->advance(1s);
  auto victim = pool.submit(answer);
  auto survivor = pool.submit(answer);
  EXPECT_EQ(error_of(victim), errc::evicted);
  EXPECT_EQ(pool.stats().scheduled, 3U);
  EXPECT_EQ(pool.stats().queue_size, 1U);
  busy.open();
  advance(pool, 0s);
  EXPECT_EQ(ran.entries(), (numbers{0, 1, 2}));
  EXPECT_EQ(value_of(survivor), 42);
}

TEST_F(Delay, ADueTaskCanStillBeCancelled) {
  scheduled_test_pool pool(wired());
  blocker busy(pool);
  auto result = pool.schedule(1s, [held = capture] {});
  clock->advance(1s);
  EXPECT_TRUE(result.cancel());
  EXPECT_EQ(capture.use_count(), 1);
  EXPECT_EQ(pool.stats().scheduled, 0U);
}

TEST_F(Delay, DueTasksGrowThePoolUpToItsMaximum) {
  scheduled_test_pool pool(wired({.max_threads = 3}));
  gate hold;
  for (int each = 0; each < 5; ++each) pool.schedule(1s, hold.waiter());
  clock->advance(1s);
  ASSERT_TRUE(hold.await_arrivals(3));
  EXPECT_EQ(pool.stats().scheduled, 2U);
  hold.open();
  advance(pool, 0s);
  EXPECT_EQ(pool.stats().largest_pool_size, 3U);
  EXPECT_EQ(pool.stats().completed, 5U);
}

TEST_F(Delay, APoolWithNoCoreThreadsDoesNotChurnWhileItWaits) {
  fallible_threads threads;
  scheduled_test_pool pool(wired({.core_threads = 0, .keep_alive = 10ms, .threads = threads.factory()}));
  auto result = pool.schedule(2s, answer);
  for (int step = 0; step < 100; ++step) advance(pool, 20ms);
  EXPECT_EQ(value_of(result), 42);
  EXPECT_EQ(threads.started(), 1U);
}

TEST_F(Delay, AWorkerWaitingForItDoesNotRunItEarly) {
  scheduled_test_pool pool(wired({.core_threads = 2}));
  const time_point due = clock->now() + 1s;
  auto parent = pool.submit([&] { return pool.schedule(due, [&] { return clock->now(); }).get(); });
  ASSERT_TRUE(reaches(pool, &pool_stats::scheduled, 1));
  EXPECT_FALSE(parent.wait_for(10ms));
  clock->advance(1s);
  EXPECT_EQ(value_of(parent), due);
}

TEST_F(Delay, TheOnlyWorkerCanWaitForADueChild) {
  scheduled_test_pool pool(wired());
  EXPECT_EQ(value_of(pool.submit([&] { return pool.schedule(0s, answer).get(); })), 42);
}

TEST_F(Delay, OutlivesShutdownByDefault) {
  scheduled_test_pool pool(wired({.core_threads = 3}));
  pool.prestart_core_threads();
  auto result = pool.schedule(1h, answer);
  pool.shutdown();
  EXPECT_EQ(error_thrown_by([&] { pool.schedule(0s, nothing); }), errc::shut_down);
  EXPECT_EQ(error_thrown_by([&] { pool.schedule_at_fixed_rate(0s, 1s, nothing); }), errc::shut_down);
  EXPECT_FALSE(pool.await_termination(5ms));
  EXPECT_EQ(pool.stats().pool_size, 3U);
  clock->advance(1h);
  EXPECT_EQ(value_of(result), 42);
  EXPECT_TRUE(pool.await_termination(patience));
}

TEST_F(Delay, CancellingTheLastOneLetsAShutDownPoolTerminate) {
  scheduled_test_pool pool(wired());
  auto result = pool.schedule(1h, answer);
  pool.shutdown();
  result.cancel();
  EXPECT_TRUE(eventually([&] { return pool.is_terminated(); }));
}

TEST_F(Delay, ShutdownCanDropThoseNotYetDue) {
  scheduled_test_pool pool(wired(), {.run_delayed_after_shutdown = false});
  blocker busy(pool);
  auto due = pool.schedule(1s, answer);
  auto later = pool.schedule(1h, answer);
  clock->advance(1s);
  pool.shutdown();
  EXPECT_EQ(error_of(later), errc::shut_down);
  busy.open();
  EXPECT_EQ(value_of(due), 42);
  ASSERT_TRUE(pool.await_termination(patience));
  EXPECT_EQ(pool.stats().abandoned, 1U);
}

TEST_F(Delay, ShutdownNowReturnsDelayedTasksLastAndEndsPeriodicOnes) {
  scheduled_test_pool pool(wired());
  blocker busy(pool);
  auto dropped = pool.schedule(3h, nothing);
  auto called = pool.schedule(2h, ran.adder(3));
  pool.schedule(1h, ran.adder(2));
  const periodic series = pool.schedule_at_fixed_rate(1s, 1s, ran.adder(-1));
  pool.execute(ran.adder(1));
  std::vector<task> unstarted = pool.shutdown_now();
  ASSERT_EQ(unstarted.size(), 4U);
  unstarted.pop_back();
  for (task& work : unstarted) work();
  EXPECT_EQ(ran.entries(), (numbers{1, 2, 3}));
  EXPECT_EQ(error_of(called), error_code());
  EXPECT_EQ(error_of(dropped), errc::shut_down);
  EXPECT_TRUE(series.finished().wait_for(patience));
  busy.open();
  EXPECT_TRUE(counters_balance(pool));
  EXPECT_EQ(pool.stats().abandoned, 5U);
}

TEST_F(Delay, TheDestructorRunsWhatIsDueAndFailsTheRest) {
  future<int> due;
  future<int> later;
  periodic series;
  {
    scheduled_test_pool pool(wired(), {.run_periodic_after_shutdown = true});
    due = pool.schedule(1s, answer);
    later = pool.schedule(1h, answer);
    series = pool.schedule_at_fixed_rate(1h, 1h, nothing);
    clock->advance(1s);
  }
  EXPECT_EQ(value_of(due), 42);
  EXPECT_EQ(error_of(later), errc::shut_down);
  EXPECT_TRUE(series.finished().ready());
  EXPECT_FALSE(series.cancel());
  EXPECT_EQ(series.next_run(), std::nullopt);
}

TEST_F(Delay, IsRefusedIfNoWorkerCanStart) {
  fallible_threads threads;
  threads.fail();
  scheduled_test_pool pool(wired({.on_full = rejection::discard(), .threads = threads.factory()}));
  EXPECT_EQ(error_thrown_by([&] { pool.schedule(1s, nothing); }), errc::no_thread);
  EXPECT_EQ(error_thrown_by([&] { pool.schedule_at_fixed_rate(1s, 1s, nothing); }), errc::no_thread);
  EXPECT_EQ(pool.stats().scheduled, 0U);
  threads.recover();
  EXPECT_EQ(value_of(pool.schedule(0s, answer)), 42);
}

TEST_F(Delay, OutlivesTheWorkerThatWatchedIt) {
  scheduled_test_pool pool(wired({.core_threads = 3, .keep_alive = 1s, .allow_core_timeout = true}));
  pool.prestart_core_threads();
  auto result = pool.schedule(1h, answer);
  pool.execute(fail);
  advance(pool, 0s);
  pool.reconfigure({.core_threads = 0, .max_threads = 2});
  advance(pool, 1min);
  EXPECT_EQ(pool.stats().pool_size, 1U);
  clock->advance(1h);
  EXPECT_EQ(value_of(result), 42);
}

TEST_F(Delay, RaisingTheMaximumLetsALaterTaskPassAStuckWorker) {
  scheduled_test_pool pool(wired());
  const blocker stuck(pool);
  auto result = pool.schedule(1s, answer);
  pool.reconfigure({.max_threads = 2});
  EXPECT_EQ(pool.stats().pool_size, 1U);
  clock->advance(1s);
  EXPECT_EQ(value_of(result), 42);
}

TEST_F(Delay, PassesAStuckWorkerOnceThreadsCanStartAgain) {
  fallible_threads threads;
  scheduled_test_pool pool(wired({.max_threads = 2, .threads = threads.factory()}));
  const blocker stuck(pool);
  threads.fail();
  auto result = pool.schedule(1s, answer);
  clock->advance(1s);
  ASSERT_TRUE(eventually([&] { return threads.failures() > 0; }));
  threads.recover();
  EXPECT_TRUE(eventually([&] {
    clock->advance(1s);
    return result.ready();
  }));
}

TEST_F(Delay, ADueTaskIsFollowedByAHandlerThatWaitsAsAnyTaskIs) {
  journal<char> order;
  scheduled_test_pool pool(wired());
  const auto note_and_post = [&] {
    order.add('t');
    pool.post(order.adder('h'));
  };
  blocker busy(pool);
  for (int each = 0; each < 100; ++each) {
    pool.schedule(0s, note_and_post);
    pool.execute(note_and_post);
  }
  busy.open();
  advance(pool, 0s);
  const auto entries = order.entries();
  const std::string sequence(entries.begin(), entries.end());
  EXPECT_EQ(sequence.size(), 400U);
  EXPECT_FALSE(mentions(sequence, "tt")) << sequence;
}

TEST_F(Delay, ABusyQueueDoesNotStarveADueTask) {
  std::function<void()> chain;
  scheduled_test_pool pool(wired());
  chain = [&] { static_cast<void>(pool.try_execute(chain)); };
  pool.execute(chain);
  auto result = pool.schedule(1s, answer);
  clock->advance(1s);
  EXPECT_EQ(value_of(result), 42);
}

TEST_F(Delay, ARunningOneIsAskedToStop) {
  scheduled_test_pool pool(wired());
  auto result = pool.schedule(0s, until_stopped(ran));
  ASSERT_TRUE(ran.await_size(1));
  EXPECT_FALSE(result.cancel());
  EXPECT_TRUE(value_of(result));
}

}  // namespace
}  // namespace millrace::test
