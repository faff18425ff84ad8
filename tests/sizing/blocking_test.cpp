#include "support/pool_test.hpp"

#include <memory>
#include <thread>
#include <type_traits>

namespace millrace::test {
namespace {

auto blocked_at(const gate& hold) {
  return [wait = hold.waiter()] { this_task::blocking(wait); };
}

TEST(Blocking, OutsideAPoolItOnlyCalls) {
  int number = 0;
  const auto reference = [&]() -> int& { return number; };
  EXPECT_EQ(&this_task::blocking(reference), &number);
  EXPECT_EQ(*this_task::blocking([owned = std::make_unique<int>(7)]() mutable { return std::move(owned); }),
            7);
  EXPECT_THROW(this_task::blocking(fail), std::runtime_error);
}

TEST(Blocking, WorkThatAlreadyWaitsGetsAWorker) {
  test_pool pool({.core_threads = 1, .max_threads = 4});
  gate before;
  const gate hold;
  pool.execute([first = before.waiter(), then = blocked_at(hold)] {
    first();
    then();
  });
  auto behind = pool.submit(answer);
  EXPECT_EQ(pool.stats().pool_size, 1U);
  before.open();
  EXPECT_EQ(value_of(std::move(behind)), 42);
  EXPECT_EQ(pool.stats().largest_pool_size, 2U);
}

TEST(Blocking, LaterTasksAndHandlersGetAWorkerWhateverTheCoreSize) {
  for (const std::size_t core : {0U, 1U}) {
    test_pool pool({.core_threads = core, .max_threads = 4});
    const gate hold;
    pool.execute(blocked_at(hold));
    ASSERT_TRUE(hold.await_arrivals());
    EXPECT_EQ(pool.stats().pool_size, 1U);
    pool.post(blocked_at(hold));
    ASSERT_TRUE(hold.await_arrivals(2));
    EXPECT_EQ(value_of(pool.submit(answer)), 42);
  }
}

TEST(Blocking, MaxThreadsHoldsUntilItIsRaised) {
  test_pool pool({.core_threads = 1, .max_threads = 3});
  const gate hold;
  for (int count = 0; count < 10; ++count) pool.execute(blocked_at(hold));
  ASSERT_TRUE(hold.await_arrivals(3));
  EXPECT_EQ(pool.stats().largest_pool_size, 3U);
  EXPECT_EQ(pool.stats().queue_size, 7U);
  pool.reconfigure({.max_threads = 5});
  ASSERT_TRUE(hold.await_arrivals(5));
  EXPECT_EQ(pool.stats().largest_pool_size, 5U);
}

TEST(Blocking, NestedCallsCountOnce) {
  test_pool pool({.core_threads = 1, .max_threads = 8});
  const gate hold;
  pool.execute([wait = hold.waiter()] {
    this_task::blocking([&] {
      this_task::blocking(nothing);
      this_task::blocking(wait);
    });
  });
  ASSERT_TRUE(hold.await_arrivals());
  for (int count = 0; count < 3; ++count) pool.execute(hold.waiter());
  ASSERT_TRUE(hold.await_arrivals(2));
  EXPECT_EQ(pool.stats().pool_size, 2U);
}

TEST(Blocking, AnExceptionEndsIt) {
  test_pool pool({.core_threads = 1, .max_threads = 8});
  EXPECT_THROW(value_of(pool.submit([] { return this_task::blocking(fail); })), std::runtime_error);
  const blocker stuck(pool);
  pool.execute(nothing);
  EXPECT_EQ(pool.stats().pool_size, 1U);
}

TEST(Blocking, TheExtraWorkerLeavesByKeepAlive) {
  const auto clock = std::make_shared<manual_clock>();
  test_pool pool({.core_threads = 1, .max_threads = 4, .keep_alive = 1min, .clock = clock});
  gate hold;
  pool.execute(blocked_at(hold));
  ASSERT_TRUE(hold.await_arrivals());
  value_of(pool.submit(nothing));
  hold.open();
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_EQ(pool.stats().pool_size, 2U);
  clock->advance(1min);
  EXPECT_TRUE(eventually([&] { return pool.stats().pool_size == 1; }));
}

TEST(Blocking, ServesTheBacklogOfAPoolThatIsShutDown) {
  test_pool pool({.core_threads = 1, .max_threads = 2});
  gate before;
  gate hold;
  pool.execute([first = before.waiter(), then = blocked_at(hold)] {
    first();
    then();
  });
  pool.execute([&] { hold.open(); });
  pool.shutdown();
  before.open();
  EXPECT_TRUE(pool.await_termination(patience));
}

TEST(Blocking, AFactoryThatBlocksIsNotCalledFromInsideItself) {
  test_pool pool({.core_threads = 2, .max_threads = 4, .threads = [](const std::string& /*name*/, task body) {
                    return this_task::blocking([&] { return std::thread(std::move(body)); });
                  }});
  value_of(pool.submit([&] { pool.post(nothing); }));
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_EQ(pool.stats().largest_pool_size, 2U);
}

TEST(Blocking, ATaskMayDestroyItsPoolInside) {
  auto pool = std::make_unique<test_pool>(pool_options{.core_threads = 1, .max_threads = 2});
  gate submitted;
  auto done = pool->submit([&, wait = submitted.waiter()] {
    wait();
    this_task::blocking([&] { pool.reset(); });
  });
  submitted.open();
  value_of(std::move(done));
  EXPECT_EQ(pool, nullptr);
}

}  // namespace
}  // namespace millrace::test
