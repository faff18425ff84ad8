#include "support/pool_test.hpp"

#include <millrace/presets.hpp>

#include <limits>

namespace millrace::test {
namespace {

pool_config config_of(pool_options options) { return test_pool(std::move(options)).config(); }

TEST(Defaults, BoundWaitersCoroutinesAndDelaysAndLeaveTheInstrumentsOff) {
  const pool_options options;
  EXPECT_EQ(config_of(options).max_waiters, 65'536U);
  EXPECT_EQ(config_of(options).max_coroutines, 65'536U);
  EXPECT_EQ(schedule_options().max_scheduled, 10'000'000U);
  EXPECT_FALSE(options.timing || options.watchdog || options.shedding);
}

// Designated initializers must follow the order of the fields, so that order is part of the interface.
TEST(Defaults, CanAllBeReplacedInTheDocumentedOrder) {
  const pool_config config = config_of({.name = "all",
                                        .core_threads = 1,
                                        .max_threads = 2,
                                        .keep_alive = 3s,
                                        .allow_core_timeout = true,
                                        .queue_capacity = 4,
                                        .queue = queues::priority(),
                                        .on_full = rejection::discard(),
                                        .grow = growth::eager,
                                        .threads = native_threads(),
                                        .on_uncaught = {},
                                        .observers = {},
                                        .decorate = {},
                                        .clock = {},
                                        .max_waiters = 5,
                                        .max_coroutines = 6,
                                        .timing = true,
                                        .watchdog = watchdog_options{},
                                        .shedding = shedding_options{}});
  EXPECT_EQ(config.max_waiters, 5U);
  EXPECT_EQ(config.max_coroutines, 6U);
  EXPECT_TRUE(config.timing);
}

using Presets = pool_test;

TEST_F(Presets, AllAreBoundedAndRunTasks) {
  for (const pool_options& options :
       {presets::fixed(3), presets::single(), presets::cached(4), presets::work_stealing(2),
        presets::cpu_bound(), presets::io_bound(2)}) {
    test_pool pool(options);
    EXPECT_LT(pool.config().queue_capacity, unbounded);
    EXPECT_EQ(value_of(pool.submit(answer)), 42);
  }
}

TEST_F(Presets, FixedSizesHaveNoRoomToGrow) {
  const std::vector<std::pair<pool_options, std::size_t>> sizes{{presets::fixed(3), 3},
                                                                {presets::single(), 1},
                                                                {presets::work_stealing(5), 5},
                                                                {presets::work_stealing(), available_cpus()},
                                                                {presets::cpu_bound(), available_cpus()}};
  for (const auto& [options, threads] : sizes) {
    EXPECT_EQ(config_of(options).core_threads, threads);
    EXPECT_EQ(config_of(options).max_threads, threads);
  }
}

TEST_F(Presets, CachedGrowsWithoutQueueingAndShrinksToNothing) {
  test_pool pool(wired(presets::cached(3)));
  blocker busy(pool, 3);
  EXPECT_EQ(pool.try_execute(nothing), errc::saturated);
  busy.open();
  advance(pool, 0s);
  clock->advance(1min);
  EXPECT_TRUE(reaches(pool, &pool_stats::pool_size, 0));
}

TEST_F(Presets, WorkStealingUsesThatQueue) {
  test_pool pool(presets::work_stealing(1));
  pool.execute([&] {
    for (const int each : {1, 2}) pool.execute(ran.adder(each));
  });
  advance(pool, 0s);
  EXPECT_EQ(ran.entries(), (numbers{2, 1}));
}

TEST_F(Presets, IoBoundScalesTheProcessorsAndUsesEveryWorkerBeforeQueueing) {
  EXPECT_EQ(config_of(presets::io_bound(0)).max_threads, available_cpus());
  EXPECT_EQ(config_of(presets::io_bound(1e-6)).max_threads, available_cpus() + 1);
  test_pool pool(wired(presets::io_bound(1)));
  ASSERT_EQ(pool.config().max_threads, 2 * available_cpus());
  blocker(pool, 2 * available_cpus()).open();
  advance(pool, 0s);
  clock->advance(1min);
  EXPECT_TRUE(reaches(pool, &pool_stats::pool_size, 0));
}

TEST_F(Presets, ABadArgumentIsRefusedByName) {
  const auto refusal = [](auto preset, auto argument) {
    return message_thrown_by<std::invalid_argument>([&] { config_of(preset(argument)); });
  };
  for (const std::size_t threads : {std::size_t{0}, thread_limit + 1}) {
    for (const auto preset : {presets::fixed, presets::cached, presets::work_stealing}) {
      EXPECT_TRUE(mentions(refusal(preset, threads), "threads"));
    }
  }
  using doubles = std::numeric_limits<double>;
  for (const double ratio : {-1.0, doubles::quiet_NaN(), doubles::infinity()}) {
    EXPECT_TRUE(mentions(refusal(presets::io_bound, ratio), "wait_to_compute_ratio"));
  }
}

}  // namespace
}  // namespace millrace::test
