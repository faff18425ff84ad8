// Threads that start and leave.

#include "support/fallible_threads.hpp"
#include "support/load.hpp"

#include <algorithm>
#include <atomic>
#include <stdexcept>

namespace millrace::test {
namespace {

/// Threads that are slow to end, as those with a slow thread-local are.
struct lingering_threads {
  thread_factory factory() {
    return [this](const std::string& /*name*/, task body) {
      const int now = ++alive;
      for (int seen = most; seen < now && !most.compare_exchange_weak(seen, now);) {
      }
      return std::thread([this, body = std::move(body)]() mutable {
        body();
        std::this_thread::sleep_for(2ms);
        --alive;
      });
    };
  }

  std::atomic<int> alive{0}, most{0};
};

class counting_clock final : public clock_source {
 public:
  [[nodiscard]] time_point now() const noexcept override {
    ++readings;
    return std::chrono::steady_clock::now();
  }

  mutable std::atomic<std::size_t> readings{0};
};

TEST(Turnover, ThrowingTasksDoNotPileUpThreads) {
  lingering_threads threads;
  test_pool pool(
      {.core_threads = 4, .threads = threads.factory(), .on_uncaught = [](const std::exception_ptr&) {}});
  for (int count = 0; count < 100; ++count) pool.execute([] { throw std::runtime_error("thrown"); });
  pool.join();
  EXPECT_LE(threads.most, 9);
}

TEST(Turnover, NorDoesAKeepAliveOfZero) {
  lingering_threads threads;
  test_pool pool({.core_threads = 0, .max_threads = 4, .keep_alive = 0s, .threads = threads.factory()});
  for (int count = 0; count < 100; ++count) {
    pool.submit(nothing).get();
    ASSERT_TRUE(reaches(pool, &pool_stats::pool_size, 0));
  }
  pool.join();
  EXPECT_LE(threads.most, 9);
}

TEST(Turnover, AClosingPoolKeepsItsWorkersForOutstandingWork) {
  fallible_threads threads;
  test_pool pool({.core_threads = 2, .threads = threads.factory()});
  tracked_work work = pool.track_work();
  pool.prestart_core_threads();
  pool.shutdown();
  for (int count = 0; count < 50; ++count) {
    pool.post(nothing);
    ASSERT_TRUE(pool.wait_idle(patience));
  }
  work.reset();
  pool.join();
  EXPECT_EQ(threads.started(), 2U);
}

TEST(Turnover, QueuedTasksDoNotGetTheWorkersAddedForDueOnes) {
  const auto clock = std::make_shared<manual_clock>();
  scheduled_test_pool pool({.core_threads = 1, .max_threads = 4, .clock = clock});
  const blocker hung(pool);
  for (int count = 1; count < 10; ++count) pool.execute(hung.waiter());
  const periodic heartbeat = pool.schedule_at_fixed_rate(1s, 1s, nothing);
  for (std::uint64_t beats = 1; beats <= 10; ++beats) {
    clock->advance(1s);
    ASSERT_TRUE(eventually([&] { return heartbeat.runs() == beats; })) << beats;
  }
  EXPECT_EQ(hung.arrivals(), 1U);
}

TEST(Turnover, SchedulingAndCancellingWakesFewOfManyWorkers) {
  constexpr std::size_t workers = 64;
  constexpr std::size_t rounds = 20;
  const auto clock = std::make_shared<counting_clock>();
  scheduled_test_pool pool({.core_threads = 0,
                            .max_threads = workers,
                            .keep_alive = 1h,
                            .queue_capacity = handoff,
                            .clock = clock});
  blocker(pool, workers).open();
  ASSERT_TRUE(pool.wait_idle(patience));
  clock->readings = 0;
  for (std::size_t round = 0; round < rounds; ++round) {
    pool.schedule(1min, nothing).cancel();
    std::this_thread::sleep_for(1ms);  // Whoever was woken gets to read the clock.
  }
  EXPECT_LT(clock->readings, rounds * workers / 4);
}

TEST(Turnover, TheDestructorFollowsEachWorkersHandlersAtOnce) {
  constexpr int workers = 32;
  struct chain {
    void operator()() const {
      std::this_thread::sleep_for(2ms);
      if (pool->is_shutdown()) ++*runs;
      pool->post(*this);
    }
    const test_pool* pool;
    std::atomic<int>* runs;
  };
  std::atomic<int> runs{0};
  {
    const test_pool pool({.core_threads = workers});
    for (int count = 0; count < workers; ++count) pool.post(chain{&pool, &runs});
  }
  EXPECT_LT(runs / workers, 64 * 10);
}

TEST(Turnover, TryExecuteDoesNotWaitOutAnotherThreadsSlowStart) {
  gate starting;
  std::atomic<int> starts{0};
  test_pool pool({.core_threads = 1,
                  .max_threads = 4,
                  .threads = [&, wait = starting.waiter()](const std::string& /*name*/, task body) {
                    if (starts++ == 0) wait();
                    return std::thread(std::move(body));
                  }});
  const std::jthread first([&] { pool.execute(nothing); });
  EXPECT_TRUE(starting.await_arrivals());
  EXPECT_FALSE(pool.try_execute(nothing));
  EXPECT_EQ(starts, 1);  // One that had waited until the start was overdue would have made another.
  starting.open();
  EXPECT_TRUE(reaches(pool, &pool_stats::completed, 2));
}

TEST(StackSize, OneTooSmallToThrowOnIsRefused) {
  const auto make = [] { native_threads({.stack_size = 16'384}); };
  EXPECT_TRUE(mentions(message_thrown_by<std::invalid_argument>(make), "stack_size"));
}

}  // namespace
}  // namespace millrace::test
