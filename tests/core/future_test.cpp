#include "support/load.hpp"

#include <future>
#include <stdexcept>

namespace millrace::test {
namespace {

TEST(Future, GivesTheValueOnce) {
  const test_pool pool(one_worker());
  auto result = pool.submit([] { return std::string(100, 'x'); });
  EXPECT_EQ(result.get(), std::string(100, 'x'));
  EXPECT_THROW(result.get(), std::future_error);
}

TEST(Future, CarriesAMoveOnlyResultOfAMoveOnlyFunction) {
  const test_pool pool(one_worker());
  auto result = pool.submit([value = std::make_unique<int>(7)]() mutable { return std::move(value); });
  EXPECT_EQ(*result.get(), 7);
}

TEST(Future, CarriesAResultWithNoDefaultConstructor) {
  struct alignas(128) measured {
    explicit measured(int from) : value(from) {}
    int value;
  };
  const test_pool pool(one_worker());
  EXPECT_EQ(pool.submit([] { return measured(7); }).get().value, 7);
}

TEST(Future, CopiesAReturnedReference) {
  const test_pool pool(one_worker());
  std::string original = "before";
  future<std::string> result = pool.submit([&]() -> std::string& { return original; });
  result.wait();
  EXPECT_EQ(original, "before");
  original = "after";
  EXPECT_EQ(result.get(), "before");
}

TEST(Future, RethrowsTheTasksOwnException) {
  const test_pool pool(one_worker());
  auto standard = pool.submit([]() -> int { throw std::domain_error("mine"); });
  EXPECT_EQ(message_thrown_by<std::domain_error>([&] { standard.get(); }), "mine");
  EXPECT_THROW(pool.submit([] { throw 7; }).get(), int);
}

TEST(Future, IsReadyOnlyOnceTheTaskHasReturned) {
  const test_pool pool(one_worker());
  gate held;
  const auto result = pool.submit(held.waiter());
  ASSERT_TRUE(held.await_arrivals());
  EXPECT_FALSE(result.ready());
  EXPECT_FALSE(result.wait_for(-1h));
  EXPECT_FALSE(result.wait_for(1ms));
  held.open();
  EXPECT_TRUE(result.wait_for(std::chrono::hours::max()));
  EXPECT_TRUE(result.ready());
  EXPECT_TRUE(result.wait_for(0s));
}

TEST(Future, WakesEveryWaiter) {
  const test_pool pool(one_worker());
  gate held;
  const auto result = pool.submit(held.waiter());
  in_parallel(5, [&](std::size_t index) {
    if (index == 0) held.open();
    result.wait();
    EXPECT_TRUE(result.ready());
  });
}

TEST(Future, CapturesAreGoneWhenItIsReady) {
  const test_pool pool(one_worker());
  const auto capture = std::make_shared<int>();
  const auto result = pool.submit([capture] {});
  result.wait();
  EXPECT_EQ(capture.use_count(), 1);
}

TEST(Future, WithNoTaskIsNotValid) {
  future<int> empty;
  EXPECT_FALSE(empty.valid());
  EXPECT_FALSE(empty.ready());
  EXPECT_FALSE(empty.cancel());
  EXPECT_THROW(empty.get(), std::future_error);
  EXPECT_THROW(empty.wait_for(0s), std::future_error);
}

TEST(Future, DroppingItNeitherBlocksNorCancels) {
  journal<int> ran;
  const test_pool pool(one_worker());
  blocker busy(pool);
  pool.submit(ran.adder(1));
  busy.open();
  EXPECT_TRUE(ran.await_size(1));
}

TEST(Future, OutlivesThePool) {
  future<int> result = test_pool(one_worker()).submit([] { return 7; });
  EXPECT_FALSE(result.cancel());
  EXPECT_EQ(result.get(), 7);
}

int fibonacci(const test_pool& pool, int index) {
  if (index < 2) return index;
  auto child = pool.submit([&pool, index] { return fibonacci(pool, index - 1); });
  return fibonacci(pool, index - 2) + child.get();
}

TEST(Future, ATaskOnTheOnlyWorkerCanWaitForItsChildren) {
  const test_pool pool(one_worker());
  auto result = pool.submit([&] { return fibonacci(pool, 12); });
  ASSERT_TRUE(result.wait_for(patience));
  EXPECT_EQ(result.get(), 144);
  EXPECT_TRUE(counters_balance(pool));
}

TEST(Future, AWorkerOfAnotherPoolDoesNotRunTheTask) {
  const test_pool home(one_worker());
  const test_pool other(one_worker());
  blocker busy(home);
  auto queued = home.submit([&] { return home.running_in_this_thread(); });
  auto relayed = other.submit([&] { return queued.get(); });
  EXPECT_FALSE(relayed.wait_for(5ms));
  busy.open();
  EXPECT_TRUE(relayed.get());
}

}  // namespace
}  // namespace millrace::test
