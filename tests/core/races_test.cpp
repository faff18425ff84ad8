// Short races that each promise must survive, repeated often enough to land on both sides.

#include "support/load.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

namespace millrace::test {
namespace {

TEST(Races, JoinAgainstTheFirstWorkersStart) {
  for (int round = 0; round < 10'000; ++round) {
    bool ran = false;
    test_pool pool(one_worker());
    if (round % 2 == 0) {
      pool.execute([&] { ran = true; });
    } else {
      pool.post([&] { ran = true; });
    }
    pool.join();
    ASSERT_TRUE(ran) << "in round " << round;
  }
}

TEST(Races, CreateSubmitGetDestroy) {
  for (int round = 0; round < 500; ++round) {
    const test_pool pool({.core_threads = 2});
    ASSERT_EQ(pool.submit([round] { return round; }).get(), round);
  }
}

TEST(Races, SubmissionAgainstTheLastWorkerLeaving) {
  const test_pool pool({.core_threads = 0, .max_threads = 1, .keep_alive = 0s});
  for (int round = 0; round < 1000; ++round) ASSERT_FALSE(error_of(pool.submit(nothing))) << round;
}

TEST(Races, SubmissionAgainstAWorkerParking) {
  const test_pool pool({.core_threads = 2});
  in_parallel(2, [&](std::size_t) {
    for (int round = 0; round < 3000; ++round) ASSERT_FALSE(error_of(pool.submit(nothing))) << round;
  });
}

TEST(Races, SubmissionAgainstShutdown) {
  for (int round = 0; round < 200; ++round) {
    std::atomic<std::size_t> admitted{0};
    std::atomic<std::size_t> ran{0};
    std::size_t returned = 0;
    test_pool pool({.core_threads = 1, .max_threads = 3, .queue_capacity = 8});
    in_parallel(3, [&](std::size_t index) {
      for (int count = 0; count < 40; ++count) {
        if (!pool.try_execute([&] { ++ran; })) ++admitted;
        if (index != 0 || count != round % 40) continue;
        if (round % 3 == 0) {
          returned = pool.shutdown_now().size();
        } else {
          pool.shutdown();
        }
      }
    });
    ASSERT_TRUE(pool.await_termination(patience));
    ASSERT_EQ(ran + returned, admitted) << "in round " << round;
    ASSERT_EQ(pool.stats().accepted, admitted);
    ASSERT_TRUE(counters_balance(pool));
  }
}

TEST(Races, CancelAgainstTheTaskStarting) {
  test_pool pool({.core_threads = 2});
  std::uint64_t cancellations = 0;
  for (int round = 0; round < 5000; ++round) {
    bool ran = false;
    auto result = pool.submit([&] { ran = true; });
    if (round % 2 == 0) std::this_thread::yield();
    const bool cancelled = result.cancel();
    ASSERT_EQ(error_of(result), cancelled ? operation_aborted() : boost::system::error_code());
    ASSERT_NE(ran, cancelled);
    if (cancelled) ++cancellations;
  }
  pool.join();
  EXPECT_EQ(pool.stats().cancelled, cancellations);
  EXPECT_TRUE(counters_balance(pool));
}

TEST(Races, CancelAgainstThePoolsDestruction) {
  for (int round = 0; round < 200; ++round) {
    std::atomic<int> ended{0};
    auto pool = std::make_unique<test_pool>(one_worker());
    std::array<future<void>, 20> results;
    for (auto& result : results) result = pool->submit([&] { ++ended; });
    in_parallel(2, [&](std::size_t index) {
      if (index == 0) return pool.reset();
      for (auto& result : results) ended += result.cancel() ? 1 : 0;
    });
    ASSERT_EQ(ended, 20);
  }
}

TEST(Races, CancelAgainstTheSleepThatItEnds) {
  test_pool pool(one_worker());
  for (int round = 0; round < 3000; ++round) {
    std::atomic<bool> started = false;
    std::atomic<bool> cut_short = false;
    auto result = pool.submit([&] {
      started = true;
      cut_short = !this_task::sleep_for(1h);
    });
    while (!started) std::this_thread::yield();
    result.cancel();
    ASSERT_TRUE(pool.wait_idle(patience));
    ASSERT_TRUE(cut_short);
  }
}

TEST(Races, ResizingUnderLoadRunsEachTaskOnce) {
  constexpr std::size_t resizes = 1000;
  constexpr std::size_t per_resize = 10;
  std::vector<std::atomic<int>> runs(2 * resizes * per_resize);
  test_pool pool({.core_threads = 1, .queue_capacity = unbounded});
  in_parallel(2, [&](std::size_t producer) {
    for (std::size_t round = 0; round < resizes; ++round) {
      const std::size_t threads = round % 2 == 0 ? 8 : 1;
      if (producer == 0) pool.reconfigure({.core_threads = threads, .max_threads = threads});
      for (std::size_t count = 0; count < per_resize; ++count) {
        pool.execute([&runs, id = (((producer * resizes) + round) * per_resize) + count] { ++runs[id]; });
      }
    }
  });
  pool.join();
  EXPECT_TRUE(std::ranges::all_of(runs, [](const auto& count) { return count == 1; }));
  EXPECT_LE(pool.stats().largest_pool_size, 8U);
  EXPECT_EQ(pool.stats().completed, runs.size());
}

TEST(Races, HandlersKeepEachProducersOrder) {
  constexpr int per_producer = 25'000;
  std::array<int, 4> in_order{};
  test_pool pool(one_worker());
  in_parallel(in_order.size(), [&](std::size_t producer) {
    for (int id = 0; id < per_producer; ++id) {
      pool.post([&next = in_order.at(producer), id] { next += id == next ? 1 : 0; });
    }
  });
  pool.join();
  for (const int count : in_order) EXPECT_EQ(count, per_producer);
}

constexpr std::array counters{&pool_stats::accepted,      &pool_stats::completed, &pool_stats::rejected,
                              &pool_stats::ran_in_caller, &pool_stats::evicted,   &pool_stats::cancelled};

class Overload : public testing::TestWithParam<rejection_kind> {};

TEST_P(Overload, KeepsTheBoundsAndEndsEachTaskOnce) {
  constexpr std::size_t producers = 3;
  constexpr std::size_t per_producer = 3000;
  std::atomic<std::size_t> ran{0};
  std::atomic<std::size_t> failed{0};
  test_pool pool({.core_threads = 1,
                  .max_threads = 3,
                  .keep_alive = 20us,
                  .queue_capacity = 5,
                  .on_full = rejection_policy(GetParam())});
  in_parallel(producers, [&](std::size_t) {
    std::vector<future<void>> results;
    pool_stats before;
    for (std::size_t count = 0; count < per_producer; ++count) {
      if (error_thrown_by([&] { results.push_back(pool.submit([&] { ++ran; })); })) ++failed;
      if (count % 7 == 0 && !results.empty()) results.back().cancel();
      if (count % 16 != 0) continue;
      const pool_stats now = pool.stats();
      EXPECT_LE(now.pool_size, 3U);
      EXPECT_LE(now.queue_size, 5U);
      for (const auto counter : counters) EXPECT_GE(now.*counter, before.*counter);
      before = now;
    }
    for (auto& result : results) failed += error_of(result) ? 1 : 0;
  });
  pool.join();
  const pool_stats last = pool.stats();
  EXPECT_EQ(ran + failed, producers * per_producer);
  EXPECT_EQ(last.accepted + last.rejected, producers * per_producer);
  EXPECT_EQ(last.completed + last.ran_in_caller, ran);
  EXPECT_LE(last.largest_pool_size, 3U);
  EXPECT_TRUE(counters_balance(pool));
}

INSTANTIATE_TEST_SUITE_P(Races, Overload,
                         testing::Values(rejection_kind::abort, rejection_kind::caller_runs,
                                         rejection_kind::discard, rejection_kind::discard_oldest),
                         [](const auto& policy) { return std::string(to_string(policy.param)); });

}  // namespace
}  // namespace millrace::test
