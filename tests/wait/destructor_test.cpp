// The destructors that wait, and the threads on which they come to run.

#include "support/queue_test.hpp"

#include <memory>
#include <thread>

namespace millrace::test {
namespace {

using WaitingDestructor = pool_test;

TEST_F(WaitingDestructor, OfATaskThatAStopDropsDoesNotWaitForOneThatIsDroppedLater) {
  scheduled_test_pool pool(wired());
  auto group = std::make_shared<test_group>(pool);
  group->execute([&] {
    const future<int> delayed = pool.schedule(1h, answer);
    ran.add(0);
    delayed.wait();
  });
  ASSERT_TRUE(ran.await_size(1));
  pool.execute([owned = std::move(group)] {});
  pool.stop();
  EXPECT_TRUE(pool.await_termination(patience));
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(WaitingDestructor, OfATaskThatExpiresHoldsUpNoOtherDeadline) {
  test_pool pool(wired());
  auto group = std::make_shared<test_group>(pool);
  group->execute([&] {
    const future<int> timed = pool.submit({.timeout = 2s}, answer);
    ran.add(0);
    timed.wait();
  });
  ASSERT_TRUE(ran.await_size(1));
  auto owner = pool.submit({.max_wait = 1s}, [owned = std::move(group)] {});
  clock->advance(2s);
  EXPECT_EQ(error_of(owner), errc::expired);
}

TEST_F(WaitingDestructor, NorDoesOneThatBlocksOnSomethingElse) {
  test_pool pool(wired());
  const blocker busy(pool);
  gate slow;
  for (int count = 1; count <= 3; ++count) {
    std::shared_ptr<void> blocks(nullptr, [wait = slow.waiter()](void* /*null*/) { wait(); });
    pool.execute({.max_wait = 1s}, [owned = std::move(blocks)] {});
  }
  auto later = pool.submit({.timeout = 2s}, answer);
  clock->advance(2s);
  EXPECT_EQ(error_of(later), timed_out());
  EXPECT_EQ(slow.arrivals(), 3U);
}

TEST_F(WaitingDestructor, SaysAfterFiveSecondsWhatItWaitsFor) {
  scheduled_test_pool pool({.core_threads = 2});
  gate slow;
  auto group = std::make_unique<test_group>(pool, group_options{.name = "upload"});
  group->execute({.name = "chunk\n"}, slow.waiter());
  auto series =
      std::make_unique<scoped_periodic>(pool.schedule_at_fixed_rate(0s, 1h, slow.waiter(), {.name = "tick"}));
  ASSERT_TRUE(slow.await_arrivals(2));
  testing::internal::CaptureStderr();
  std::thread first([&] { group.reset(); }), second([&] { series.reset(); });
  std::this_thread::sleep_for(6500ms);
  slow.open();
  first.join();
  second.join();
  const std::string lines = testing::internal::GetCapturedStderr();
  EXPECT_TRUE(mentions(lines, "destructor of group \"upload\""));
  EXPECT_TRUE(mentions(lines, "has waited 5 s for task \"chunk\\n\" from "));
  EXPECT_TRUE(mentions(lines, "periodic task \"tick\" from "));
}

TEST(JoinOfAPool, DoesNotWaitForAnEmptyGroupThatItsThreadMade) {
  test_pool pool({.core_threads = 1});
  journal<int> ran;
  test_group joined(pool), unjoined(pool);
  joined.execute(ran.adder(0));
  joined.join();
  unjoined.execute([&] {
    EXPECT_TRUE(eventually([&] { return pool.is_shutdown(); }));
    unjoined.execute(ran.adder(1));
  });
  pool.join();
  EXPECT_EQ(ran.entries(), count_to(2));
  EXPECT_EQ(error_thrown_by([&] { joined.execute(nothing); }), errc::shut_down);
}

TEST(JoinOfAPool, WaitsForTheEmptyGroupOfAnotherThread) {
  test_pool pool({.core_threads = 1});
  auto group = std::make_unique<test_group>(pool);
  std::thread joiner([&] { pool.join(); });
  EXPECT_FALSE(pool.await_termination(20ms));
  EXPECT_EQ(group->submit(answer).get(), 42);
  group.reset();
  joiner.join();
}

}  // namespace
}  // namespace millrace::test
