#include "support/queue_test.hpp"

#include <optional>
#include <thread>

namespace millrace::test {
namespace {

using Groups = queue_test;
INSTANTIATE_TEST_SUITE_P(, Groups, testing::ValuesIn(every_queue()), testing::PrintToStringParamName());

error_code error_of_join(test_group& group) {
  return error_thrown_by([&] { group.join(); });
}

int leaves(test_pool& pool, int depth, const group_options& options = {}) {
  if (depth == 0) return 1;
  int left = 0;
  int right = 0;
  test_group group(pool, options);
  group.execute([&] { left = leaves(pool, depth - 1, options); });
  group.execute([&] { right = leaves(pool, depth - 1, options); });
  group.join();
  return left + right;
}

TEST_P(Groups, JoinWaitsForMembersOfMembersAndTheirCaptures) {
  test_pool pool(on_queue({.core_threads = 2}));
  test_group group(pool);
  for (int round = 1; round <= 2; ++round) {
    for (int member = 0; member < 10; ++member) {
      group.execute([&] { group.execute([this, copy = capture] { ran.add(0); }); });
    }
    group.join();
    EXPECT_EQ(ran.size(), static_cast<std::size_t>(10 * round));
    EXPECT_EQ(capture.use_count(), 1);
  }
}

TEST_P(Groups, NestedOnesFinishOnOneThreadWhateverTheCapacity) {
  for (const std::size_t capacity : {handoff, std::size_t{3}, unbounded}) {
    for (const std::size_t most : {std::size_t{1}, unbounded}) {
      test_pool pool(on_queue({.queue_capacity = capacity, .on_full = rejection::wait()}));
      EXPECT_EQ(value_of(pool.submit([&] { return leaves(pool, 6, {.max_running = most}); })), 64);
      EXPECT_TRUE(counters_balance(pool));
    }
  }
}

TEST_P(Groups, NoMoreThanMaxRunningRunAtOnce) {
  test_pool pool(on_queue({.core_threads = 4}));
  test_group group(pool, {.max_running = 2});
  gate door;
  overlap inside;
  for (int member = 0; member < 50; ++member) {
    group.execute([&, wait = door.waiter()] {
      inside.enter();
      wait();
      inside.leave();
    });
  }
  EXPECT_TRUE(door.await_arrivals(2));
  EXPECT_EQ(pool.stats().held_back, 48U);
  EXPECT_EQ(pool.stats().pool_size, 2U);
  door.open();
  group.join();
  EXPECT_EQ(inside.most(), 2);
}

TEST_P(Groups, FirstExceptionCancelsTheOthersAndIsThrown) {
  test_pool pool(on_queue({.core_threads = 2}));
  journal<int> started;
  test_group group(pool, {.max_running = 2});
  auto running = group.submit(until_stopped(started));
  ASSERT_TRUE(started.await_size(1));
  group.execute(fail);
  auto later = group.submit(ran.adder(0));
  EXPECT_EQ(message_thrown_by([&] { group.join(); }), "boom");
  EXPECT_TRUE(value_of(running));
  EXPECT_EQ(error_of(later), operation_aborted());
  EXPECT_EQ(uncaught.size(), 0U);
  EXPECT_EQ(pool.stats().failed, 1U);
}

TEST_P(Groups, ExceptionOfAMemberWithAFutureGoesOnlyThere) {
  test_pool pool(on_queue());
  test_group group(pool);
  auto result = group.submit(fail);
  EXPECT_NO_THROW(group.join());
  EXPECT_EQ(message_thrown_by([&] { result.get(); }), "boom");
}

TEST_P(Groups, ExceptionThatNoJoinThrowsIsReported) {
  test_pool pool(on_queue());
  {
    const test_group group(pool);
    group.execute(fail);
    EXPECT_TRUE(pool.wait_idle(patience));
  }
  EXPECT_EQ(uncaught.size(), 1U);
}

TEST_P(Groups, LossOfAMemberIsThrown) {
  const auto lost_to = [this](const rejection_policy& policy, task_options options) {
    test_pool pool(on_queue({.queue_capacity = 1, .on_full = policy}));
    const blocker busy(pool);
    test_group group(pool);
    group.execute(std::move(options), nothing);
    static_cast<void>(error_thrown_by([&] { group.execute(nothing); }));
    clock->advance(1s);
    return error_of_join(group);
  };
  EXPECT_EQ(lost_to(rejection::discard_oldest(), {}), errc::evicted);
  EXPECT_EQ(lost_to(rejection::discard(), {}), errc::saturated);
  EXPECT_EQ(lost_to(rejection::custom([](task /*work*/, error_code /*why*/) {}), {}), errc::saturated);
  EXPECT_EQ(lost_to(rejection::abort(), {.max_wait = 1s}), errc::expired);
  EXPECT_EQ(lost_to(rejection::abort(), {.timeout = 1s}), timed_out());
}

TEST_P(Groups, RefusalThatTheSubmitterHearsOfLeavesTheGroupWhole) {
  test_pool pool(on_queue({.queue_capacity = handoff}));
  const blocker busy(pool);
  test_group group(pool);
  EXPECT_EQ(error_thrown_by([&] { group.execute(nothing); }), errc::saturated);
  EXPECT_EQ(group.try_execute([copy = capture] {}), errc::saturated);
  task kept = ran.adder(0);
  EXPECT_EQ(group.try_execute(std::move(kept)), errc::saturated);
  task retried = nothing;
  EXPECT_EQ(group.try_execute(std::move(retried)), errc::saturated);
  // NOLINTNEXTLINE(bugprone-use-after-move): a refusal leaves it.
  EXPECT_EQ(error_thrown_by([&] { group.execute(std::move(retried)); }), errc::saturated);
  EXPECT_FALSE(error_of_join(group));
  kept();  // NOLINT(bugprone-use-after-move): a refusal leaves it.
  EXPECT_EQ(ran.size(), 1U);
}

TEST_P(Groups, RefusedTaskCanBeTriedAgainAndKeepsItsKey) {
  test_pool pool(on_queue({.core_threads = 2, .max_per_key = 1}));
  holder busy(pool, {.key = "a"});
  auto filler = pool.submit({.key = "a"}, nothing);
  test_group group(pool);
  const std::stop_source source;
  task work = with({.stop = source.get_token(), .key = "a"}, fail);
  EXPECT_EQ(pool.try_execute(std::move(work)), errc::saturated);
  // NOLINTBEGIN(bugprone-use-after-move): a refusal leaves it.
  for (int attempt = 0; attempt < 100'000; ++attempt)
    ASSERT_EQ(group.try_execute(std::move(work)), errc::saturated);
  filler.cancel();
  EXPECT_FALSE(group.try_execute(std::move(work)));
  // NOLINTEND(bugprone-use-after-move)
  EXPECT_EQ(pool.stats().held_back, 1U);
  busy.open();
  EXPECT_EQ(message_thrown_by([&] { group.join(); }), "boom");
}

TEST_P(Groups, TimeoutCancelsAndJoinStillWaits) {
  test_pool pool(on_queue());
  journal<int> started;
  test_group group(pool, {.name = "request", .timeout = 1s});
  auto running = group.submit(until_stopped(started));
  ASSERT_TRUE(started.await_size(1));
  group.execute(ran.adder(0));
  clock->advance(1s);
  EXPECT_EQ(error_of_join(group), timed_out());
  EXPECT_TRUE(mentions(message_thrown_by([&] { group.join(); }), "request"));
  EXPECT_TRUE(running.ready());
  EXPECT_EQ(ran.size(), 0U);
}

TEST_P(Groups, CancelReachesLaterMembersToo) {
  test_pool pool(on_queue());
  const blocker busy(pool);
  test_group group(pool);
  group.execute([copy = capture] {});
  group.cancel();
  EXPECT_EQ(capture.use_count(), 1);
  EXPECT_EQ(error_of(group.submit(nothing)), operation_aborted());
  EXPECT_EQ(error_of_join(group), operation_aborted());
  EXPECT_EQ(pool.stats().cancelled, 2U);
}

TEST_P(Groups, OneMadeInATaskTakesItsDeadlineAndIsCancelledWithIt) {
  test_pool pool(on_queue({.core_threads = 2}));
  journal<int> started;
  std::optional<time_point> seen;
  auto parent = pool.submit({.timeout = 5s}, [&] {
    test_group group(pool, {.timeout = 9s});
    group.execute([&] {
      seen = this_task::deadline();
      until_stopped(started)();
    });
    return error_of_join(group);
  });
  ASSERT_TRUE(started.await_size(1));
  EXPECT_EQ(seen, clock->now() + 5s);
  parent.cancel();
  EXPECT_EQ(value_of(parent), operation_aborted());
}

TEST_P(Groups, OpenOneGoesOnAfterShutdownAndTerminationWaits) {
  test_pool pool(on_queue({.queue_capacity = 1, .on_full = rejection::wait()}));
  {
    test_group request(pool);
    pool.shutdown();
    EXPECT_EQ(error_thrown_by([&] { const test_group late(pool); }), errc::shut_down);
    EXPECT_EQ(pool.try_execute(nothing), errc::shut_down);
    for (int step = 0; step < 20; ++step) request.execute({.key = "a"}, ran.adder(step));
    request.join();
    EXPECT_EQ(value_of(request.submit([&] { return leaves(pool, 3); })), 8);
    EXPECT_FALSE(pool.await_termination(0s));
  }
  EXPECT_TRUE(pool.await_termination(patience));
  EXPECT_EQ(ran.entries(), count_to(20));
  EXPECT_TRUE(counters_balance(pool));
}

TEST_P(Groups, CapacityHoldsAndProducersKeepWaitingAfterShutdown) {
  test_pool pool(on_queue({.queue_capacity = 1}));
  blocker busy(pool);
  test_group group(pool);
  group.execute(ran.adder(0));
  const auto member = std::make_shared<recording_callback>();
  detail::submit_when_room(group.core(), ran.adder(1), member);
  const auto stranger = execute_when_room(pool, nothing);
  pool.shutdown();
  EXPECT_EQ(stranger->outcome(), errc::shut_down);
  EXPECT_EQ(group.try_execute(nothing), errc::saturated);
  busy.open();
  group.join();
  EXPECT_FALSE(member->outcome());
  EXPECT_EQ(ran.entries(), count_to(2));
}

TEST_P(Groups, StopEndsAnOpenOne) {
  test_pool pool(on_queue());
  blocker busy(pool);
  test_group group(pool, {.max_running = 1});
  group.execute(ran.adder(0));
  group.execute(ran.adder(1));
  std::vector<task> returned = pool.shutdown_now();
  EXPECT_EQ(error_of_join(group), errc::shut_down);
  busy.open();
  EXPECT_TRUE(pool.await_termination(patience));
  EXPECT_EQ(group.try_execute(nothing), errc::shut_down);
  EXPECT_EQ(error_thrown_by([&] { group.execute(nothing); }), errc::shut_down);
  for (task& work : returned) work();
  EXPECT_EQ(ran.entries(), count_to(2));
}

TEST_P(Groups, MemberCannotJoinItsOwnButMayDestroyIt) {
  test_pool pool(on_queue());
  blocker busy(pool);
  auto group = std::make_shared<test_group>(pool);
  auto result = group->submit([group] { return error_of_join(*group); });
  group.reset();
  busy.open();
  EXPECT_EQ(value_of(result), errc::would_deadlock);
  pool.shutdown();
  EXPECT_TRUE(pool.await_termination(patience));
}

TEST_P(Groups, JoiningAMemberThatNeedsOnesOwnKeyThrows) {
  test_pool pool(on_queue());
  auto result = pool.submit({.key = "a"}, [&] {
    test_group group(pool);
    group.execute({.key = "a"}, nothing);
    return error_of_join(group);
  });
  EXPECT_EQ(value_of(result), errc::would_deadlock);
}

TEST_P(Groups, DestructorCancelsAndWaits) {
  test_pool pool(on_queue());
  journal<int> started;
  future<bool> running;
  {
    const test_group group(pool);
    running = group.submit(until_stopped(started));
    ASSERT_TRUE(started.await_size(1));
    group.execute(ran.adder(0));
  }
  EXPECT_TRUE(running.ready());
  EXPECT_TRUE(running.get());
  EXPECT_EQ(ran.size(), 0U);
}

TEST_P(Groups, OneMayOutliveItsPool) {
  std::optional<test_pool> pool(std::in_place, on_queue());
  test_group group(*pool, {.timeout = 1s});
  group.execute(ran.adder(0));
  pool.reset();
  EXPECT_FALSE(error_of_join(group));
  EXPECT_EQ(ran.size(), 1U);
  EXPECT_EQ(group.try_execute(nothing), errc::shut_down);
}

}  // namespace
}  // namespace millrace::test
