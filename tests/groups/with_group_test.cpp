#include "support/asio_harness.hpp"
#include "support/sleeping_coroutines.hpp"
#include "support/uncaught_log.hpp"

#include <gmock/gmock.h>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/post.hpp>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace millrace::test {
namespace {

using asio::awaitable;
using group_body = std::function<awaitable<void>(task_group&)>;

/// The members need the one I/O thread, so a join that blocked it would hang.
class WithGroup : public testing::Test {
 protected:
  /// Adds a member that ends only when it is cancelled, and notes that it has.
  awaitable<void> add_sleeper(task_group& group) {
    group.spawn(io.get_executor(), [this]() -> awaitable<void> {
      try {
        co_await pause(1h);
      } catch (const std::exception&) {
        ran.add(0);
        throw;
      }
    });
    co_await asio::post(io, asio::use_awaitable);
  }

  completion outcome_of(group_body body, const group_options& options = {}) {
    const probe ended;
    asio::co_spawn(io, with_group(pool, options, std::move(body)),
                   asio::bind_cancellation_slot(signal.slot(), ended));
    run(io);
    return ended.result();
  }

  void cancel_caller() {
    asio::post(io, [this] { signal.emit(asio::cancellation_type::terminal); });
  }

  journal<int> ran;
  uncaught_log uncaught;
  asio::cancellation_signal signal;
  asio::io_context io;
  thread_pool_executor pool{{.core_threads = 1, .on_uncaught = uncaught.handler()}};
};

TEST_F(WithGroup, ReturnsTheBodysValueAfterTheJoin) {
  struct no_default {
    explicit no_default(int given) : value(std::make_unique<int>(given)) {}
    std::unique_ptr<int> value;
  };
  run(io, [&]() -> awaitable<void> {
    const std::string name(100, 'n');
    const auto body = [&](task_group& group) -> awaitable<no_default> {
      group.spawn(io.get_executor(), pausing(ran, 1ms));
      group.execute(ran.adder(1));
      co_return no_default(7);
    };
    const no_default first =
        co_await with_group(pool, {.name = name, .tenant = name, .max_running = 1}, body);
    EXPECT_EQ(*first.value, 7);
    EXPECT_EQ(ran.size(), 2U);
    const no_default second = co_await with_group(pool.bounded_executor(), body);
    EXPECT_EQ(*second.value, 7);
  });
}

TEST_F(WithGroup, KeepsTheOptionsAndTheBodyUntilItHasJoined) {
  capture_watch watch;
  auto options =
      std::make_unique<group_options>(group_options{.name = std::string(100, 'n'), .timeout = 1ms});
  awaitable<void> later =
      with_group(pool, *options, [this, owned = watch.capture()](task_group& group) -> awaitable<void> {
        group.execute([&] { EXPECT_EQ(run_until_stopped(), *owned / 6); });
        co_await add_sleeper(group);
      });
  options.reset();
  const probe ended;
  asio::co_spawn(io, std::move(later), ended);
  run(io);
  EXPECT_EQ(ended.result().code, timed_out());
  EXPECT_THAT(ended.result().message, testing::HasSubstr(std::string(50, 'n')));
  EXPECT_TRUE(watch.released());
}

TEST_F(WithGroup, AnExceptionFromTheBodyCancelsAndJoinsTheMembers) {
  const completion ended = outcome_of([&](task_group& group) -> awaitable<void> {
    co_await add_sleeper(group);
    throw std::logic_error("the body failed");
  });
  EXPECT_EQ(ended.message, "the body failed");
  EXPECT_EQ(ran.size(), 1U);
  EXPECT_EQ(uncaught.size(), 0U);
}

TEST_F(WithGroup, AMembersExceptionReplacesTheCancellationThatItCausedInTheBody) {
  const completion ended = outcome_of([&](task_group& group) -> awaitable<void> {
    future<int> slow = group.submit([&] { return sleep_until_cancelled(ran); });
    group.execute(throw_error);
    co_await std::move(slow);
  });
  EXPECT_EQ(ended.message, "the task failed");
  EXPECT_EQ(uncaught.size(), 0U);
}

TEST_F(WithGroup, IfBothThrowTheMembersExceptionGoesToOnUncaught) {
  const completion ended = outcome_of([&](task_group& group) -> awaitable<void> {
    group.execute(throw_error);
    EXPECT_TRUE(pool.wait_idle(patience));
    throw std::logic_error("the body failed");
    co_return;
  });
  EXPECT_EQ(ended.message, "the body failed");
  EXPECT_EQ(uncaught.entries(), std::vector<std::string>{"the task failed"});
}

TEST_F(WithGroup, AFailureThatTheBodyHasJoinedIsNotReportedTwice) {
  const completion ended = outcome_of([&](task_group& group) -> awaitable<void> {
    group.execute(throw_error);
    co_await group.async_join();
  });
  EXPECT_EQ(ended.message, "the task failed");
  EXPECT_EQ(uncaught.size(), 0U);
}

TEST_F(WithGroup, CancellingTheCallerCancelsAndJoinsTheMembers) {
  const group_body during_the_body = [&](task_group& group) -> awaitable<void> {
    co_await add_sleeper(group);
    cancel_caller();
    co_await pause(1h);
  };
  const group_body during_the_join = [&](task_group& group) -> awaitable<void> {
    co_await add_sleeper(group);
    cancel_caller();
  };
  const group_body swallowed = [&](task_group& group) -> awaitable<void> {
    try {
      co_await during_the_body(group);
    } catch (const std::exception&) {
      co_return;
    }
  };
  const group_body without_exceptions = [&](task_group& group) -> awaitable<void> {
    co_await asio::this_coro::throw_if_cancelled(false);
    co_await swallowed(group);
  };
  for (const group_body& body : {during_the_body, during_the_join, swallowed, without_exceptions}) {
    EXPECT_EQ(outcome_of(body).code, operation_aborted());
  }
  EXPECT_EQ(ran.size(), 4U);
}

TEST_F(WithGroup, AnAcceptLoopHearsOfAMemberThatHasFailed) {
  const completion ended = outcome_of([&](task_group& group) -> awaitable<void> {
    group.spawn(io.get_executor(), []() -> awaitable<void> { co_await pause(1ns * throw_error()); });
    for (;;) co_await add_sleeper(group);
  });
  EXPECT_EQ(ended.message, "the task failed");
  EXPECT_EQ(uncaught.size(), 0U);
}

TEST_F(WithGroup, ItsContextMayBeDestroyedWhileItIsSuspended) {
  capture_watch watch;
  {
    asio::io_context doomed;
    const auto add_members = [&](task_group& group, const auto& member) -> awaitable<void> {
      for (int count = 0; count < 2; ++count) group.spawn(doomed.get_executor(), member);
      group.execute(pausing(ran, 1h));
      co_await pause(1min);
    };
    const auto leaf = pausing(ran, 1h);
    const group_body inner = [&](task_group& group) { return add_members(group, leaf); };
    const auto branch = [&] { return with_group(pool, inner); };
    const auto outer = [&, owned = watch.capture()](task_group& group) { return add_members(group, branch); };
    asio::co_spawn(doomed, with_group(pool, outer), probe());
    doomed.poll();
    ASSERT_TRUE(ran.await_size(7));
  }
  EXPECT_TRUE(watch.released());
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(WithGroup, ARejectionOnAFullPoolLeavesNothingBehind) {
  pool.reconfigure({.queue_capacity = 1});
  const blocker stuck(pool);
  const completion ended = outcome_of([&](task_group& group) -> awaitable<void> {
    group.execute(must_not_run);
    group.execute(must_not_run);
    co_return;
  });
  EXPECT_EQ(ended.code, errc::saturated);
  EXPECT_EQ(pool.stats().queue_size, 0U);
}

TEST_F(WithGroup, NestsInCoroutineTasksOnOneWorkerAndIsCancelledWithThem) {
  const group_body inner = [&](task_group& group) -> awaitable<void> {
    group.execute(pausing(ran, 1h));
    co_return;
  };
  const group_body outer = [&](task_group& group) -> awaitable<void> {
    for (int member = 0; member < 3; ++member) group.execute([&] { return with_group(pool, inner); });
    co_return;
  };
  future<void> whole = pool.submit([&] { return with_group(pool, outer); });
  ASSERT_TRUE(ran.await_size(3));
  whole.cancel();
  EXPECT_EQ(error_of(whole), operation_aborted());
  EXPECT_TRUE(counters_balance(pool));
  EXPECT_EQ(uncaught.size(), 0U);
}

TEST_F(WithGroup, GoesOnAfterAShutdownButDoesNotBeginThen) {
  const group_body body = [&](task_group& group) -> awaitable<void> {
    pool.shutdown();
    ran.add(co_await group.submit(answer));
  };
  EXPECT_EQ(outcome_of(body).message, "");
  EXPECT_EQ(outcome_of(body).code, errc::shut_down);
  EXPECT_EQ(ran.size(), 1U);
}

TEST_F(WithGroup, AStopEndsItsJoin) {
  const completion ended = outcome_of([&](task_group& group) -> awaitable<void> {
    co_await add_sleeper(group);
    pool.stop();
  });
  EXPECT_NE(ended.code, success);
  EXPECT_EQ(ran.size(), 1U);
}

TEST_F(WithGroup, ABadOptionIsNamed) {
  const group_body body = [&](task_group& group) { return add_sleeper(group); };
  EXPECT_THAT(outcome_of(body, {.max_running = 0}).message, testing::HasSubstr("max_running"));
}

}  // namespace
}  // namespace millrace::test
