#include "support/async_calls.hpp"
#include "support/pool_test.hpp"

#include <future>
#include <memory>
#include <stop_token>
#include <thread>

namespace millrace::test {
namespace {

using Deadline = pool_test;

TEST_F(Deadline, MaxWaitExpiresOnTimeWhileEveryWorkerIsStuck) {
  test_pool pool(wired({.queue_capacity = 2}));
  blocker stuck(pool);
  auto patient = pool.submit({.max_wait = 1s + 1ns}, answer);
  auto hasty = pool.submit({.max_wait = 1s}, [held = capture] {});
  clock->advance(1s);
  ASSERT_TRUE(hasty.wait_for(patience));
  EXPECT_EQ(capture.use_count(), 1);
  EXPECT_THROW(hasty.get(), rejected_execution);
  EXPECT_EQ(drop_reasons(1), std::vector<error_code>{errc::expired});
  EXPECT_EQ(pool.try_execute(nothing), error_code()) << "its place is free";
  EXPECT_EQ(pool.stats().pool_size, 1U) << "the deadline thread is not a worker";
  stuck.open();
  EXPECT_EQ(value_of(patient), 42);
  EXPECT_TRUE(counters_balance(pool));
  EXPECT_EQ(pool.stats().expired, 1U);
}

TEST_F(Deadline, MaxWaitWorksOnTheRealClockAndWithoutAFuture) {
  test_pool pool({.core_threads = 1});
  const blocker stuck(pool);
  pool.execute({.max_wait = 1h}, nothing);
  pool.execute({.max_wait = 1ms}, nothing);
  EXPECT_EQ(pool.try_execute({.max_wait = 1ms}, nothing), error_code());
  EXPECT_EQ(error_of(pool.submit({.max_wait = -1s}, answer)), errc::expired);
  EXPECT_TRUE(reaches(pool, &pool_stats::expired, 3));
}

TEST_F(Deadline, ATaskThatExpiresWhileItIsAdmittedCountsAsExpired) {
  // The factory runs between the setting of the deadline and the placing of the task.
  const auto slow_factory = [&](std::string name, task body) {
    clock->advance(2s);
    EXPECT_TRUE(eventually([&] { return capture.use_count() == 1; }));
    return native_threads()(std::move(name), std::move(body));
  };
  test_pool pool(wired({.threads = slow_factory}));
  EXPECT_EQ(error_of(pool.submit({.max_wait = 1s}, [held = capture] {})), errc::expired);
  const pool_stats stats = pool.stats();
  EXPECT_EQ(stats.accepted, 1U);
  EXPECT_EQ(stats.expired, 1U);
  EXPECT_EQ(stats.rejected, 0U);
  EXPECT_EQ(drop_reasons(1), std::vector<error_code>{errc::expired});
}

TEST_F(Deadline, AWorkerDoesNotStartATaskWhoseTimeHasPassed) {
  test_pool pool(wired());
  for (int round = 0; round < 100; ++round) {
    gate hold;
    pool.execute([&, wait = hold.waiter()] {
      wait();
      clock->advance(2s);
    });
    auto late = pool.submit({.max_wait = 1s}, answer);
    hold.open();
    ASSERT_EQ(error_of(late), errc::expired);
  }
}

TEST_F(Deadline, MaxWaitDoesNotTouchATaskThatHasStarted) {
  test_pool pool(wired());
  gate hold;
  auto started = pool.submit({.max_wait = 1s}, [wait = hold.waiter()](const std::stop_token& stop) {
    wait();
    return stop.stop_requested();
  });
  ASSERT_TRUE(hold.await_arrivals());
  auto witness = pool.submit({.max_wait = 2s}, answer);
  clock->advance(2s);
  EXPECT_EQ(error_of(witness), errc::expired);
  hold.open();
  EXPECT_FALSE(value_of(started));
}

TEST_F(Deadline, TimeoutAnswersWhileTheTaskRunsAndDropsItsValue) {
  test_pool pool(wired());
  gate hold;
  auto result = pool.submit({.timeout = 1s}, [this, wait = hold.waiter()] {
    wait();
    EXPECT_TRUE(until_stopped(ran)());
    return capture;
  });
  ASSERT_TRUE(hold.await_arrivals());
  clock->advance(1s);
  EXPECT_EQ(error_of(result), timed_out());
  hold.open();
  advance(pool, 0s);
  EXPECT_EQ(ran.size(), 1U);
  EXPECT_EQ(capture.use_count(), 1);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(Deadline, TheEarlierOfTheTwoDecidesForAWaitingTask) {
  test_pool pool(wired());
  blocker stuck(pool);
  auto expires = pool.submit({.max_wait = 1s, .timeout = 2s}, ran.adder(1));
  auto times_out = pool.submit({.max_wait = 2s, .timeout = 1s}, ran.adder(2));
  clock->advance(3s);
  EXPECT_EQ(error_of(expires), errc::expired);
  EXPECT_EQ(error_of(times_out), timed_out());
  EXPECT_TRUE(reaches(pool, &pool_stats::queue_size, 0));
  stuck.open();
  EXPECT_TRUE(counters_balance(pool));
  EXPECT_EQ(ran.size(), 0U);
}

TEST_F(Deadline, TimeoutCountsFromSubmissionAndOutlastsMaxWait) {
  test_pool pool(wired());
  blocker busy(pool);
  auto result = pool.submit({.max_wait = 7s, .timeout = 10s}, until_stopped(ran));
  clock->advance(6s);
  busy.open();
  ASSERT_TRUE(ran.await_size(1));
  clock->advance(2s);
  EXPECT_FALSE(result.wait_for(10ms));
  clock->advance(2s);
  EXPECT_EQ(error_of(result), timed_out());
}

TEST_F(Deadline, OneThatIsMetLeavesNothingBehind) {
  test_pool pool(wired());
  EXPECT_TRUE(pool.submit({.timeout = 1h}, [&] { return capture; }).wait_for(patience));
  auto kept = pool.submit({.max_wait = 1s, .timeout = 1s}, answer);
  advance(pool, 0s);
  EXPECT_EQ(capture.use_count(), 1) << "the result went with its future";
  advance(pool, 2s);
  EXPECT_EQ(value_of(kept), 42);
  pool.shutdown();
  EXPECT_TRUE(pool.await_termination(patience));
}

TEST_F(Deadline, BothStillFireAfterShutdown) {
  test_pool pool(wired());
  gate hold;
  auto running = pool.submit({.timeout = 1s}, hold.waiter());
  ASSERT_TRUE(hold.await_arrivals());
  auto waiting = pool.submit({.max_wait = 1s}, answer);
  pool.shutdown();
  clock->advance(1s);
  EXPECT_EQ(error_of(running), timed_out());
  EXPECT_EQ(error_of(waiting), errc::expired);
}

TEST_F(Deadline, BothCoverTheWaitForRoom) {
  test_pool pool(wired({.queue_capacity = handoff, .on_full = rejection::wait()}));
  blocker stuck(pool);
  auto expires = submit_for_token(pool, answer, {.max_wait = 1s});
  auto times_out = submit_for_token(pool, answer, {.timeout = 1s});
  clock->advance(1s);
  EXPECT_EQ(error_of(expires), errc::expired);
  EXPECT_EQ(error_of(times_out), timed_out());
  EXPECT_TRUE(reaches(pool, &pool_stats::waiting_producers, 0));
  stuck.open();
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(Deadline, TimeoutStopsATaskThatHasNoFuture) {
  test_pool pool(wired());
  pool.execute({.timeout = 1s}, [&] { ran.add(until_stopped(ran)() ? 1 : -1); });
  ASSERT_TRUE(ran.await_size(1));
  advance(pool, 1s);
  EXPECT_EQ(ran.entries(), (numbers{0, 1}));
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(Deadline, TimeoutReachesATaskThatRunsInItsCaller) {
  test_pool pool(wired({.queue_capacity = handoff, .on_full = rejection::caller_runs()}));
  const blocker stuck(pool);
  auto result = pool.submit({.timeout = 1s}, [&] {
    clock->advance(1s);
    EXPECT_TRUE(until_stopped(ran)());
  });
  EXPECT_EQ(error_of(result), timed_out());
  EXPECT_EQ(ran.size(), 1U);
}

TEST_F(Deadline, ATaskThatExpiresOnItsWayInDoesNotCountAsRunInItsCaller) {
  test_pool pool(wired({.max_threads = 2, .queue_capacity = handoff, .on_full = rejection::caller_runs()}));
  const blocker stuck(pool);
  pool.reconfigure({.threads = [&](const std::string& /*name*/, task /*body*/) -> std::thread {
    clock->advance(1s);
    EXPECT_TRUE(eventually([&] { return capture.use_count() == 1; }));
    throw std::runtime_error("no threads");
  }});
  pool.execute({.max_wait = 1s}, [this, held = capture] { ran.add(0); });
  EXPECT_EQ(ran.size(), 0U);
  EXPECT_EQ(pool.stats().ran_in_caller, 0U);
  EXPECT_EQ(pool.stats().rejected, 1U);
  ASSERT_EQ(hooks->count(hook::dropped), 1U);
  EXPECT_EQ(drop_reasons(1).front(), errc::expired);
}

TEST_F(Deadline, MaxWaitReleasesABlockedProducer) {
  test_pool pool({.core_threads = 1, .queue_capacity = handoff, .on_full = rejection::wait()});
  const blocker stuck(pool);
  EXPECT_EQ(error_thrown_by([&] { pool.execute({.max_wait = 1ms}, nothing); }), errc::expired);
  EXPECT_EQ(error_of(pool.submit({.max_wait = 1ms}, nothing)), errc::expired);
  EXPECT_EQ(pool.stats().rejected, 2U);
}

TEST_F(Deadline, AWaitingParentDoesNotRunAnExpiredChild) {
  test_pool pool(wired());
  auto parent = pool.submit([&] {
    auto child = pool.submit({.max_wait = 1s}, answer);
    clock->advance(1s);
    return child.get();
  });
  EXPECT_EQ(error_of(parent), errc::expired);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(Deadline, AnExceptionAfterATimeoutGoesToOnUncaught) {
  test_pool pool(wired());
  auto late = pool.submit({.timeout = 1s}, [this] {
    until_stopped(ran)();
    return fail();
  });
  ASSERT_TRUE(ran.await_size(1));
  clock->advance(1s);
  EXPECT_EQ(error_of(late), timed_out());
  pool.join();
  EXPECT_EQ(uncaught.entries(), strings{"boom"});
}

TEST(Timeouts, GoOnWhileAThreadFactoryBlocksAnAdaptivePool) {
  test_pool pool({.core_threads = 1, .max_threads = 4, .grow = growth::adaptive});
  const blocker busy(pool);
  const gate factory;
  pool.reconfigure({.threads = [wait = factory.waiter()](std::string name, task body) {
    wait();
    return native_threads()(std::move(name), std::move(body));
  }});
  pool.execute(nothing);
  ASSERT_TRUE(factory.await_arrivals());
  EXPECT_EQ(error_of(pool.submit({.timeout = 5ms}, answer)), timed_out());
}

TEST_F(Deadline, OthersGoOnWhileAStopCallbackBlocks) {
  test_pool pool(wired());
  const gate callback;
  pool.execute({.timeout = 1s}, [this, wait = callback.waiter()](const std::stop_token& stop) {
    const std::stop_callback blocks(stop, wait);
    until_stopped(ran)();
  });
  auto second = pool.submit({.timeout = 2s}, answer);
  ASSERT_TRUE(ran.await_size(1));
  clock->advance(1s);
  ASSERT_TRUE(callback.await_arrivals());
  clock->advance(1s);
  EXPECT_EQ(error_of(second), timed_out());
}

TEST(Timeouts, GoOnAfterASlowDestructorSetsOne) {
  test_pool pool({.core_threads = 1, .max_threads = 1});
  blocker busy(pool);
  std::promise<future<int>> later;
  std::shared_ptr<void> slow(nullptr, [&](void*) {
    std::this_thread::sleep_for(100ms);
    later.set_value(pool.submit({.timeout = 50ms}, answer));
  });
  auto first = pool.submit({.timeout = 5ms}, [slow = std::move(slow)] {});
  EXPECT_TRUE(later.get_future().get().wait_for(patience));
  busy.open();
  pool.join();
}

}  // namespace
}  // namespace millrace::test
