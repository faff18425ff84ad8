// The threads that stand in for workers which wait.

#include "support/fallible_threads.hpp"
#include "support/latch.hpp"
#include "support/queue_test.hpp"

#include <thread>
#include <vector>

namespace millrace::test {
namespace {

using Spare = pool_test;

bool spares_have_left(const recording_observer& hooks, std::size_t workers) {
  return eventually(
      [&] { return hooks.count(hook::thread_start) - hooks.count(hook::thread_exit) == workers; });
}

TEST_F(Spare, FreesTwoPoolsThatWaitForEachOtherAndThenLeaves) {
  for (const std::size_t workers : {1U, 3U}) {
    test_pool first(wired({.core_threads = workers})), second(wired({.core_threads = workers}));
    latch all(2 * workers);
    const auto ask = [&all](test_pool& other) {
      return [&all, &other] {
        all.arrive_and_wait();
        return other.submit(answer).get();
      };
    };
    std::vector<future<int>> parents;
    for (std::size_t count = 0; count < workers; ++count) {
      parents.push_back(first.submit(ask(second)));
      parents.push_back(second.submit(ask(first)));
    }
    for (future<int>& parent : parents) EXPECT_EQ(value_of(parent), 42);
    EXPECT_TRUE(spares_have_left(*hooks, 2 * workers));
    EXPECT_EQ(first.stats().largest_pool_size, workers);
    EXPECT_TRUE(first.wait_idle(patience) && counters_balance(first));
  }
}

TEST_F(Spare, FreesTwoPoolsThatWaitForRoomInEachOther) {
  const pool_options options = wired({.queue_capacity = handoff, .on_full = rejection::wait()});
  test_pool first(options), second(options);
  latch both(2);
  const auto feed = [&](test_pool& other) {
    return [&] {
      both.arrive_and_wait();
      other.execute(ran.adder(0));
    };
  };
  first.execute(feed(second));
  second.execute(feed(first));
  EXPECT_TRUE(ran.await_size(2));
  EXPECT_TRUE(first.wait_idle(patience) && second.wait_idle(patience));
}

TEST_F(Spare, RunsTheTasksAheadButNoStrangerAndTheWorkerRunsNeither) {
  test_pool pool(wired());
  auto parent = pool.submit([&] {
    pool.execute(ran.adder(2));
    pool.post(ran.adder(2));
    pool.execute({.key = "k"}, [&, worker = std::this_thread::get_id()] {
      ran.add(worker == std::this_thread::get_id() ? -1 : 0);
    });
    pool.submit({.key = "k"}, ran.adder(1)).get();
    return ran.entries();
  });
  EXPECT_EQ(value_of(parent), (numbers{0, 1}));
}

TEST_F(Spare, RunsATimedChildWhenEveryWorkerWaitsForOne) {
  test_pool pool(wired({.core_threads = 2}));
  latch both(2);
  const auto parent = [&] {
    both.arrive_and_wait();
    return pool.submit({.timeout = 1h}, answer).get();
  };
  for (future<int>& result : pool.invoke_all(std::vector(2, parent), patience)) EXPECT_EQ(result.get(), 42);
}

TEST_F(Spare, IsNotStartedForAWaitThatABusyPoolWillEnd) {
  fallible_threads threads;
  test_pool busy_pool(wired({.threads = threads.factory()})),
      waiting_pool(wired({.threads = threads.factory()}));
  blocker busy(busy_pool);
  auto parent = waiting_pool.submit([&] { return busy_pool.submit(answer).get(); });
  waiting_pool.execute(nothing);
  waiting_pool.post(nothing);
  auto outsiders = busy_pool.submit(answer);
  EXPECT_FALSE(parent.wait_for(1200ms));
  busy.open();
  EXPECT_EQ(value_of(parent) + outsiders.get(), 84);
  EXPECT_EQ(threads.started(), 2U);
}

TEST_F(Spare, IsPresumedWhenTheOtherWorkerNeverComesBack) {
  test_pool pool(wired({.core_threads = 2}));
  const blocker stuck(pool);
  auto parent = pool.submit([&] {
    for (int count = 0; count < 100; ++count) {
      pool.execute({.key = "k"}, ran.adder(0));
      pool.submit({.key = "k"}, nothing).get();
    }
  });
  EXPECT_EQ(error_of(parent), error_code());
  EXPECT_EQ(ran.size(), 100U);
}

TEST_F(Spare, ThatCannotBeStartedMakesTheWaitThrowAndSparesTheStranger) {
  fallible_threads threads;
  test_pool pool(wired({.name = "small", .threads = threads.factory()}));
  future<int> ahead;
  auto parent = pool.submit([&] {
    threads.fail();
    ahead = pool.submit({.name = "ahead", .key = "k"}, answer);
    pool.submit({.key = "k"}, ran.adder(0)).get();
  });
  ASSERT_TRUE(parent.wait_for(patience));
  const std::string message = message_thrown_by([&] { parent.get(); });
  for (const char* part : {"\"small\"", "\"ahead\"", "spare"}) EXPECT_TRUE(mentions(message, part));
  EXPECT_EQ(value_of(ahead), 42);
  EXPECT_EQ(ran.size(), 0U);
}

TEST_F(Spare, GivesAChainOfFiftyThousandWaitsTheStackThatItNeeds) {
  for (const std::size_t workers : {1U, 2U}) {
    constexpr int length = 50'000;
    test_pool pool({.core_threads = workers,
                    .queue_capacity = unbounded,
                    .threads = native_threads({.stack_size = 2'097'152})});
    std::vector<future<int>> chain(length);
    const auto build_and_wait = [&] {
      chain[0] = pool.submit([] { return 1; });
      for (std::size_t index = 1; index < chain.size(); ++index) {
        chain[index] = pool.submit([&chain, index] { return chain[index - 1].get() + 1; });
      }
      return chain.back().get();
    };
    EXPECT_EQ(pool.submit(build_and_wait).get(), length);
  }
}

TEST_F(Spare, IsShownInADumpWhileItRuns) {
  test_pool pool(wired());
  gate slow;
  pool.execute([&] {
    pool.execute({.name = "ahead", .key = "k"}, slow.waiter());
    pool.submit({.key = "k"}, nothing).get();
  });
  ASSERT_TRUE(slow.await_arrivals());
  const pool_dump dump = pool.dump();
  EXPECT_EQ(dump.stats.pool_size, 1U);
  EXPECT_EQ(dump.workers.size(), 2U);
  EXPECT_TRUE(mentions(to_string(dump), "running task \"ahead\""));
}

TEST_F(Spare, IsNotNeededForADelayedTaskThatTheOnlyWorkerNames) {
  fallible_threads threads;
  scheduled_test_pool pool(wired({.threads = threads.factory()}));
  auto parent = pool.submit([&] { return pool.schedule(1min, answer).get(); });
  ASSERT_TRUE(pool.wait_quiescent(patience));
  clock->advance(1min);
  ASSERT_TRUE(pool.wait_quiescent(patience));
  ASSERT_TRUE(parent.ready());
  EXPECT_EQ(parent.get(), 42);
  EXPECT_EQ(threads.started(), 1U);
}

TEST_F(Spare, ThatSleepsIsAtRestAndAStopEndsIt) {
  test_pool pool(wired());
  auto parent = pool.submit([&] {
    pool.execute({.key = "k"}, [&] { ran.add(this_task::sleep_for(1h) ? 1 : 0); });
    pool.submit({.key = "k"}, nothing).get();
  });
  ASSERT_TRUE(pool.wait_quiescent(patience));
  EXPECT_EQ(hooks->count(hook::before_execute), 2U);
  pool.stop();
  EXPECT_EQ(error_of(parent), errc::shut_down);
  EXPECT_TRUE(pool.await_termination(patience));
  EXPECT_EQ(ran.entries(), numbers{0});
}

}  // namespace
}  // namespace millrace::test
