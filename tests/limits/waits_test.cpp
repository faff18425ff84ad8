// Waits between tasks that share a key, a group or a tenant.

#include "support/fallible_threads.hpp"
#include "support/queue_test.hpp"

#include <gmock/gmock.h>
#include <array>
#include <atomic>
#include <thread>

namespace millrace::test {
namespace {

using WaitsForATurn = pool_test;

TEST_F(WaitsForATurn, TaskThatItsSubmitterRunsMaySubmitUnderItsOwnKey) {
  test_pool pool(wired({.queue_capacity = handoff, .on_full = rejection::caller_runs()}));
  blocker busy(pool);
  pool.execute({.key = "a"}, [&] {
    pool.execute({.key = "a"}, ran.adder(1));
    EXPECT_EQ(error_thrown_by([&] { pool.submit({.key = "a"}, ran.adder(2)).get(); }), errc::would_deadlock);
    ran.add(0);
  });
  busy.open();
  pool.join();
  EXPECT_EQ(ran.entries(), count_to(2));
}

TEST_F(WaitsForATurn, OwnKeyThrowsEvenIfTheTaskHasATimeout) {
  test_pool pool(wired({.core_threads = 2}));
  auto outer = pool.submit({.key = "a"}, [&] { pool.submit({.timeout = 1h, .key = "a"}, nothing).get(); });
  EXPECT_EQ(error_of(outer), errc::would_deadlock);
}

TEST_F(WaitsForATurn, ThreadThatHasEveryTurnOfAGroupThrows) {
  test_pool pool(wired());
  test_group group(pool, {.max_running = 2});
  auto outer = group.submit([&] { group.submit([&] { group.submit(ran.adder(0)).get(); }).get(); });
  EXPECT_EQ(error_of(outer), errc::would_deadlock);
  EXPECT_EQ(ran.size(), 0U);
}

TEST_F(WaitsForATurn, OneOfTheWorkersThatShareEveryTurnOfAGroupThrows) {
  test_pool pool(wired({.core_threads = 2}));
  test_group group(pool, {.max_running = 2});
  gate both;
  const auto parent = [&, arrive = both.waiter()] {
    arrive();
    return error_thrown_by([&] { group.submit(ran.adder(0)).get(); });
  };
  auto first = group.submit(parent);
  auto second = group.submit(parent);
  ASSERT_TRUE(both.await_arrivals(2));
  both.open();
  EXPECT_THAT((std::array{value_of(first), value_of(second)}),
              testing::UnorderedElementsAre(error_code(), error_code(errc::would_deadlock)));
  EXPECT_EQ(ran.size(), 1U);
}

TEST_F(WaitsForATurn, WorkerRunsATaskWithATimeoutThatLacksOnlyItsTenantsTurn) {
  for (const char* key : {"", "k"}) {
    test_pool pool(wired({.core_threads = 2, .queue = queues::fair({.max_running = 1})}));
    auto parent = pool.submit({.tenant = "a"}, [&] {
      test_group group(pool, {.max_running = 1});
      group.execute({.key = key}, nothing);
      return group.submit({.timeout = 1h, .key = key}, answer).get() +
             pool.submit({.timeout = 1h, .key = key, .tenant = "a"}, answer).get();
    });
    EXPECT_EQ(value_of(parent), 84);
    EXPECT_TRUE(counters_balance(pool));
  }
}

TEST_F(WaitsForATurn, WaitWithALimitLendsNoTurn) {
  test_pool pool(wired({.core_threads = 2, .queue = queues::fair({.max_running = 1})}));
  EXPECT_FALSE(value_of(pool.submit([&] { return pool.submit(ran.adder(0)).wait_for(5ms); })));
  EXPECT_TRUE(ran.await_size(1));
}

/// A manual clock that can stop one thread as it reads the time.
class stalling_clock final : public clock_source {
 public:
  [[nodiscard]] time_point now() const noexcept override {
    std::thread::id self = std::this_thread::get_id();
    if (stalled_thread.compare_exchange_strong(self, {})) stall.waiter()();
    return time_point(std::chrono::seconds(seconds_.load()));
  }
  [[nodiscard]] time_point real_time_of(time_point deadline) const noexcept override {
    return deadline <= now() ? time_point::min() : time_point::max();
  }

  void advance_one_second() {
    ++seconds_;
    notify_jump();
  }

  mutable std::atomic<std::thread::id> stalled_thread;
  gate stall;

 private:
  std::atomic<int> seconds_{0};
};

TEST_F(WaitsForATurn, TurnOutlastsATimeoutThoughAnotherWorkerHadPoppedTheTask) {
  const auto stalling = std::make_shared<stalling_clock>();
  test_pool pool({.core_threads = 2, .clock = stalling});
  test_group group(pool);
  gate joiner, popper, slow;
  pool.execute([&, wait = joiner.waiter()] {
    wait();
    group.join();
  });
  pool.execute([&, wait = popper.waiter()] {
    wait();
    stalling->stalled_thread = std::this_thread::get_id();
  });
  ASSERT_TRUE(joiner.await_arrivals() && popper.await_arrivals());
  auto first = group.submit({.timeout = 1s, .key = "a"}, slow.waiter());
  auto second = pool.submit({.key = "a"}, answer);

  popper.open();
  EXPECT_TRUE(stalling->stall.await_arrivals());
  joiner.open();
  EXPECT_TRUE(slow.await_arrivals());
  stalling->advance_one_second();
  EXPECT_EQ(error_of(first), timed_out());
  stalling->stall.open();
  EXPECT_EQ(value_of(pool.submit(answer)), 42);
  EXPECT_EQ(pool.stats().held_back, 1U);
  slow.open();
  EXPECT_EQ(value_of(second), 42);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(WaitsForATurn, ProducersOfManyKeysAllGetInAndKeepTheirOrder) {
  constexpr std::size_t keys = 3000;
  for (const std::size_t max_per_key : {std::size_t{1}, unbounded}) {
    std::vector<numbers> seen(keys);
    test_pool pool(
        {.core_threads = 1, .queue_capacity = 64, .max_waiters = unbounded, .max_per_key = max_per_key});
    blocker busy(pool);
    for (int step = 0; step < 3; ++step) {
      for (std::size_t key = 0; key < keys; ++key) {
        execute_when_room(
            pool, with({.key = std::to_string(key)}, [&seen, key, step] { seen[key].push_back(step); }));
      }
    }
    busy.open();
    ASSERT_TRUE(pool.wait_idle(10 * patience));
    EXPECT_THAT(seen, testing::Each(count_to(3)));
  }
}

TEST(AReleasedTask, GetsAWorkerOnceThreadsCanStartAgain) {
  fallible_threads threads;
  const auto clock = std::make_shared<manual_clock>();
  test_pool pool({.core_threads = 0,
                  .max_threads = 1,
                  .keep_alive = 0s,
                  .queue_capacity = 1,
                  .on_full = rejection::caller_runs(),
                  .threads = threads.factory(),
                  .on_uncaught = [](const std::exception_ptr& /*error*/) {},
                  .clock = clock});
  blocker busy(pool);
  pool.execute([] {});
  future<void> released;
  pool.execute({.key = "k"}, [&] {  // The pool is full, so this thread has the key.
    busy.open();
    ASSERT_TRUE(eventually([&] { return pool.stats().queue_size == 0; }));
    released = pool.submit({.key = "k"}, [] {});
    ASSERT_TRUE(eventually([&] { return pool.stats().pool_size == 0; }));
    threads.fail();
  });
  ASSERT_EQ(threads.failures(), 1U);
  clock->advance(100ms);
  ASSERT_TRUE(eventually([&] { return threads.failures() == 2; }));
  threads.recover();
  EXPECT_TRUE(eventually([&] {
    clock->advance(100ms);
    return released.ready();
  }));
}

TEST_F(WaitsForATurn, ATaskWithATimeoutThatLacksOnlyItsKeyIsLeftToOtherWorkers) {
  test_pool pool({.core_threads = 2, .queue = queues::fair({.max_running = 8})});
  const blocker busy(pool);
  const gate endless;
  auto result = pool.submit([&] {
    pool.execute({.key = "k"}, [] {});
    pool.submit({.timeout = 20ms, .key = "k"}, endless.waiter()).get();
  });
  ASSERT_TRUE(result.wait_for(patience));
  EXPECT_TRUE(error_of(result));
  EXPECT_EQ(endless.arrivals(), 0U);
}

}  // namespace
}  // namespace millrace::test
