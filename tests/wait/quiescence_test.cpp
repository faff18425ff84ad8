#include "support/pool_test.hpp"

namespace millrace::test {
namespace {

class Quiescence : public pool_test {
 protected:
  /// Ends the sleeps that a failed assertion leaves, before the pool's destructor waits for them.
  struct stopping_pool : scheduled_test_pool {
    using scheduled_test_pool::scheduled_test_pool;
    ~stopping_pool() { stop(); }
  };

  auto sleep_then_add(std::chrono::seconds length, int entry) {
    return [this, length, entry] {
      if (this_task::sleep_for(length)) ran.add(entry);
    };
  }

  numbers after_step(test_pool& pool, std::chrono::seconds step) {
    clock->advance(step);
    EXPECT_TRUE(pool.wait_quiescent(patience));
    return ran.entries();
  }
};

TEST_F(Quiescence, ASleepingTaskIsAtRestAndABlockedOneIsNot) {
  stopping_pool pool(wired({.core_threads = 2}));
  EXPECT_TRUE(pool.wait_quiescent(0s));
  pool.execute(sleep_then_add(1s, 1));
  EXPECT_TRUE(pool.wait_quiescent(patience));
  EXPECT_FALSE(pool.wait_idle(0s));
  const blocker stuck(pool);
  EXPECT_FALSE(pool.wait_quiescent(2ms));
}

TEST_F(Quiescence, NeverReturnsBeforeTheTasksThatTheClockWokeHaveActed) {
  constexpr std::size_t sleepers = 3;
  stopping_pool pool(wired({.core_threads = sleepers}));
  for (std::size_t count = 0; count < sleepers; ++count) {
    pool.execute([&] {
      while (this_task::sleep_for(1s)) ran.add(0);
    });
  }
  ASSERT_TRUE(pool.wait_quiescent(patience));
  for (std::size_t step = 1; step <= 200; ++step) ASSERT_EQ(after_step(pool, 1s).size(), step * sleepers);
}

TEST_F(Quiescence, WorkBehindASleeperIsAtRestToo) {
  stopping_pool pool(wired());
  pool.execute(sleep_then_add(2s, 1));
  pool.execute(sleep_then_add(2s, 2));
  EXPECT_EQ(after_step(pool, 0s), numbers{});
  EXPECT_EQ(after_step(pool, 1s), numbers{});
  EXPECT_EQ(after_step(pool, 1s), numbers{1});
  pool.shutdown();
  EXPECT_EQ(after_step(pool, 2s), (numbers{1, 2}));
}

TEST_F(Quiescence, SoIsATaskThatWaitsForASleeper) {
  stopping_pool pool(wired({.core_threads = 2}));
  pool.execute([&] {
    pool.submit({.timeout = 1h}, sleep_then_add(1s, 1)).wait();  // The timeout sends it to another worker.
    ran.add(2);
  });
  EXPECT_EQ(after_step(pool, 0s), numbers{});
  EXPECT_EQ(after_step(pool, 1s), (numbers{1, 2}));
}

TEST_F(Quiescence, WaitsForWhatATimeoutOrADueTaskSetsOff) {
  stopping_pool pool(wired());
  pool.execute({.timeout = 1s}, [&] { ran.add(this_task::sleep_for(1h) ? 0 : 1); });
  pool.schedule(2s, ran.adder(2));
  EXPECT_EQ(after_step(pool, 0s), numbers{});
  EXPECT_EQ(after_step(pool, 1s), numbers{1});
  EXPECT_EQ(after_step(pool, 1s), (numbers{1, 2}));
}

TEST_F(Quiescence, AWorkerCannotWaitForIt) {
  stopping_pool pool(wired());
  EXPECT_EQ(error_of(pool.submit([&] { pool.wait_quiescent(1s); })), errc::would_deadlock);
}

}  // namespace
}  // namespace millrace::test
