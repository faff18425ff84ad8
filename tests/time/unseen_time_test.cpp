// What the system's clock does and a manual clock does not: it moves without telling the pool.

#include "time/calendar_test.hpp"

#include <atomic>

namespace millrace::test {
namespace {

/// Keeps the wall thread from looking again until `wall_thread` opens.
struct unseen_clock final : clock_source {
  unseen_clock() { hands.set_wall(noon); }

  [[nodiscard]] time_point now() const noexcept override { return hands.now(); }
  [[nodiscard]] time_point real_time_of(time_point /*deadline*/) const noexcept override {
    return time_point::max();
  }
  [[nodiscard]] wall_time wall_now() const noexcept override {
    return hands.wall_now() + wall_time::duration(ticks_on_reading ? ++readings : 0);
  }
  [[nodiscard]] wall_time real_wall_time_of(wall_time /*deadline*/) const noexcept override {
    wall_thread.waiter()();
    return wall_time::max();
  }
  using clock_source::notify_jump;

  manual_clock hands;
  mutable gate wall_thread;
  std::atomic<bool> ticks_on_reading{false};
  mutable std::atomic<int> readings{0};
};

class unseen_time_test : public testing::Test {
 protected:
  void TearDown() override {
    clock->wall_thread.open();
    pool.stop();
  }

  std::shared_ptr<unseen_clock> clock = std::make_shared<unseen_clock>();
  journal<int> ran;
  scheduled_test_pool pool{{.core_threads = 1, .max_threads = 1, .clock = clock}};
};

using UnseenTime = unseen_time_test;

TEST_F(UnseenTime, TheOnlyWorkerMayAwaitADueTaskBeforeTheWallThreadHasWoken) {
  auto inner = pool.schedule(noon + 1h, answer);
  ASSERT_TRUE(clock->wall_thread.await_arrivals());
  clock->hands.advance(1h);
  auto outer = pool.submit([inner = std::move(inner)]() mutable { return inner.get(); });
  EXPECT_EQ(value_of(outer), 42);
}

TEST_F(UnseenTime, APoolWithADueTaskIsNotQuiescent) {
  auto result = pool.schedule(noon + 1h, answer);
  ASSERT_TRUE(clock->wall_thread.await_arrivals());
  ASSERT_TRUE(pool.wait_quiescent(patience));
  clock->hands.advance(1h);
  EXPECT_FALSE(pool.wait_quiescent(0s));
  clock->notify_jump();
  ASSERT_TRUE(pool.wait_quiescent(patience));
  EXPECT_TRUE(result.ready());
}

TEST_F(UnseenTime, AJumpPutsNoTaskAheadOfThoseAlreadyDue) {
  blocker busy(pool);
  pool.schedule(noon + 2h, ran.adder(1));
  pool.schedule(noon + 10h, ran.adder(3));
  pool.schedule(1h, ran.adder(0));
  pool.schedule(3h, ran.adder(2));
  ASSERT_TRUE(clock->wall_thread.await_arrivals());
  clock->hands.advance(5h);
  clock->hands.set_wall(noon + 24h);
  clock->notify_jump();
  busy.open();
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_EQ(ran.entries(), count_to(4));
}

TEST_F(UnseenTime, ShutdownNowKeepsTiesInOrderWhileTheClockRuns) {
  for (const int number : count_to(4)) pool.schedule(noon + 1h, ran.adder(number));
  clock->ticks_on_reading = true;
  for (task& returned : pool.shutdown_now()) returned();
  EXPECT_EQ(ran.entries(), count_to(4));
}

}  // namespace
}  // namespace millrace::test
