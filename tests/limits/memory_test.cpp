#include "support/eventually.hpp"
#include "support/gate.hpp"
#include "support/test_group.hpp"
#include "support/watched_heap.hpp"

#include <gtest/gtest.h>
#include <stop_token>
#include <string>

namespace millrace::test {
namespace {

// The library keeps some thousands of cells of each size for reuse.
constexpr std::ptrdiff_t cached_blocks = 30'000;

TEST(RequestMemory, MillionKeysAndTenantsLeaveNothing) {
  test_pool pool({.core_threads = 1, .queue_capacity = unbounded, .queue = queues::fair()});
  const std::stop_source lasting;
  test_group group(pool);
  const std::ptrdiff_t before = heap::live_blocks();
  for (int burst = 0; burst < 10; ++burst) {
    blocker busy(pool);
    for (int count = 0; count < 100'000; ++count) {
      const std::string name = std::to_string((burst * 100'000) + count);
      group.execute({.stop = lasting.get_token(), .key = name, .tenant = name}, [] {});
    }
    busy.open();
    group.join();
  }
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_EQ(pool.stats().completed, 1'000'010U);
  EXPECT_LT(heap::live_blocks() - before, cached_blocks);
}

TEST(RequestMemory, RefusedKeysAndTenantsLeaveNothing) {
  test_pool pool({.core_threads = 1, .queue_capacity = handoff, .queue = queues::fair()});
  const blocker busy(pool);
  const std::ptrdiff_t before = heap::live_blocks();
  for (int count = 0; count < 20'000; ++count) {
    const std::string name = std::to_string(count);
    ASSERT_EQ(pool.try_execute({.key = name, .tenant = name}, [] {}), errc::saturated);
  }
  EXPECT_LT(heap::live_blocks() - before, 100);
}

}  // namespace
}  // namespace millrace::test
