// Who hears of a member's exception, and when a group has timed out.

#include "support/pool_test.hpp"
#include "support/test_group.hpp"

#include <optional>
#include <stop_token>
#include <vector>

namespace millrace::test {
namespace {

class GroupOutcome : public pool_test {
 protected:
  /// Adds a member that throws when it is asked to stop, and waits until it runs.
  void start_late_thrower(const test_group& group, task_options options = {}) {
    const std::size_t before = ran.size();
    group.execute(std::move(options), [this] {
      until_stopped(ran)();
      fail();
    });
    ASSERT_TRUE(ran.await_size(before + 1));
  }

  static error_code joined(test_group& group) {
    return error_thrown_by([&] { group.join(); });
  }
};

TEST_F(GroupOutcome, AnExceptionAfterCancelIsReportedOnce) {
  test_pool pool(wired());
  {
    test_group group(pool);
    start_late_thrower(group);
    group.cancel();
    EXPECT_EQ(joined(group), operation_aborted());
  }
  EXPECT_EQ(uncaught.entries(), strings{"boom"});
}

TEST_F(GroupOutcome, SoIsOneWhileTheDestructorWaits) {
  test_pool pool(wired());
  start_late_thrower(test_group(pool));
  EXPECT_EQ(uncaught.entries(), strings{"boom"});
}

TEST_F(GroupOutcome, SoIsOneAfterTheFirst) {
  test_pool pool(wired({.core_threads = 2}));
  {
    test_group group(pool);
    start_late_thrower(group);
    group.execute([] { throw std::domain_error("first"); });
    EXPECT_EQ(message_thrown_by([&] { group.join(); }), "first");
  }
  EXPECT_EQ(uncaught.entries(), strings{"boom"});
}

TEST_F(GroupOutcome, SoIsOneAfterTheTimeoutOfTheGroup) {
  test_pool pool(wired({.core_threads = 2}));
  {
    test_group timed(pool, {.timeout = 1s});
    start_late_thrower(timed);
    clock->advance(1s);
    EXPECT_EQ(joined(timed), timed_out());
  }
  EXPECT_EQ(uncaught.entries(), strings{"boom"});
}

TEST_F(GroupOutcome, OneAfterTheMembersOwnTimeoutGoesToTheJoin) {
  test_pool pool(wired());
  {
    test_group group(pool);
    start_late_thrower(group, {.timeout = 1s});
    clock->advance(1s);
    EXPECT_EQ(message_thrown_by([&] { group.join(); }), "boom");
  }
  pool.join();
  EXPECT_EQ(uncaught.entries(), strings{});
}

TEST_F(GroupOutcome, AMemberThatObeysItsOwnStopTokenFailsNobody) {
  test_pool pool(wired());
  test_group group(pool);
  std::stop_source stop;  // NOLINT(misc-const-correctness): libc++'s request_stop() is not const.
  group.execute({.stop = stop.get_token()}, [this] {
    until_stopped(ran)();
    throw boost::system::system_error(operation_aborted());
  });
  group.execute(ran.adder(1));
  ASSERT_TRUE(ran.await_size(1));
  stop.request_stop();
  EXPECT_FALSE(joined(group));
  EXPECT_EQ(ran.entries().back(), 1);
}

TEST_F(GroupOutcome, APlainCancellationIsNoError) {
  test_pool pool(wired());
  {
    const test_group outer(pool);
    outer.execute([&] {
      test_group inner(pool);
      inner.execute(until_stopped(ran));
      inner.join();
    });
    ASSERT_TRUE(ran.await_size(1));
  }
  pool.join();
  EXPECT_EQ(uncaught.entries(), strings{});
}

TEST_F(GroupOutcome, TheTieToItsMakerEndsWithThatTask) {
  test_pool pool(wired());
  std::optional<test_group> group;
  value_of(pool.submit({.timeout = 1s}, [&] { group.emplace(pool); }));
  advance(pool, 1h);
  EXPECT_FALSE(group.value().try_execute(ran.adder(0)));
  EXPECT_EQ(value_of(group.value().submit(this_task::deadline)), std::nullopt);
  EXPECT_FALSE(joined(group.value()));
  EXPECT_EQ(ran.size(), 1U);
}

TEST_F(GroupOutcome, SoDoesTheTieOfAGroupThatAMemberMade) {
  test_pool pool(wired({.core_threads = 2}));
  gate inner_exists;
  journal<bool> has_deadline;
  const auto member = [&] {
    test_group inner(pool);
    has_deadline.add(inner.submit(this_task::deadline).get().has_value());
    inner_exists.waiter()();
    has_deadline.add(inner.submit(this_task::deadline).get().has_value());
  };
  std::optional<test_group> outer;
  value_of(pool.submit({.timeout = 1s}, [&] {
    outer.emplace(pool).execute(member);
    EXPECT_TRUE(inner_exists.await_arrivals());
  }));
  clock->advance(1h);
  inner_exists.open();
  EXPECT_FALSE(joined(outer.value()));
  EXPECT_EQ(has_deadline.entries(), (std::vector{true, false}));
}

TEST_F(GroupOutcome, ACancelledOrLateOneRefusesTryExecuteAndLeavesTheFunction) {
  test_pool pool(wired());
  test_group cancelled(pool);
  test_group late(pool, {.timeout = 1s});
  cancelled.cancel();
  clock->advance(1s);
  task work = ran.adder(0);
  EXPECT_EQ(cancelled.try_execute(std::move(work)), operation_aborted());
  // NOLINTBEGIN(bugprone-use-after-move): a refusal leaves it.
  EXPECT_EQ(late.try_execute(std::move(work)), timed_out());
  work();
  // NOLINTEND(bugprone-use-after-move)
  EXPECT_EQ(ran.size(), 1U);
}

TEST_F(GroupOutcome, ALateJoinSucceedsIfEveryMemberEndedInTime) {
  test_pool pool(wired());
  test_group group(pool, {.timeout = 1s});
  group.execute(ran.adder(0));
  advance(pool, 0s);
  advance(pool, 1h);
  EXPECT_FALSE(joined(group));

  group.execute(ran.adder(1));
  EXPECT_EQ(joined(group), timed_out());
  EXPECT_EQ(ran.entries(), numbers{0});
}

TEST_F(GroupOutcome, AMemberThatEndsLateFailsTheJoinWhoeverNoticesFirst) {
  test_pool pool(wired());
  for (int round = 0; round < 200; ++round) {
    test_group group(pool, {.timeout = 1s});
    group.execute([this] { clock->advance(1s); });
    ASSERT_EQ(joined(group), timed_out());
  }
}

TEST_F(GroupOutcome, SoDoesOneThatAJoiningWorkerDropsAsAnotherPopsIt) {
  test_pool pool(wired({.core_threads = 2}));
  const auto request = [&] {
    test_group group(pool, {.timeout = 1s});
    bool has_run = false;
    group.execute([&] { has_run = true; });
    clock->advance(1s);
    return joined(group) || has_run;
  };
  for (int round = 0; round < 500; ++round) ASSERT_TRUE(value_of(pool.submit(request)));
}

}  // namespace
}  // namespace millrace::test
