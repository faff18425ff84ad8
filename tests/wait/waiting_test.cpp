#include "support/pool_test.hpp"

#include <functional>
#include <stop_token>
#include <thread>

namespace millrace::test {
namespace {

using functions = std::vector<std::function<int()>>;

using InvokeAll = pool_test;

TEST_F(InvokeAll, ReturnsReadyFuturesInOrderFailuresIncluded) {
  test_pool pool(wired({.core_threads = 2}));
  auto results = pool.invoke_all(functions{[] { return 1; }, fail, answer});
  ASSERT_EQ(results.size(), 3U);
  for (const auto& result : results) EXPECT_TRUE(result.ready());
  EXPECT_EQ(results[0].get(), 1);
  EXPECT_THROW(results[1].get(), std::runtime_error);
  EXPECT_EQ(results[2].get(), 42);
  EXPECT_TRUE(pool.invoke_all(functions{}).empty());
}

TEST_F(InvokeAll, CopiesFromAnLvalueAndMovesFromAnRvalue) {
  test_pool pool(wired());
  functions kept{answer};
  pool.invoke_all(kept);
  EXPECT_EQ(kept.front()(), 42);
  const auto owning = [](int value) { return [own = std::make_unique<int>(value)] { return *own; }; };
  std::vector<decltype(owning(0))> move_only;
  move_only.push_back(owning(7));
  EXPECT_EQ(pool.invoke_all(std::move(move_only)).front().get(), 7);
}

TEST_F(InvokeAll, ATimeoutCancelsTheLateOnes) {
  test_pool pool(wired({.core_threads = 2}));
  const blocker stuck(pool);
  auto results = pool.invoke_all(functions{until_stopped(ran), answer}, 20ms);
  for (const auto& result : results) EXPECT_TRUE(result.ready());
  EXPECT_EQ(error_of(results[0]), ran.size() == 1 ? error_code() : operation_aborted());
  EXPECT_EQ(error_of(results[1]), operation_aborted());
}

TEST_F(InvokeAll, ARejectionMidwayCancelsTheRestAndIsThrown) {
  test_pool pool(wired({.queue_capacity = 2}));
  blocker busy(pool);
  const std::vector four(4, ran.adder(1));
  EXPECT_EQ(error_thrown_by([&] { pool.invoke_all(four); }), errc::saturated);
  EXPECT_EQ(error_thrown_by([&] { pool.invoke_any(four); }), errc::saturated);
  busy.open();
  advance(pool, 0s);
  EXPECT_EQ(ran.size(), 0U);
  EXPECT_EQ(pool.stats().cancelled, 4U);
}

TEST_F(InvokeAll, ADiscardedFunctionFailsOnlyItsOwnFuture) {
  test_pool pool(wired({.queue_capacity = handoff, .on_full = rejection::discard()}));
  const blocker busy(pool);
  EXPECT_EQ(error_of(pool.invoke_all(functions{answer}).front()), errc::saturated);
}

TEST_F(InvokeAll, ATimeoutAlsoEndsTheWaitForRoom) {
  test_pool pool(wired({.queue_capacity = 1, .on_full = rejection::wait(patience)}));
  const blocker stuck(pool);
  const functions three(3, answer);
  auto results = pool.invoke_all(three, 1ms);
  ASSERT_EQ(results.size(), 3U);
  for (auto& result : results) EXPECT_EQ(error_of(result), operation_aborted());
  EXPECT_EQ(error_thrown_by([&] { pool.invoke_any(three, 1ms); }), timed_out());
}

TEST_F(InvokeAll, StartsNothingInTheCallerOnceTheTimeoutHasPassed) {
  test_pool pool(wired({.queue_capacity = handoff, .on_full = rejection::caller_runs()}));
  const blocker stuck(pool);
  const auto overstay = [&] {
    ran.add(0);
    std::this_thread::sleep_for(5ms);
  };
  auto results = pool.invoke_all(std::vector(3, overstay), 1ms);
  EXPECT_LE(ran.size(), 1U);
  EXPECT_EQ(error_of(results.at(2)), operation_aborted());
}

using InvokeAny = pool_test;

TEST_F(InvokeAny, ReturnsASuccessOnceTheRestHaveEnded) {
  test_pool pool(wired({.core_threads = 3}));
  const auto loser = [&] {
    EXPECT_TRUE(until_stopped(ran)());
    ran.add(1);
    return 0;
  };
  EXPECT_EQ(pool.invoke_any(functions{loser, fail, [&] { return ran.await_size(1) ? 42 : -1; }}), 42);
  EXPECT_EQ(ran.entries(), (numbers{0, 1}));
}

TEST_F(InvokeAny, ThrowsTheLastErrorIfAllFail) {
  test_pool pool(wired());
  const functions failing{[]() -> int { throw std::logic_error("first"); }, fail};
  EXPECT_EQ(message_thrown_by([&] { pool.invoke_any(failing); }), "boom");
  EXPECT_THROW(pool.invoke_any(functions{}), std::invalid_argument);
}

TEST_F(InvokeAny, TimesOutAndCancels) {
  test_pool pool(wired());
  const blocker stuck(pool);
  EXPECT_EQ(error_thrown_by([&] { pool.invoke_any(functions{answer, answer}, 1ms); }), timed_out());
  EXPECT_EQ(pool.stats().cancelled, 2U);
}

using NestedWait = pool_test;

TEST_F(NestedWait, TheOnlyWorkerRunsTheChildItWaitsForAndNoOther) {
  test_pool pool(wired());
  pool.execute([&] {
    pool.execute(ran.adder(3));
    pool.submit({.name = "child", .max_wait = 1h}, ran.adder(1)).wait();
    pool.submit(ran.adder(2)).get();
  });
  advance(pool, 0s);
  EXPECT_EQ(ran.entries(), (numbers{1, 2, 3}));
  EXPECT_EQ(pool.stats().completed, 4U);
  EXPECT_EQ(hooks->calls(hook::after_execute).at(0).name, "child");
}

TEST_F(NestedWait, TheOnlyWorkerCanInvokeAllAndAny) {
  test_pool pool(wired());
  const functions both{fail, answer};
  EXPECT_EQ(value_of(pool.submit([&] { return pool.invoke_all(both).back().get(); })), 42);
  EXPECT_EQ(value_of(pool.submit([&] { return pool.invoke_any(both); })), 42);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(NestedWait, WorksFromAHandlerAndAfterShutdown) {
  test_pool pool(wired());
  gate hold;
  pool.post([&, wait = hold.waiter()] {
    auto child = pool.submit(answer);
    wait();
    ran.add(child.get());
  });
  ASSERT_TRUE(hold.await_arrivals());
  pool.shutdown();
  hold.open();
  EXPECT_TRUE(pool.await_termination(patience));
  EXPECT_EQ(ran.entries(), numbers{42});
}

TEST_F(NestedWait, AChildHasItsOwnStopTokenAndException) {
  test_pool pool(wired());
  auto parent = pool.submit([&] {
    EXPECT_TRUE(until_stopped(ran)());
    EXPECT_FALSE(pool.submit([](const std::stop_token& stop) { return stop.stop_requested(); }).get());
    EXPECT_THROW(pool.submit(fail).get(), std::runtime_error);
    return this_task::stop_token().stop_requested();
  });
  ASSERT_TRUE(ran.await_size(1));
  parent.cancel();
  EXPECT_TRUE(value_of(parent));
}

TEST_F(NestedWait, AChildWithATimeoutIsWaitedForInTheOrdinaryWay) {
  test_pool pool(wired());
  auto parent = pool.submit([&] {
    auto child = pool.submit({.timeout = 1s}, answer);
    ran.add(0);
    return child.get();
  });
  ASSERT_TRUE(ran.await_size(1));
  EXPECT_FALSE(parent.wait_for(10ms));
  clock->advance(1s);
  EXPECT_EQ(error_of(parent), timed_out());
}

TEST_F(NestedWait, AWorkerDoesNotRunAnotherPoolsTask) {
  test_pool outer(wired());
  test_pool inner(wired());
  blocker busy(inner);
  auto parent =
      outer.submit([&] { return inner.submit([&] { return inner.running_in_this_thread(); }).get(); });
  EXPECT_FALSE(parent.wait_for(10ms));
  busy.open();
  EXPECT_TRUE(value_of(parent));
}

}  // namespace
}  // namespace millrace::test
