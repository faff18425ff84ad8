#include "support/async_calls.hpp"
#include "support/pool_test.hpp"
#include "support/queue_kinds.hpp"

#include <algorithm>
#include <atomic>
#include <functional>
#include <stop_token>
#include <thread>

namespace millrace::test {
namespace {

/// Runs `body(0)` to `body(count - 1)` side by side.
void in_threads(int count, const std::function<void(int)>& body) {
  std::vector<std::jthread> threads;
  for (const int index : count_to(count)) threads.emplace_back(body, index);
}

int fibonacci(test_pool& pool, int n) {
  if (n < 2) return n;
  auto left = pool.submit([&pool, n] { return fibonacci(pool, n - 1); });
  return fibonacci(pool, n - 2) + left.get();
}

class QueueContract : public pool_test, public testing::WithParamInterface<queue_kind> {
 protected:
  /// For tests of so many tasks that recording each would be slow.
  static pool_options bare(pool_options options) {
    options.queue = GetParam().make();
    return options;
  }
  pool_options queued(pool_options options = {}) { return wired(bare(std::move(options))); }
};
INSTANTIATE_TEST_SUITE_P(Queues, QueueContract, testing::ValuesIn(queue_kinds()),
                         testing::PrintToStringParamName());

TEST_P(QueueContract, HoldsExactlyItsCapacityInOrder) {
  for (const int capacity : {1, 3, 1000}) {
    journal<int> order;
    test_pool pool(bare({.core_threads = 1, .queue_capacity = static_cast<std::size_t>(capacity)}));
    blocker busy(pool);
    for (const int each : count_to(capacity)) ASSERT_EQ(pool.try_execute(order.adder(each)), error_code());
    EXPECT_EQ(pool.try_execute(nothing), errc::saturated);
    EXPECT_EQ(pool.stats().queue_size, static_cast<std::size_t>(capacity));
    busy.open();
    advance(pool, 0s);
    EXPECT_EQ(order.entries(), count_to(capacity));
  }
}

TEST_P(QueueContract, RacingProducersFillItExactly) {
  test_pool pool(bare({.core_threads = 1, .queue_capacity = 500}));
  const blocker busy(pool);
  in_threads(4, [&](int /*producer*/) {
    while (!pool.try_execute(nothing)) ran.add(0);
    EXPECT_EQ(pool.stats().queue_size, 500U);
  });
  EXPECT_EQ(ran.size(), 500U);
}

TEST_P(QueueContract, TasksFromAWorkerShareTheCapacityAndComeBackFromShutdownNow) {
  test_pool pool(queued({.queue_capacity = 5}));
  gate hold;
  pool.execute([&, wait = hold.waiter()] {
    for (const int each : count_to(3)) pool.execute(ran.adder(each));
    wait();
  });
  ASSERT_TRUE(hold.await_arrivals());
  pool.execute(ran.adder(3));
  pool.execute(ran.adder(4));
  EXPECT_EQ(pool.try_execute(nothing), errc::saturated);
  for (task& work : pool.shutdown_now()) work();
  EXPECT_TRUE(std::ranges::is_permutation(ran.entries(), count_to(5)));
}

TEST_P(QueueContract, HandOffTakesATaskOnlyForAnIdleWorker) {
  test_pool pool(queued({.core_threads = 0, .max_threads = 2, .queue_capacity = handoff}));
  for (int round = 0; round < 20; ++round) {
    blocker busy(pool, 2);
    ASSERT_EQ(pool.try_execute(nothing), errc::saturated);
    busy.open();
    advance(pool, 0s);
  }
  EXPECT_EQ(hooks->count(hook::thread_start), 2U);
}

TEST_P(QueueContract, ResizingDropsNothing) {
  test_pool pool(queued({.queue_capacity = 2}));
  blocker busy(pool);
  pool.reconfigure({.queue_capacity = 4});
  for (const int each : count_to(4)) pool.execute(ran.adder(each));
  EXPECT_EQ(pool.try_execute(nothing), errc::saturated);
  pool.reconfigure({.queue_capacity = 1});
  EXPECT_EQ(pool.try_execute(nothing), errc::saturated);
  busy.open();
  advance(pool, 0s);
  EXPECT_EQ(ran.entries(), count_to(4));
  const blocker again(pool);
  EXPECT_EQ(pool.try_execute(nothing), error_code());
  EXPECT_EQ(pool.try_execute(nothing), errc::saturated);
}

TEST_P(QueueContract, EachTaskRunsOnceWhileWorkersComeAndGo) {
  std::vector<std::atomic<int>> runs(2000);
  test_pool pool(bare({.core_threads = 1, .queue_capacity = unbounded}));
  for (std::size_t index = 0; index < runs.size(); index += 2) {
    const std::size_t size = 1 + index / 20 % 8;
    if (index % 20 == 0) pool.reconfigure({.core_threads = size, .max_threads = size});
    pool.execute([&, index] {
      ++runs[index];
      pool.execute([&, index] { ++runs[index + 1]; });
    });
  }
  advance(pool, 0s);
  EXPECT_EQ(std::count(runs.begin(), runs.end(), 1), 2000);
}

TEST_P(QueueContract, BlockedProducersLoseNothing) {
  for (const std::size_t capacity : {handoff, std::size_t{2}}) {
    std::atomic<int> runs{0};
    test_pool pool(bare({.core_threads = 2, .queue_capacity = capacity, .on_full = rejection::wait()}));
    in_threads(3, [&](int /*producer*/) {
      for (int each = 0; each < 300; ++each) pool.execute([&] { ++runs; });
    });
    pool.join();
    EXPECT_EQ(runs, 900);
    EXPECT_EQ(pool.stats().rejected, 0U);
  }
}

TEST_P(QueueContract, EvictionTakesTheLongestWaitingLiveTask) {
  test_pool pool(queued({.queue_capacity = 2, .on_full = rejection::discard_oldest()}));
  blocker busy(pool);
  auto cancelled = pool.submit(ran.adder(0));
  auto oldest = pool.submit(ran.adder(1));
  cancelled.cancel();
  pool.execute(ran.adder(2));
  EXPECT_FALSE(oldest.ready());
  pool.execute(ran.adder(3));
  EXPECT_EQ(error_of(oldest), errc::evicted);
  pool.execute(ran.adder(4));
  busy.open();
  advance(pool, 0s);
  EXPECT_EQ(ran.entries(), (numbers{3, 4}));
  EXPECT_EQ(pool.stats().evicted, 2U);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_P(QueueContract, EvictionReachesTasksThatAWorkerSubmitted) {
  test_pool pool(queued({.queue_capacity = 2, .on_full = rejection::discard_oldest()}));
  pool.execute([&] {
    for (const int each : count_to(4)) pool.execute(ran.adder(each));
  });
  advance(pool, 0s);
  EXPECT_TRUE(std::ranges::is_permutation(ran.entries(), numbers{2, 3}));
}

TEST_P(QueueContract, CancellingGivesBackThePlaceWhileEveryWorkerIsStuck) {
  test_pool pool(queued({.queue_capacity = 3}));
  blocker stuck(pool);
  pool.execute(ran.adder(0));
  auto middle = pool.submit([held = capture] {});
  pool.execute(ran.adder(1));
  EXPECT_TRUE(middle.cancel());
  EXPECT_TRUE(middle.ready());
  EXPECT_EQ(error_of(middle), operation_aborted());
  EXPECT_EQ(capture.use_count(), 1);
  EXPECT_EQ(pool.try_execute(ran.adder(2)), error_code());
  EXPECT_EQ(pool.try_execute(nothing), errc::saturated);
  stuck.open();
  advance(pool, 0s);
  EXPECT_EQ(ran.entries(), count_to(3));
  EXPECT_TRUE(counters_balance(pool));
}

// With 32 bits for a position, those beyond 65,536 would be taken for earlier ones.
TEST_P(QueueContract, CancellingFindsItsTaskInALongBacklog) {
  test_pool pool(bare({.core_threads = 1, .queue_capacity = unbounded}));
  blocker stuck(pool);
  std::size_t runs = 0;
  for (int count = 0; count < 70'000; ++count) pool.execute([&runs] { ++runs; });
  EXPECT_TRUE(pool.submit(nothing).cancel());
  stuck.open();
  pool.join();
  EXPECT_EQ(runs, 70'000U);
}

/// Counts the records that exist: they are what a cancelled task leaves in a queue.
class counted_record final : public detail::result_record<void> {
 public:
  explicit counted_record(std::shared_ptr<int> count) : count_(std::move(count)) {}
  void invoke() override { keep(nothing); }

  static future<void> submit_to(test_pool& pool, const std::shared_ptr<int>& count) {
    task work = detail::task_access::adopt(*new counted_record(count), {});
    future<void> result = detail::make_future<void>(work);
    pool.execute(std::move(work));
    return result;
  }

 private:
  void destroy_function() noexcept override {}
  std::shared_ptr<int> count_;
};

TEST_P(QueueContract, RemainsOfCancelledTasksStayBoundedAndPurgeDropsThemAll) {
  test_pool pool(bare({.core_threads = 1, .queue_capacity = 8}));
  blocker stuck(pool);
  long most_remains = 0;
  for (const int each : count_to(4)) {
    pool.execute(ran.adder(each));
    for (int round = 0; round < 5000; ++round) {
      ASSERT_TRUE(counted_record::submit_to(pool, capture).cancel());
      most_remains = std::max(most_remains, capture.use_count() - 1);
    }
  }
  EXPECT_LT(most_remains, 2000);
  pool.purge();
  EXPECT_EQ(capture.use_count(), 1);
  EXPECT_EQ(pool.stats().queue_size, 4U);
  stuck.open();
  advance(pool, 0s);
  EXPECT_EQ(ran.entries(), count_to(4));
}

TEST_P(QueueContract, RemainsOfChildrenThatTheirParentRanStayBounded) {
  test_pool pool(bare({.core_threads = 1, .queue_capacity = 8}));
  auto remains = pool.submit([&] {
    for (int round = 0; round < 20'000; ++round) counted_record::submit_to(pool, capture).get();
    return capture.use_count() - 1;
  });
  EXPECT_LT(value_of(remains), 2000);
}

TEST_P(QueueContract, KeepsItsOrderWhilePurgesAndDumpsRaceWithPushesAndPops) {
  test_pool pool(bare({.core_threads = 1, .queue_capacity = unbounded}));
  {
    const std::jthread purger([&](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        pool.purge();
        EXPECT_LE(pool.dump().workers.size(), 1U);
        std::this_thread::yield();
      }
    });
    in_threads(2, [&](int producer) {
      for (const int each : count_to(2000)) {
        pool.execute(ran.adder(2 * each + producer));
        pool.submit(nothing).cancel();
      }
    });
    advance(pool, 0s);
  }
  numbers next{0, 1};
  for (const int each : ran.entries()) {
    int& expected = next[static_cast<std::size_t>(each % 2)];
    ASSERT_EQ(each, std::exchange(expected, expected + 2));
  }
  EXPECT_EQ(ran.size(), 4000U);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_P(QueueContract, ExpiryGivesBackThePlace) {
  test_pool pool(queued({.queue_capacity = 1}));
  const blocker stuck(pool);
  auto result = pool.submit({.max_wait = 1s}, answer);
  const auto admitted = execute_when_room(pool, nothing);
  clock->advance(1s);
  EXPECT_EQ(error_of(result), errc::expired);
  EXPECT_EQ(admitted->outcome(), error_code());
}

TEST_P(QueueContract, ShutdownNowReturnsTheLiveTasksInOrder) {
  test_pool pool(queued());
  blocker busy(pool);
  auto called = pool.submit(ran.adder(0));
  pool.submit(ran.adder(-1)).cancel();
  pool.execute(ran.adder(1));
  auto dropped = pool.submit(ran.adder(2));
  std::vector<task> unstarted = pool.shutdown_now();
  ASSERT_EQ(unstarted.size(), 3U);
  unstarted.pop_back();
  for (task& work : unstarted) work();
  EXPECT_EQ(ran.entries(), count_to(2));
  EXPECT_EQ(error_of(called), error_code());
  EXPECT_EQ(error_of(dropped), errc::shut_down);
  busy.open();
  EXPECT_TRUE(pool.await_termination(patience));
  EXPECT_EQ(pool.stats().abandoned, 3U);
}

TEST_P(QueueContract, ForkAndJoinCannotDeadlock) {
  for (const std::size_t threads : {1U, 3U}) {
    test_pool pool(bare({.core_threads = threads}));
    EXPECT_EQ(value_of(pool.submit([&] { return fibonacci(pool, 16); })), 987);
    EXPECT_TRUE(counters_balance(pool));
  }
}

TEST_P(QueueContract, AStuckWorkersChildrenRunElsewhereOldestFirst) {
  test_pool pool(queued({.core_threads = 2}));
  blocker other(pool);
  gate stuck;
  pool.execute([&, wait = stuck.waiter()] {
    for (const int each : count_to(5)) pool.execute(ran.adder(each));
    wait();
  });
  ASSERT_TRUE(stuck.await_arrivals());
  other.open();
  ASSERT_TRUE(ran.await_size(5));
  EXPECT_EQ(ran.entries(), count_to(5));
}

TEST_P(QueueContract, ChildrenOutliveAWorkerThatAnExceptionEnds) {
  test_pool pool(queued());
  pool.execute([&] {
    for (const int each : count_to(5)) pool.execute(ran.adder(each));
    fail();
  });
  EXPECT_TRUE(ran.await_size(5));
}

TEST_P(QueueContract, ATaskThatResubmitsItselfStarvesNoOther) {
  std::function<void()> chain;
  test_pool pool(bare({.core_threads = 1}));
  chain = [&] { static_cast<void>(pool.try_execute(chain)); };
  pool.execute([&] {
    pool.execute(ran.adder(0));
    chain();
  });
  EXPECT_TRUE(ran.await_size(1));
  EXPECT_EQ(value_of(pool.submit(answer)), 42);
}

TEST_P(QueueContract, AnIdlePoolKeepsNoResultOfAChildThatItsParentRan) {
  test_pool pool(queued());
  pool.submit([&] { pool.submit([&] { return capture; }).wait(); }).get();
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_EQ(capture.use_count(), 1);
}

}  // namespace
}  // namespace millrace::test
