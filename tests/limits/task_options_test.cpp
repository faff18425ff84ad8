#include "support/queue_test.hpp"

#include <optional>
#include <stop_token>

namespace millrace::test {
namespace {

using TaskOptions = pool_test;

TEST_F(TaskOptions, EarlierOfDeadlineAndTimeoutCounts) {
  test_pool pool(wired());
  const time_point start = clock->now();
  EXPECT_EQ(value_of(pool.submit({.timeout = 9s, .deadline = start + 2s}, this_task::deadline)), start + 2s);
  EXPECT_EQ(value_of(pool.submit({.timeout = 1s, .deadline = start + 2s}, this_task::deadline)), start + 1s);
  EXPECT_EQ(value_of(pool.submit(this_task::deadline)), std::nullopt);
  EXPECT_EQ(error_of(pool.submit({.deadline = start - 1s}, ran.adder(0))), timed_out());

  journal<int> started;
  auto running = pool.submit({.deadline = start + 2s}, until_stopped(started));
  ASSERT_TRUE(started.await_size(1));
  clock->advance(2s);
  EXPECT_EQ(error_of(running), timed_out());
  EXPECT_EQ(ran.size(), 0U);
}

TEST_F(TaskOptions, StopRequestCancelsRunningWaitingAndLaterTasks) {
  test_pool pool(wired());
  std::stop_source source;  // NOLINT(misc-const-correctness): libc++'s request_stop() is not const.
  journal<int> started;
  auto running = pool.submit({.stop = source.get_token()}, until_stopped(started));
  ASSERT_TRUE(started.await_size(1));
  auto waiting = pool.submit({.stop = source.get_token()}, ran.adder(0));
  source.request_stop();
  EXPECT_TRUE(value_of(running));
  EXPECT_EQ(error_of(waiting), operation_aborted());
  EXPECT_EQ(error_of(pool.submit({.stop = source.get_token()}, ran.adder(1))), operation_aborted());
  EXPECT_FALSE(pool.try_execute({.stop = source.get_token()}, ran.adder(2)));
  EXPECT_TRUE(counters_balance(pool));
  EXPECT_EQ(pool.stats().cancelled, 3U);
  EXPECT_EQ(ran.size(), 0U);
}

TEST_F(TaskOptions, BadOnesThrowAndNameTheField) {
  scheduled_test_pool pool(wired());
  const std::string longest(key_length_limit, 'x');
  const std::string too_long = longest + "x";
  const auto complaint = [](auto action) { return message_thrown_by<std::invalid_argument>(action); };
  EXPECT_EQ(value_of(pool.submit({.key = longest, .tenant = longest}, answer)), 42);
  EXPECT_TRUE(mentions(complaint([&] { pool.execute({.key = too_long}, nothing); }), "key"));
  EXPECT_TRUE(mentions(complaint([&] { return pool.try_execute({.tenant = too_long}, nothing); }), "tenant"));
  EXPECT_TRUE(mentions(complaint([&] { const test_group bad(pool, {.tenant = too_long}); }), "tenant"));
  EXPECT_TRUE(mentions(complaint([&] { const test_group bad(pool, {.max_running = 0}); }), "max_running"));
  EXPECT_TRUE(mentions(complaint([] { return queues::fair({.max_running = 0}); }), "max_running"));
  EXPECT_TRUE(mentions(complaint([] { return queues::fair({.weights = {{"a", 0}}}); }), "weights"));
  EXPECT_TRUE(mentions(complaint([&] { return queues::fair({.weights = {{too_long, 1}}}); }), "weights"));
  EXPECT_TRUE(mentions(complaint([&] { return pool.schedule({.key = "a"}, 1s, nothing); }), "key"));
  EXPECT_TRUE(mentions(complaint([&] { return pool.schedule({.tenant = "a"}, 1s, nothing); }), "tenant"));
  EXPECT_EQ(pool.stats().accepted, 1U);
}

TEST_F(TaskOptions, ScheduledTaskCountsItsTimeoutFromWhenItIsDue) {
  scheduled_test_pool pool(wired({.queue = queues::fair()}));
  const time_point start = clock->now();
  std::stop_source source;  // NOLINT(misc-const-correctness): libc++'s request_stop() is not const.
  auto timed = pool.schedule({.name = "report", .timeout = 1s}, 10s, this_task::deadline);
  auto late = pool.schedule({.deadline = start + 5s}, 10s, nothing);
  auto stopped = pool.schedule({.stop = source.get_token()}, 10s, nothing);
  source.request_stop();
  EXPECT_EQ(error_of(stopped), operation_aborted());
  advance(pool, 5s);
  EXPECT_EQ(error_of(late), timed_out());
  EXPECT_EQ(pool.stats().scheduled, 1U);
  advance(pool, 5s);
  EXPECT_EQ(value_of(timed), start + 11s);
  EXPECT_TRUE(counters_balance(pool));
}

}  // namespace
}  // namespace millrace::test
