#include "support/load.hpp"

#include <algorithm>
#include <array>
#include <atomic>

namespace millrace::test {
namespace {

class KeepAlive : public testing::Test {
 protected:
  /// Leaves the pool with that many workers, all of them idle.
  void grow_to(std::size_t workers) {
    blocker(pool, workers).open();
    ASSERT_TRUE(pool.wait_idle(patience));
    ASSERT_EQ(pool.stats().pool_size, workers);
  }

  /// Checks that the workers are still there, by having each take a task without the pool starting another.
  void expect_to_stay(std::size_t workers) {
    ASSERT_TRUE(reaches(pool, &pool_stats::pool_size, workers));
    const std::size_t before = started;
    grow_to(workers);
    EXPECT_EQ(started, before);
  }

  std::atomic<std::size_t> started{0};
  std::shared_ptr<manual_clock> clock = std::make_shared<manual_clock>();
  test_pool pool{{.core_threads = 2,
                  .max_threads = 16,
                  .keep_alive = 60s,
                  .queue_capacity = handoff,
                  .threads =
                      [this](const std::string& /*name*/, task body) {
                        ++started;
                        return std::thread(std::move(body));
                      },
                  .clock = clock}};
};

TEST_F(KeepAlive, ExtraWorkersLeaveWhenItEnds) {
  grow_to(5);
  clock->advance(60s);
  EXPECT_TRUE(reaches(pool, &pool_stats::pool_size, 2));
  EXPECT_EQ(pool.stats().largest_pool_size, 5U);
}

TEST_F(KeepAlive, StartsAfreshWithEachTask) {
  grow_to(5);
  for (int round = 0; round < 5; ++round) {
    clock->advance(60s - 1ns);
    expect_to_stay(5);
  }
}

TEST_F(KeepAlive, DoesNotCountTimeSpentWorking) {
  blocker busy(pool, 4);
  clock->advance(1h);
  busy.open();
  ASSERT_TRUE(pool.wait_idle(patience));
  expect_to_stay(4);
}

TEST_F(KeepAlive, WorkersThatTimeOutTogetherLeaveTheCore) {
  for (int round = 0; round < 30; ++round) {
    grow_to(16);
    clock->advance(1h);
    expect_to_stay(2);
  }
}

TEST_F(KeepAlive, CoreWorkersLeaveIfAllowedAndComeBackForWork) {
  pool.reconfigure({.allow_core_timeout = true});
  grow_to(3);
  clock->advance(60s);
  ASSERT_TRUE(reaches(pool, &pool_stats::pool_size, 0));
  EXPECT_EQ(pool.stats().state, run_state::running);
  EXPECT_FALSE(error_of(pool.submit(nothing)));
}

TEST_F(KeepAlive, AllowingCoreTimeoutReachesIdleWorkers) {
  grow_to(2);
  pool.reconfigure({.allow_core_timeout = true});
  clock->advance(60s);
  EXPECT_TRUE(reaches(pool, &pool_stats::pool_size, 0));
}

TEST_F(KeepAlive, AShorterOneReachesIdleWorkers) {
  grow_to(4);
  pool.reconfigure({.keep_alive = 1s});
  clock->advance(1s);
  EXPECT_TRUE(reaches(pool, &pool_stats::pool_size, 2));
}

TEST_F(KeepAlive, ALowerCoreCountReachesIdleWorkers) {
  grow_to(2);
  pool.reconfigure({.core_threads = 1});
  clock->advance(60s);
  EXPECT_TRUE(reaches(pool, &pool_stats::pool_size, 1));
}

TEST_F(KeepAlive, ZeroEndsExtraWorkersAsSoonAsTheyAreIdle) {
  pool.reconfigure({.keep_alive = 0s});
  blocker(pool, 4).open();
  EXPECT_TRUE(reaches(pool, &pool_stats::pool_size, 2));
}

TEST_F(KeepAlive, TheLongestOneDoesNotOverflow) {
  pool.reconfigure({.keep_alive = std::chrono::nanoseconds::max()});
  grow_to(4);
  clock->advance(std::chrono::years(100));
  expect_to_stay(4);
}

TEST_F(KeepAlive, ATrickleDoesNotKeepAGrownPoolAlive) {
  grow_to(8);
  for (int second = 0; second < 60; ++second) {
    pool.execute(nothing);
    ASSERT_TRUE(pool.wait_idle(patience));
    clock->advance(1s);
  }
  EXPECT_TRUE(reaches(pool, &pool_stats::pool_size, 2));
}

TEST(IdleWorkers, LeaveByTheRealClockByDefault) {
  const test_pool pool({.core_threads = 1, .max_threads = 3, .keep_alive = 1ms, .queue_capacity = handoff});
  blocker(pool, 3).open();
  EXPECT_TRUE(reaches(pool, &pool_stats::pool_size, 1));
}

TEST(IdleWorkers, TheMostRecentGetsTheNextTask) {
  journal<std::thread::id> ran_on;
  const test_pool pool({.core_threads = 4});
  std::array<gate, 4> gates;
  for (const gate& held : gates) {
    pool.execute([&ran_on, wait = held.waiter()] {
      ran_on.add(std::this_thread::get_id());
      wait();
    });
    ASSERT_TRUE(held.await_arrivals());
  }
  // Until it parks, a worker is still looking for work, and has no place in the order.
  const auto parked = [&pool] {
    return std::ranges::count(pool.dump().workers, worker_state::parked, &worker_snapshot::state);
  };
  std::ptrdiff_t released = 0;
  for (const std::size_t index : {2U, 0U, 3U, 1U}) {
    gates.at(index).open();
    ++released;
    ASSERT_TRUE(eventually([&] { return parked() == released; }));
  }

  const gate held;
  std::size_t arrivals = 0;
  for (const std::size_t index : {1U, 3U, 0U, 2U}) {
    pool.execute([&ran_on, wait = held.waiter()] {
      ran_on.add(std::this_thread::get_id());
      wait();
    });
    ASSERT_TRUE(held.await_arrivals(++arrivals));
    EXPECT_EQ(ran_on.entries().back(), ran_on.entries().at(index));
  }
}

TEST(IdleWorkers, KeepNoCapturesOfTheirLastWork) {
  test_pool pool(one_worker());
  const auto capture = std::make_shared<int>();
  const auto freed = [&] { return pool.wait_idle(patience) && capture.use_count() == 1; };
  pool.execute([capture] {});  // The task that the worker starts with.
  EXPECT_TRUE(freed());
  pool.execute([capture] {});
  EXPECT_TRUE(freed());
  pool.post([capture] {});
  EXPECT_TRUE(freed());
  pool.submit([capture] { return std::vector{capture}; });
  EXPECT_TRUE(freed());
}

}  // namespace
}  // namespace millrace::test
