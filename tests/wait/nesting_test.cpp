// Work that a thread runs inside its own wait or submission.

#include "support/in_child.hpp"
#include "support/pool_test.hpp"

#include <atomic>
#include <functional>
#include <vector>

namespace millrace::test {
namespace {

using contenders = std::vector<std::function<int()>>;

int spin_until_stopped() {
  while (this_task::sleep_for(1h)) {
  }
  return -1;
}

/// Calls `body` on the only worker of a pool whose queue stays full meanwhile.
template <class Body>
auto on_full_pool(test_pool& pool, Body body) {
  const auto fill_first = [&] {
    while (!pool.try_execute(nothing)) {
    }
    return body();
  };
  return pool.submit(fill_first).get();
}

TEST(HedgedInvokeAny, StopsTheLoserThatItsWorkerIsRunning) {
  expect_in_child([] {
    test_pool pool({.core_threads = 4});
    pool.prestart_core_threads();
    const auto hedge = [&] { return pool.invoke_any(contenders{spin_until_stopped, [] { return 2; }}); };
    for (int round = 0; round < 200; ++round) {
      if (pool.submit(hedge).get() != 2) return false;
    }
    return true;
  });
}

TEST(HedgedInvokeAny, StopsTheLoserThatCallerRunsGaveIt) {
  expect_in_child([] {
    test_pool pool({.core_threads = 1, .queue_capacity = handoff, .on_full = rejection::caller_runs()});
    gate loser_started;
    const auto winner = [wait = loser_started.waiter()] {
      wait();
      return 2;
    };
    const auto loser = [&] {
      loser_started.open();
      return spin_until_stopped();
    };
    return pool.invoke_any(contenders{winner, loser}) == 2;
  });
}

// Looking at every task after each failure would take many minutes.
TEST(HedgedInvokeAny, GetsThroughManyFailures) {
  expect_in_child([] {
    test_pool pool({.core_threads = 1, .queue_capacity = unbounded});
    contenders many(150'000, fail);
    many.back() = answer;
    return pool.submit([&] { return pool.invoke_any(many); }).get() == 42;
  });
}

bool runs_a_long_chain_when_full(const rejection_policy& policy) {
  test_pool pool({.core_threads = 1, .queue_capacity = 4, .on_full = policy});
  int left = 300'000;
  std::function<void()> step = [&] {
    if (--left != 0) pool.execute(step);
  };
  on_full_pool(pool, step);
  return left == 0;
}

TEST(Nesting, AChainOfStepsKeepsABoundedStackUnderWait) {
  expect_in_child([] { return runs_a_long_chain_when_full(rejection::wait()); });
}

TEST(Nesting, AChainOfStepsKeepsABoundedStackUnderCallerRuns) {
  expect_in_child([] { return runs_a_long_chain_when_full(rejection::caller_runs()); });
}

int descend(test_pool& pool, int levels) {
  return levels == 0 ? 0 : 1 + pool.submit([&pool, levels] { return descend(pool, levels - 1); }).get();
}

TEST(Nesting, WaitsGoDeepAndThenThrowRatherThanOverflow) {
  const auto scenario = [] {
    test_pool pool({.core_threads = 1, .queue_capacity = 4, .on_full = rejection::wait()});
    const auto goes_deep = [&] { return descend(pool, 400) == 400; };
    // Small stacks, since it fills that of every spare.
    test_pool small({.core_threads = 1,
                     .queue_capacity = 4,
                     .on_full = rejection::wait(),
                     .threads = native_threads({.stack_size = 262'144})});
    const auto throws = [&] {
      return error_thrown_by([&] { descend(small, 10'000'000); }) == errc::would_deadlock;
    };
    return pool.submit(goes_deep).get() && on_full_pool(pool, goes_deep) && small.submit(throws).get() &&
           on_full_pool(small, throws);
  };
  expect_in_child(scenario, 300);  // Under AddressSanitizer, its spares take over half a minute.
}

int descend_in_batches(test_pool& pool, int levels) {
  if (levels == 0) return 0;
  const auto next = [&pool, levels] { return descend_in_batches(pool, levels - 1); };
  return 1 + pool.invoke_all(contenders{next}, 1h)[0].get();
}

TEST(Nesting, SoDoBatchesWithATimeout) {
  expect_in_child([] {
    test_pool pool({.core_threads = 1, .queue_capacity = 4, .on_full = rejection::caller_runs()});
    return on_full_pool(pool, [&] {
      return descend_in_batches(pool, 300) == 300 &&
             error_thrown_by([&] { descend_in_batches(pool, 10'000'000); }) == errc::would_deadlock;
    });
  });
}

TEST(Nesting, ABatchsTimeoutStopsTheTaskThatItsCallerRuns) {
  expect_in_child([] {
    test_pool pool({.core_threads = 1, .queue_capacity = handoff, .on_full = rejection::caller_runs()});
    const blocker stuck(pool);
    const contenders endless{spin_until_stopped, spin_until_stopped};
    return error_thrown_by([&] { pool.invoke_any(endless, 20ms); }) == timed_out() &&
           pool.invoke_all(endless, 20ms)[0].stop_requested();
  });
}

TEST(Nesting, ATimedWaitRunsATaskThatItsThreadHasPutOff) {
  expect_in_child([] {
    test_pool pool({.core_threads = 1, .queue_capacity = 4, .on_full = rejection::caller_runs()});
    int left = 300;
    bool ready = false;
    std::function<void()> step = [&] {
      if (--left != 0) return pool.execute(step);
      ready = pool.submit(nothing).wait_for(1ms);
    };
    on_full_pool(pool, step);
    return ready;
  });
}

using StopRequested = pool_test;

TEST_F(StopRequested, TellsAResultThatWasCutShortFromAWholeOne) {
  test_pool pool(wired());
  auto partial = pool.submit(until_stopped(ran));
  auto never_ran = pool.submit(answer);
  auto whole = pool.submit(answer);
  ASSERT_TRUE(ran.await_size(1));
  EXPECT_FALSE(partial.stop_requested());
  never_ran.cancel();
  partial.cancel();
  EXPECT_TRUE(value_of(partial));
  EXPECT_EQ(value_of(whole), 42);
  whole.cancel();
  EXPECT_TRUE(partial.stop_requested());
  EXPECT_TRUE(never_ran.stop_requested());
  EXPECT_FALSE(whole.stop_requested());
  EXPECT_FALSE(future<int>().stop_requested());
}

TEST_F(StopRequested, ShowsAStopOfThePool) {
  test_pool pool(wired());
  auto partial = pool.submit([&](const std::stop_token& /*stop*/) { return until_stopped(ran)(); });
  ASSERT_TRUE(ran.await_size(1));
  pool.stop();
  EXPECT_TRUE(value_of(partial));
  EXPECT_TRUE(partial.stop_requested());
}

}  // namespace
}  // namespace millrace::test
