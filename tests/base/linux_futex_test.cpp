// The kernel takes a deadline that it cannot read for one that has passed, and the caller then spins.

#include "base/os/os.hpp"

#include <gtest/gtest.h>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <thread>

namespace millrace::test {
namespace {

/// How many calls it takes to wait until `deadline`, or until another thread ends the wait after 50 ms.
template <class Time>
int calls_to_wait_until(Time deadline) {
  std::atomic<std::uint32_t> word{0};
  const std::jthread waker([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(50));  // A spin has its chance to show.
    word = 1;
    detail::os::wake(&word);
  });
  int calls = 0;
  for (; word == 0 && Time::clock::now() < deadline; ++calls) detail::os::wait_on(word, 0, deadline);
  return calls;
}

TEST(Futex, SleepsUntilItsDeadline) {
  for (int round = 0; round < 3; ++round) {
    EXPECT_LE(calls_to_wait_until(detail::os::now() + std::chrono::milliseconds(20)), 2);
    EXPECT_LE(calls_to_wait_until(detail::os::wall_now() + std::chrono::milliseconds(20)), 2);
  }
}

TEST(Futex, SleepsTowardsADistantDeadline) {
  EXPECT_LE(calls_to_wait_until(detail::os::now() + std::chrono::years(100)), 2);
  EXPECT_LE(calls_to_wait_until(detail::os::wall_now() + std::chrono::years(100)), 2);
  EXPECT_LE(calls_to_wait_until(wall_time::max() - wall_time::duration(1)), 2);
}

}  // namespace
}  // namespace millrace::test
