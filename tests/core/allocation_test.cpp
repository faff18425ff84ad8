#include "support/load.hpp"
#include "support/watched_heap.hpp"

#include <array>
#include <atomic>
#include <new>

namespace millrace::test {
namespace {

class SteadyState : public testing::Test {
 protected:
  /// The allocations, on all threads, that 20,000 submissions cause once the pool is warm.
  std::size_t allocations_for(const std::function<void()>& submit_one) {
    // A deeper backlog than any below, so that every cache has as much as it will need.
    blocker busy(pool, 2);
    for (int count = 0; count < 1000; ++count) submit_one();
    busy.open();
    EXPECT_TRUE(pool.wait_idle(patience));

    const auto run_bursts = [&] {
      for (int burst = 0; burst < 200; ++burst) {
        for (int count = 0; count < 100; ++count) submit_one();
        EXPECT_TRUE(pool.wait_idle(patience));
      }
    };
    run_bursts();
    const std::size_t before = heap::allocations();
    run_bursts();
    return heap::allocations() - before;
  }

  test_pool pool{{.core_threads = 2}};
};

TEST_F(SteadyState, TheCounterSeesATaskThatAllocates) {
  EXPECT_GE(allocations_for([&] { pool.execute([text = std::string(100, 'x')] {}); }), 20'000U);
}

TEST_F(SteadyState, ExecuteAllocatesNothing) {
  EXPECT_EQ(allocations_for([&] { pool.execute([bytes = std::array<char, 48>()] { return bytes; }); }), 0U);
}

TEST_F(SteadyState, TryExecuteOfAnOwningCaptureAllocatesNothing) {
  const auto capture = std::make_shared<int>();
  EXPECT_EQ(allocations_for([&] { EXPECT_FALSE(pool.try_execute([capture] {})); }), 0U);
}

TEST_F(SteadyState, SubmitAllocatesNothing) {
  EXPECT_EQ(allocations_for([&] { pool.submit([] { return 7; }); }), 0U);
}

TEST_F(SteadyState, AHandlerAllocatesNothing) {
  EXPECT_EQ(allocations_for([&] { pool.post(nothing); }), 0U);
}

TEST(Memory, AProducerThatBlocksForRoomAllocatesNothing) {
  test_pool pool(one_worker(4, rejection::wait()));
  const auto flood = [&] {
    for (int count = 0; count < 2000; ++count) pool.execute([] { std::this_thread::yield(); });
    EXPECT_TRUE(pool.wait_idle(patience));
  };
  flood();
  const std::size_t before = heap::allocations();
  flood();
  EXPECT_EQ(heap::allocations(), before);
}

TEST(Memory, ARefusalByTryExecuteAllocatesNothing) {
  const test_pool pool(one_worker(handoff));
  const blocker busy(pool);
  const std::size_t before = heap::allocations();
  for (int count = 0; count < 1000; ++count) ASSERT_EQ(pool.try_execute(nothing), errc::saturated);
  EXPECT_EQ(heap::allocations(), before);
}

TEST(Memory, AThreadThatEndsFreesTheCellsItHasKept) {
  const auto keep_a_cell = [] { detail::free_cell(detail::allocate_cell(64), 64); };
  std::thread(keep_a_cell).join();
  const std::ptrdiff_t before = heap::live_blocks();
  for (int count = 0; count < 20; ++count) std::thread(keep_a_cell).join();
  EXPECT_LE(heap::live_blocks(), before);
}

TEST(Memory, CancelledTasksDoNotPileUpBehindAStuckWorker) {
  const test_pool pool(one_worker(10));
  const blocker busy(pool);
  pool.execute(nothing);
  const std::ptrdiff_t before = heap::live_blocks();
  for (int count = 0; count < 100'000; ++count) ASSERT_TRUE(pool.submit(nothing).cancel());
  EXPECT_LT(heap::live_blocks() - before, 1000);
}

/// Fails each allocation of 300 submissions in turn. They start workers, fill the queue and are refused.
void expect_shortage_to_lose_nothing(const std::function<bool(test_pool&, std::atomic<int>&)>& submit_one) {
  for (std::size_t allowed = 0; allowed < 40; ++allowed) {
    std::atomic<int> ran{0};
    int accepted = 0;
    test_pool pool({.core_threads = 2,
                    .max_threads = 3,
                    .queue_capacity = 200,
                    .on_uncaught = [](const std::exception_ptr&) {}});
    gate held;
    if (allowed % 2 == 0) pool.execute(held.waiter());
    for (int count = 0; count < 300; ++count) {
      try {
        const heap::shortage memory(allowed / 2);
        if (submit_one(pool, ran)) ++accepted;
      } catch (const std::bad_alloc&) {
        // Ignored: the submitter has been told.
      } catch (const rejected_execution&) {
        // Ignored: likewise.
      }
    }
    held.open();
    pool.shutdown();
    ASSERT_TRUE(pool.await_termination(patience)) << "with " << allowed / 2 << " allocations";
    ASSERT_EQ(ran, accepted) << "with " << allowed / 2 << " allocations";
    ASSERT_TRUE(counters_balance(pool));
  }
}

TEST(OutOfMemory, SubmitThrowsOrTheTaskRuns) {
  expect_shortage_to_lose_nothing([](test_pool& pool, std::atomic<int>& ran) {
    return pool.submit({.name = "counted"}, [&ran] { ++ran; }).valid();
  });
}

TEST(OutOfMemory, TryExecuteFailsOrTheTaskRuns) {
  expect_shortage_to_lose_nothing([](test_pool& pool, std::atomic<int>& ran) {
    return !pool.try_execute([&ran, too_big_to_recycle = std::array<std::string, 100>()] { ++ran; });
  });
}

TEST(OutOfMemory, PostThrowsOrTheHandlerRuns) {
  expect_shortage_to_lose_nothing([](test_pool& pool, std::atomic<int>& ran) {
    pool.post([&ran] { ++ran; });
    return true;
  });
}

TEST(OutOfMemory, StopEndsEveryTaskOrLeavesItToRun) {
  test_pool pool(one_worker());
  blocker busy(pool);
  std::array<future<void>, 100> results;
  for (auto& result : results) result = pool.submit(nothing);
  try {
    const heap::shortage memory(0);
    pool.stop();
  } catch (const std::bad_alloc&) {
    pool.shutdown();
  }
  busy.open();
  ASSERT_TRUE(pool.await_termination(patience));
  for (const auto& result : results) EXPECT_TRUE(result.ready());
  EXPECT_TRUE(counters_balance(pool));
}

}  // namespace
}  // namespace millrace::test
