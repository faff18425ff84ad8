#include "support/pool_test.hpp"

namespace millrace::test {
namespace {

class Shedding : public pool_test {
 protected:
  /// Queues `count` tasks of 10 ms each at once, and lets them through.
  std::vector<future<void>> burst(int count) {
    blocker busy(pool);
    std::vector<future<void>> results(static_cast<std::size_t>(count));
    for (auto& result : results) result = pool.submit([this] { clock->advance(10ms); });
    busy.open();
    advance(pool, 0s);
    return results;
  }

  test_pool pool{wired({.shedding = shedding_options{.target = 5ms, .interval = 100ms}})};
};

TEST_F(Shedding, SparesShortBursts) {
  for (int round = 0; round < 5; ++round) {
    for (auto& result : burst(9)) EXPECT_EQ(error_of(result), error_code());
    advance(pool, 50ms);
  }
  EXPECT_EQ(pool.stats().expired, 0U);
}

TEST_F(Shedding, ShedsAStandingQueueAndThenRecovers) {
  auto results = burst(100);
  for (std::size_t index = 0; index < 10; ++index) EXPECT_EQ(error_of(results[index]), error_code());
  EXPECT_EQ(error_of(results.back()), errc::expired);
  const auto shed = static_cast<std::size_t>(pool.stats().expired);
  EXPECT_GE(shed, 80U);
  EXPECT_EQ(drop_reasons(shed), std::vector<error_code>(shed, errc::expired));
  EXPECT_TRUE(counters_balance(pool));

  EXPECT_EQ(value_of(pool.submit(answer)), 42) << "a task that has not waited is spared";
  advance(pool, 1s);
  for (auto& result : burst(9)) EXPECT_EQ(error_of(result), error_code());
}

TEST(SheddingLimits, HandlersAndScheduledTasksAreNeverShed) {
  const auto clock = std::make_shared<manual_clock>();
  scheduled_test_pool pool({.core_threads = 1, .clock = clock, .shedding = shedding_options{}});
  blocker busy(pool);
  for (int each = 0; each < 50; ++each) {
    pool.post([&] { clock->advance(10ms); });
    pool.schedule(0s, nothing);
    pool.execute([&] { clock->advance(10ms); });
  }
  auto last = pool.schedule(0s, answer);
  busy.open();
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_GT(pool.stats().expired, 0U);
  EXPECT_EQ(pool.stats().handlers_completed, 50U);
  EXPECT_EQ(value_of(last), 42);
}

TEST(SheddingLimits, AThresholdThatIsNotPositiveIsRefusedByName) {
  const auto refusal = [](shedding_options bad) {
    return message_thrown_by<std::invalid_argument>([&] { test_pool pool({.shedding = bad}); });
  };
  EXPECT_TRUE(mentions(refusal({.target = -1s}), "target"));
  EXPECT_TRUE(mentions(refusal({.interval = 0s}), "interval"));
}

using SheddingRecovery = pool_test;

TEST_F(SheddingRecovery, OneBurstDoesNotLeaveItOn) {
  test_pool pool(wired({.shedding = shedding_options{}}));
  const auto batch = [&](int count) {
    const time_point next = clock->now() + 80ms;
    blocker busy(pool);
    for (int each = 0; each < count; ++each) pool.execute([this] { clock->advance(1ms); });
    busy.open();
    advance(pool, 0s);
    if (clock->now() < next) advance(pool, next - clock->now());
  };
  batch(20);
  batch(150);
  for (int round = 0; round < 3; ++round) batch(20);
  const std::uint64_t shed = pool.stats().expired;
  EXPECT_GT(shed, 0U);
  for (int round = 0; round < 20; ++round) batch(20);
  EXPECT_EQ(pool.stats().expired, shed);
}

}  // namespace
}  // namespace millrace::test
