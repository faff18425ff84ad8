// Groups with coroutines and completion tokens.

#include "support/asio_harness.hpp"
#include "support/sleeping_coroutines.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/post.hpp>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

namespace millrace::test {
namespace {

using asio::awaitable;
using asio::use_awaitable;

TEST(AwaitedGroup, TakesEveryWayInWithBracedOptions) {
  journal<int> ran;
  scheduled_thread_pool_executor pool(2);
  asio::io_context io;
  run(io, [&]() -> awaitable<void> {
    const std::string key(100, 'k');
    const std::stop_source source;
    const auto note = ran.adder(1);
    task_group group(pool.bounded_executor(), {.name = "request", .max_running = 2});
    const int value = co_await group.submit({.stop = source.get_token(), .key = key}, answer, use_awaitable);
    EXPECT_EQ(value, 42);
    co_await group.async_execute({.key = key, .tenant = key}, note, use_awaitable);
    EXPECT_FALSE(group.try_execute(note));
    group.execute(note);
    co_await group.async_join(use_awaitable);
    EXPECT_EQ(ran.size(), 3U);
    const int later = co_await pool.schedule({.name = key}, 1ms, answer, use_awaitable);
    EXPECT_EQ(later, 42);
  });
}

TEST(AwaitedGroup, GivesTheFirstExceptionAfterCancellingTheRest) {
  journal<int> started;
  thread_pool_executor pool(1);
  task_group group(pool);
  group.execute(pausing(started, 1h));
  group.execute(throw_error);
  const probe joined;
  group.async_join(joined);
  EXPECT_EQ(joined.result().message, "the task failed");
  EXPECT_EQ(started.size(), 1U);
}

TEST(AwaitedGroup, CancellingTheJoinCancelsTheGroupButALateSignalDoesNot) {
  journal<int> started;
  thread_pool_executor pool(1);
  task_group group(pool);
  asio::cancellation_signal signal;
  const probe first;
  group.async_join(asio::bind_cancellation_slot(signal.slot(), first));
  EXPECT_EQ(first.result().code, success);
  signal.emit(asio::cancellation_type::terminal);

  group.execute(pausing(started, 1h));
  ASSERT_TRUE(started.await_size(1));
  const probe second;
  group.async_join(asio::bind_cancellation_slot(signal.slot(), second));
  signal.emit(asio::cancellation_type::terminal);
  EXPECT_EQ(second.result().code, asio::error::operation_aborted);
}

TEST(CoroutineMember, OnlyWorkerCanJoinOrDestroyItsGroup) {
  journal<int> started;
  thread_pool_executor pool(1);
  auto result = pool.submit([&] {
    task_group group(pool);
    group.execute(pausing(started, 1ms));
    group.join();
    group.execute(pausing(started, 1h));
    group.submit(answer).get();
    task_group inner(pool);
    inner.execute(pausing(started, 2ms));
    inner.join();
  });
  EXPECT_EQ(error_of(result), success);
  EXPECT_EQ(started.size(), 2U);
}

TEST(CoroutineMember, OnlyWorkerThatJoinsRunsWhatTheMemberAwaits) {
  journal<int> started;
  scheduled_thread_pool_executor pool(1);
  const auto awaits_coroutine = [&]() -> awaitable<int> {
    co_await pause(1ms);
    co_return co_await pool.submit(answer, use_awaitable);
  };
  const auto member = [&]() -> awaitable<int> {
    int sum = co_await pool.submit(answer);
    sum += co_await pool.submit(awaits_coroutine, use_awaitable);
    sum += co_await pool.schedule(1ms, answer, use_awaitable);
    task_group inner(pool);
    inner.execute(pausing(started, 1ms));
    inner.execute([&sum] { sum += answer(); });
    co_await inner.async_join(use_awaitable);
    co_return sum;
  };
  const auto joiner = [&] {
    task_group group(pool);
    auto sum = group.submit(member);
    group.join();
    return sum.get();
  };
  auto outside_any_group = pool.submit(joiner);
  task_group outer(pool);
  auto inside_a_member = outer.submit(joiner);
  ASSERT_TRUE(outside_any_group.wait_for(patience) && inside_a_member.wait_for(patience));
  EXPECT_EQ(outside_any_group.get(), 4 * 42);
  EXPECT_EQ(inside_a_member.get(), 4 * 42);
}

TEST(CoroutineMember, OnlyWorkerThatJoinsRunsAHandlerThatTheMemberNeeds) {
  thread_pool_executor pool(1);
  auto result = pool.submit([&] {
    task_group group(pool);
    group.execute([&]() -> awaitable<void> { co_await asio::co_spawn(pool, pause(1ms), use_awaitable); });
    group.join();
  });
  EXPECT_EQ(error_of(result), success);
}

TEST(CoroutineMember, HandlerThatDestroysAGroupDoesNotRunInsideOneOfItsMembers) {
  journal<int> order;
  thread_pool_executor pool(1);
  auto outer = std::make_unique<task_group>(pool);
  const auto destroy = [&](const auto&... /*outcome*/) {
    outer.reset();
    order.add(1);
  };
  const auto member = [&]() -> awaitable<void> {
    asio::post(pool, destroy);
    co_await pause(20ms);
  };
  blocker until_submitted(pool);
  outer->execute([&] {
    task_group inner(pool);
    inner.submit(member, asio::bind_executor(pool.get_executor(), destroy));
    inner.join();
    order.add(0);
  });
  until_submitted.open();
  ASSERT_TRUE(order.await_size(3));
  EXPECT_EQ(order.entries(), (std::vector{0, 1, 1}));
}

TEST(CoroutineMember, JoinAfterStopWaitsForOneThatBlocksOnAnotherWorker) {
  journal<int> started, order;
  thread_pool_executor pool(2);
  const auto member = [&]() -> awaitable<void> {
    task_group inner(pool);
    inner.execute(pausing(started, 1h));
    EXPECT_TRUE(error_thrown_by([&] { inner.join(); }));
    order.add(0);
    co_return;
  };
  pool.execute([&] {
    task_group group(pool);
    group.execute(member);
    EXPECT_TRUE(eventually([&] { return pool.stats().state >= run_state::stop; }));
    EXPECT_TRUE(error_thrown_by([&] { group.join(); }));
    order.add(1);
  });
  ASSERT_TRUE(started.await_size(1));
  pool.stop();
  ASSERT_TRUE(pool.await_termination(patience));
  EXPECT_EQ(order.entries(), (std::vector{0, 1}));
}

TEST(CoroutineMember, JoinLeavesATaskThatTheMemberSubmittedWithoutAToken) {
  journal<int> order;
  thread_pool_executor pool(1);
  const auto member = [&]() -> awaitable<void> {
    pool.execute(order.adder(1));
    co_await pause(5ms);
  };
  pool.execute([&] {
    task_group group(pool);
    group.execute(member);
    group.join();
    order.add(0);
  });
  ASSERT_TRUE(order.await_size(2));
  EXPECT_EQ(order.entries(), (std::vector{0, 1}));
}

TEST(CoroutineMember, JoinerThatAwaitsADueTaskIsNotAtRest) {
  const auto clock = std::make_shared<manual_clock>();
  scheduled_thread_pool_executor pool({.core_threads = 1, .clock = clock});
  const auto member = [&]() -> awaitable<void> { co_await pool.schedule(1min, answer, use_awaitable); };
  auto joined = pool.submit([&] {
    task_group group(pool);
    group.execute(member);
    group.join();
  });
  ASSERT_TRUE(pool.wait_quiescent(patience));
  clock->advance(1min);
  ASSERT_TRUE(pool.wait_quiescent(patience));
  EXPECT_TRUE(joined.ready());
}

TEST(CoroutineMember, StepsKeepTheOrderOfAStrandAndDispatchInline) {
  thread_pool_executor pool(2);
  std::vector<int> order;
  task_group group(pool);
  group.execute([&]() -> awaitable<void> {
    const auto executor = co_await asio::this_coro::executor;
    asio::post(executor, [&] { order.push_back(2); });
    asio::dispatch(executor, [&] { order.push_back(0); });
    order.push_back(1);
    co_await asio::post(executor, use_awaitable);
    order.push_back(3);
  });
  group.join();
  EXPECT_EQ(order, (std::vector{0, 1, 2, 3}));
}

TEST(CoroutineMember, StopEndsAJoinOnAWorkerAndOffIt) {
  journal<int> started;
  thread_pool_executor pool(1);
  task_group outer(pool);
  outer.execute(pausing(started, 1h));
  auto result = pool.submit([&] {
    task_group group(pool);
    group.execute(pausing(started, 1h));
    group.join();
  });
  ASSERT_TRUE(started.await_size(2));
  pool.stop();
  EXPECT_TRUE(error_of(result));
  EXPECT_TRUE(error_thrown_by([&] { outer.join(); }));
  EXPECT_TRUE(pool.await_termination(patience));
}

TEST(CoroutineMember, ShutdownNowReturnsThoseHeldBehindIt) {
  journal<int> started;
  thread_pool_executor pool(1);
  task_group group(pool, {.max_running = 1});
  group.execute(pausing(started, 1h));
  group.execute([] {});
  ASSERT_TRUE(started.await_size(1) && pool.wait_quiescent(patience));
  EXPECT_EQ(pool.shutdown_now().size(), 1U);
  EXPECT_TRUE(error_thrown_by([&] { group.join(); }));
}

TEST(CoroutineMember, StopDestroysATaskThatOwnsItsGroup) {
  for (const bool on_worker : {false, true}) {
    scheduled_thread_pool_executor pool(1);
    journal<int> started;
    auto group = std::make_shared<task_group>(pool);
    group->execute(pausing(started, 1h));
    ASSERT_TRUE(started.await_size(1));
    pool.schedule(1h, [owned = std::move(group)] {});
    if (on_worker) {
      pool.execute([&pool] { pool.stop(); });
    } else {
      pool.stop();
    }
    EXPECT_TRUE(pool.await_termination(patience));
  }
}

TEST(CoroutineMember, AJoinerRunsWhatItAwaitsWithoutCancellation) {
  thread_pool_executor pool(1);
  auto result = pool.submit([&] {
    int value = 0;
    task_group group(pool);
    group.execute([&]() -> awaitable<void> {
      value = co_await pool.submit(answer,
                                   asio::bind_cancellation_slot(asio::cancellation_slot(), use_awaitable));
    });
    group.join();
    return value;
  });
  ASSERT_TRUE(result.wait_for(patience));
  EXPECT_EQ(result.get(), 42);
}

TEST(CoroutineMember, AJoinerRestsUntilTheTaskThatItAwaitsIsDue) {
  const auto clock = std::make_shared<manual_clock>();
  scheduled_thread_pool_executor pool({.core_threads = 1, .clock = clock});
  const auto unrelated = pool.schedule(1min, answer);
  auto result = pool.submit([&] {
    task_group group(pool);
    group.execute([&]() -> awaitable<void> { co_await pool.schedule(2min, answer, use_awaitable); });
    group.join();
  });
  for (int minute = 0; minute < 2; ++minute) {
    EXPECT_TRUE(pool.wait_quiescent(patience));
    EXPECT_FALSE(result.ready());
    clock->advance(1min);
  }
  EXPECT_TRUE(pool.wait_quiescent(patience));
  EXPECT_TRUE(result.ready());
}

TEST(GroupInACoroutine, KnowsItsTaskAfterASuspension) {
  journal<std::optional<time_point>> seen;
  thread_pool_executor pool(
      {.core_threads = 1, .queue = queues::fair({.weights = {{"a", 1}}, .max_running = 1})});
  const time_point deadline = std::chrono::steady_clock::now() + 1h;
  const auto member = [&seen] {
    seen.add(this_task::deadline());
    run_until_stopped();
  };
  auto parent = pool.submit({.deadline = deadline, .tenant = "a"}, [&]() -> awaitable<void> {
    co_await pause(1ms);
    task_group group(pool);
    group.execute(member);
    co_await group.async_join(use_awaitable);
  });
  ASSERT_TRUE(seen.await_size(1));
  EXPECT_EQ(seen.entries().front(), deadline);
  EXPECT_EQ(pool.tenants().front().running, 1U);
  parent.cancel();
  EXPECT_EQ(error_of(parent), asio::error::operation_aborted);
}

TEST(GroupInACoroutine, MemberMayOpenOneAfterShutdown) {
  thread_pool_executor pool(1);
  task_group request(pool);
  pool.shutdown();
  auto result = request.submit([&]() -> awaitable<int> {
    co_await pause(1ms);
    task_group step(pool);
    co_return co_await step.submit(answer, use_awaitable);
  });
  request.join();
  EXPECT_EQ(result.get(), 42);
}

}  // namespace
}  // namespace millrace::test
