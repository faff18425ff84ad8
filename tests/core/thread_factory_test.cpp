#include "support/fallible_threads.hpp"
#include "support/load.hpp"
#include "support/uncaught_log.hpp"

#include <atomic>
#include <stdexcept>

namespace millrace::test {
namespace {

thread_factory noting_names(journal<std::string>& names) {
  return [&names](const std::string& name, task body) {
    names.add(name);
    return std::jthread(std::move(body));
  };
}

TEST(ThreadFactory, GetsTheWholeNameWithARunningNumber) {
  journal<std::string> names;
  const std::string name(30, 'n');
  test_pool pool({.name = name, .core_threads = 3, .threads = noting_names(names)});
  pool.prestart_core_threads();
  EXPECT_EQ(names.entries(), (std::vector{name + "-1", name + "-2", name + "-3"}));
}

TEST(ThreadFactory, ANewOneStartsTheLaterWorkers) {
  journal<std::string> names;
  test_pool pool({.name = "io", .core_threads = 2});
  pool.prestart_core_thread();
  pool.reconfigure({.threads = noting_names(names)});
  pool.prestart_core_thread();
  EXPECT_EQ(names.entries(), std::vector<std::string>{"io-2"});
}

struct counted_thread {
  void join() {
    thread.join();
    --*unjoined;
  }
  void detach() { thread.detach(); }

  std::thread thread;
  std::atomic<int>* unjoined;
};

TEST(ThreadFactory, ThreadsThatLeftAreJoinedWhileThePoolRuns) {
  std::atomic<int> unjoined{0};
  {
    const auto start = [&](const std::string& /*name*/, task body) {
      ++unjoined;
      return counted_thread{std::thread(std::move(body)), &unjoined};
    };
    const test_pool pool({.core_threads = 0, .max_threads = 1, .keep_alive = 0s, .threads = start});
    for (int round = 0; round < 100; ++round) {
      pool.submit(nothing).get();
      ASSERT_TRUE(reaches(pool, &pool_stats::pool_size, 0));
    }
    EXPECT_TRUE(eventually([&] { return unjoined <= 2; })) << unjoined;
  }
  EXPECT_EQ(unjoined, 0);
}

TEST(ThreadFactory, MayReturnAfterItsThreadHasBegun) {
  std::atomic<bool> begun{false};
  const auto start = [&](const std::string& /*name*/, task body) {
    std::thread thread([&begun, body = std::move(body)]() mutable {
      begun = true;
      body();
    });
    EXPECT_TRUE(eventually([&] { return begun.load(); }));
    return thread;
  };
  const test_pool pool(
      {.core_threads = 0, .max_threads = 1, .keep_alive = 0s, .queue_capacity = handoff, .threads = start});
  EXPECT_FALSE(error_of(pool.submit(nothing)));
}

TEST(NativeThreads, NameABadOption) {
  const auto complaint = [](const native_thread_options& options) {
    return message_thrown_by<std::invalid_argument>([&] { native_threads(options); });
  };
  EXPECT_TRUE(mentions(complaint({.nice = 20}), "nice"));
  EXPECT_TRUE(mentions(complaint({.nice = -21}), "nice"));
  EXPECT_TRUE(mentions(complaint({.cpus = {0, -1}}), "cpus"));
  EXPECT_TRUE(mentions(complaint({.cpus = {1'000'000}}), "cpus"));
}

class FailingFactory : public testing::Test {
 protected:
  uncaught_log uncaught;
  fallible_threads threads;
  test_pool pool{{.core_threads = 2,
                  .max_threads = 4,
                  .queue_capacity = 3,
                  .threads = threads.factory(),
                  .on_uncaught = uncaught.handler()}};
};

TEST_F(FailingFactory, WithNoWorkerTasksAreRefusedUntilItRecovers) {
  threads.fail();
  EXPECT_EQ(error_thrown_by([&] { pool.execute(nothing); }), errc::no_thread);
  EXPECT_EQ(pool.try_execute(nothing), errc::no_thread);
  EXPECT_EQ(pool.prestart_core_threads(), 0U);
  const pool_stats refused = pool.stats();
  EXPECT_EQ(refused.pool_size, 0U);
  EXPECT_EQ(refused.largest_pool_size, 0U);
  EXPECT_EQ(refused.queue_size, 0U);
  EXPECT_EQ(refused.accepted, 0U);
  EXPECT_EQ(refused.rejected, 2U);

  threads.recover();
  EXPECT_FALSE(error_of(pool.submit(nothing)));
}

TEST_F(FailingFactory, WithNoCoreThreadsNothingIsLeftInTheQueue) {
  pool.reconfigure({.core_threads = 0});
  threads.fail();
  EXPECT_EQ(pool.try_execute(nothing), errc::no_thread);
  EXPECT_EQ(pool.stats().queue_size, 0U);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(FailingFactory, EveryPolicyGivesNoThreadAsTheReason) {
  threads.fail();
  for (const auto& policy : {rejection::caller_runs(), rejection::wait()}) {
    pool.reconfigure({.on_full = policy});
    EXPECT_EQ(error_thrown_by([&] { pool.execute(nothing); }), errc::no_thread);
  }
  for (const auto& policy : {rejection::discard(), rejection::discard_oldest(),
                             rejection::custom([](task, boost::system::error_code) {})}) {
    pool.reconfigure({.on_full = policy});
    EXPECT_EQ(error_of(pool.submit(nothing)), errc::no_thread);
  }
}

TEST_F(FailingFactory, TryExecuteLeavesTheFunctionWithTheCaller) {
  threads.fail();
  auto function = [value = std::make_unique<int>()] { return value != nullptr; };
  EXPECT_EQ(pool.try_execute(std::move(function)), errc::no_thread);
  EXPECT_TRUE(function());  // NOLINT(bugprone-use-after-move)
}

TEST_F(FailingFactory, WithOneWorkerItOnlyLimitsGrowth) {
  blocker busy(pool);
  threads.fail();
  EXPECT_EQ(fill(pool, nothing), 3U);
  EXPECT_EQ(pool.try_execute(nothing), errc::saturated);
  EXPECT_EQ(pool.stats().pool_size, 1U);
  busy.open();
  EXPECT_TRUE(reaches(pool, &pool_stats::completed, 4));
}

TEST_F(FailingFactory, ConcurrentProducersStrandNoTask) {
  threads.fail();
  // Before any start has failed, try_execute waits only 1 ms for another thread's.
  in_parallel(
      4, [&](std::size_t) { EXPECT_EQ(error_thrown_by([&] { pool.execute(nothing); }), errc::no_thread); });
  in_parallel(4, [&](std::size_t) {
    for (int count = 0; count < 200; ++count) ASSERT_EQ(pool.try_execute(nothing), errc::no_thread);
  });
  EXPECT_EQ(pool.stats().queue_size, 0U);
}

TEST(FirstWorker, ConcurrentSubmittersDoNotGrowAPoolWhoseQueueHasRoom) {
  for (int round = 0; round < 20; ++round) {
    test_pool pool({.core_threads = 1, .max_threads = 8, .queue_capacity = unbounded});
    in_parallel(8, [&](std::size_t) { pool.execute(nothing); });
    ASSERT_EQ(pool.stats().largest_pool_size, 1U);
  }
}

TEST(FirstWorker, ConcurrentSchedulersDoNotGrowAPoolWithNothingDue) {
  for (int round = 0; round < 20; ++round) {
    scheduled_test_pool pool({.core_threads = 1, .max_threads = 8});
    in_parallel(8, [&](std::size_t) { static_cast<void>(pool.schedule(1h, nothing)); });
    ASSERT_EQ(pool.stats().largest_pool_size, 1U);
  }
}

TEST(FirstWorker, AWaitingProducerStartsOneWhenAnotherThreadFailsTo) {
  std::atomic<int> calls{0};
  pool_options options = one_worker(handoff, rejection::wait());
  gate starting;
  options.threads = [&calls, wait = starting.waiter()](const std::string& /*name*/, task body) {
    if (calls++ != 0) return std::thread(std::move(body));
    wait();
    throw std::runtime_error("no threads");
  };
  test_pool pool(options);
  const std::jthread first([&] { EXPECT_FALSE(pool.prestart_core_thread()); });
  EXPECT_TRUE(starting.await_arrivals());
  const std::jthread second([&] { pool.execute(nothing); });
  EXPECT_TRUE(reaches(pool, &pool_stats::waiting_producers, 1));
  starting.open();
  EXPECT_TRUE(reaches(pool, &pool_stats::completed, 1));
}

TEST(FirstWorker, OnUncaughtMaySubmitWhenNoneCanStart) {
  fallible_threads threads;
  threads.fail();
  int reports = 0;
  test_pool pool(
      {.core_threads = 1, .threads = threads.factory(), .on_uncaught = [&](const std::exception_ptr&) {
         if (++reports < 100) static_cast<void>(pool.try_execute(nothing));
       }});
  pool.post(nothing);
  EXPECT_EQ(reports, 1);
  threads.recover();
}

TEST(LateWorker, OneThatParkedWhileAnotherStartedStillTimesOut) {
  const auto clock = std::make_shared<manual_clock>();
  test_pool pool(
      {.core_threads = 1, .max_threads = 2, .keep_alive = 10s, .queue_capacity = handoff, .clock = clock});
  blocker first(pool);
  std::jthread submitter;
  gate starting;
  gate second;
  pool.reconfigure({.threads = [wait = starting.waiter()](const std::string& /*name*/, task body) {
    wait();
    return std::thread(std::move(body));
  }});
  submitter = std::jthread([&] { pool.execute(second.waiter()); });
  ASSERT_TRUE(starting.await_arrivals());
  first.open();
  ASSERT_TRUE(reaches(pool, &pool_stats::active_threads, 0));
  clock->advance(10s);
  starting.open();
  ASSERT_TRUE(second.await_arrivals());
  EXPECT_TRUE(reaches(pool, &pool_stats::pool_size, 1));
  submitter.join();
}

class StrandedHandler : public FailingFactory {
 protected:
  void SetUp() override {
    threads.fail();
    pool.post(nothing);
    ASSERT_EQ(pool.stats().pending_handlers, 1U);
    ASSERT_EQ(uncaught.size(), 1U);
  }
};

TEST_F(StrandedHandler, RunsWithTheNextHandler) {
  threads.recover();
  pool.post(nothing);
  EXPECT_TRUE(reaches(pool, &pool_stats::handlers_completed, 2));
}

TEST_F(StrandedHandler, RunsWithTheNextTask) {
  threads.recover();
  pool.execute(nothing);
  EXPECT_TRUE(reaches(pool, &pool_stats::handlers_completed, 1));
}

TEST_F(StrandedHandler, RunsWhenSomebodyWaitsForTermination) {
  pool.shutdown();
  EXPECT_FALSE(pool.await_termination(1ms));
  threads.recover();
  ASSERT_TRUE(pool.await_termination(patience));
  EXPECT_EQ(pool.stats().handlers_completed, 1U);
}

TEST(FailingFactoryAtTheEnd, DoesNotHangTheDestructor) {
  const auto capture = std::make_shared<int>();
  uncaught_log uncaught;
  fallible_threads threads;
  threads.fail();
  test_pool({.threads = threads.factory(), .on_uncaught = uncaught.handler()}).post([capture] {});
  EXPECT_EQ(capture.use_count(), 1);
}

}  // namespace
}  // namespace millrace::test
