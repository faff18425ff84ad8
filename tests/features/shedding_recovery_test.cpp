#include "features/fixtures.hpp"

namespace millrace::test {
namespace {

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
