#include "core/policy/time_share.hpp"

#include <gtest/gtest.h>
#include <chrono>

namespace millrace::detail::policy_test {
namespace {

using std::chrono::microseconds;

/// A worker on a clock that moves only by the length of its jobs.
struct sharing_worker {
  void run_task(microseconds length) {
    share.task_began(now);
    share.task_ended(now += length);
  }

  /// Runs handlers for as long as it is their turn, and returns how many.
  int flood(microseconds length) {
    int count = 0;
    for (; share.is_handlers_turn(); ++count) share.handler_ended(now += length);
    return count;
  }

  time_share share;
  time_point now;
};

TEST(TimeShare, HandlersGetAsLongAsTheTaskTook) {
  for (const int length : {1, 10, 100'000}) {
    sharing_worker worker;
    worker.run_task(microseconds(length));
    EXPECT_EQ(worker.flood(microseconds(1)), length);
  }
}

TEST(TimeShare, EachTaskIsFollowedByAHandlerHoweverLong) {
  sharing_worker worker;
  for (int round = 0; round < 5; ++round) {
    worker.run_task(microseconds(round));
    EXPECT_EQ(worker.flood(microseconds(1'000'000)), 1);
  }
}

TEST(TimeShare, TasksKeepFortyPercentUnderAFloodOfHandlersNoLongerThanThey) {
  constexpr int task = 1000;
  constexpr int rounds = 50;
  for (int handler = 1; handler <= task; ++handler) {
    sharing_worker worker;
    for (int round = 0; round < rounds; ++round) {
      worker.run_task(microseconds(task));
      worker.flood(microseconds(handler));
    }
    const double share = 1.0 * rounds * microseconds(task) / worker.now.time_since_epoch();
    EXPECT_GE(share, 0.4) << "with handlers of " << handler;
    EXPECT_LE(share, 0.5) << "with handlers of " << handler;
  }
}

TEST(TimeShare, ALongHandlerCostsTheNextTurnOnlyHalf) {
  sharing_worker worker;
  worker.run_task(microseconds(100));
  worker.flood(microseconds(1'000'000));
  worker.run_task(microseconds(100));
  EXPECT_EQ(worker.flood(microseconds(1)), 50);
  worker.run_task(microseconds(100));
  EXPECT_EQ(worker.flood(microseconds(1)), 100);
}

TEST(TimeShare, TimeThatHandlersDidNotUseIsNotSavedUp) {
  sharing_worker worker;
  worker.run_task(microseconds(1'000'000));
  worker.share.handlers_ran_out();
  EXPECT_FALSE(worker.share.is_handlers_turn());
  worker.run_task(microseconds(10));
  EXPECT_EQ(worker.flood(microseconds(1)), 10);
}

}  // namespace
}  // namespace millrace::detail::policy_test
