#include "support/asio_harness.hpp"
#include "support/uncaught_log.hpp"

#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/use_future.hpp>
#include <future>
#include <vector>

namespace millrace::test {
namespace {

using functions = std::vector<std::function<int()>>;
using futures = std::vector<future<int>>;

int never_called() {
  must_not_run();
  return 0;
}

/// Returns 7 once `held` opens, whatever it is asked.
std::function<int()> held_by(const gate& held) {
  return [wait = held.waiter()] {
    wait();
    return 7;
  };
}

/// Tells `ended` how many futures there were.
auto counting(const probe& ended) {
  return
      [ended](const std::exception_ptr& error, futures all) { ended(error, static_cast<int>(all.size())); };
}

TEST(AsyncInvokeAll, GivesAReadyFutureForEachFunctionInOrder) {
  thread_pool_executor pool(2);
  futures all =
      pool.async_invoke_all(functions{answer, throw_error, [] { return 3; }}, asio::use_future).get();
  ASSERT_EQ(all.size(), 3U);
  for (const auto& result : all) EXPECT_TRUE(result.ready());
  EXPECT_EQ(all[0].get(), 42);
  EXPECT_THROW(all[1].get(), std::domain_error);
  EXPECT_EQ(all[2].get(), 3);
}

TEST(AsyncInvokeAll, AnEmptyRangeCompletesButNotInsideTheCall) {
  thread_pool_executor pool(1);
  const probe ended;
  pool.async_invoke_all(functions{}, counting(ended));
  EXPECT_EQ(ended.result().message, "");
  EXPECT_NE(ended.result().thread, std::this_thread::get_id());
  EXPECT_THROW(pool.async_invoke_any(functions{}, probe()), std::invalid_argument);
}

TEST(AsyncInvokeAll, CancellingItCancelsTheTasksAndWaitsForThoseThatRun) {
  thread_pool_executor pool(1);
  gate held;
  asio::cancellation_signal signal;
  const probe ended;
  pool.async_invoke_all(functions{held_by(held), never_called},
                        asio::bind_cancellation_slot(signal.slot(), counting(ended)));
  ASSERT_TRUE(held.await_arrivals());
  signal.emit(asio::cancellation_type::terminal);
  EXPECT_EQ(pool.stats().cancelled, 1U);
  EXPECT_FALSE(ended.called());
  held.open();
  EXPECT_EQ(ended.result().code, operation_aborted());
}

TEST(AsyncInvokeAll, ItsTimeoutCancelsTheLateOnes) {
  thread_pool_executor pool(1);
  const blocker stuck(pool);
  futures all = pool.async_invoke_all(functions{never_called}, 1ms, asio::use_future).get();
  EXPECT_EQ(error_of(all.at(0)), operation_aborted());
}

TEST(AsyncInvokeAll, ARefusalCancelsTheRestAndIsItsError) {
  thread_pool_executor pool({.core_threads = 1, .queue_capacity = 1});
  const blocker stuck(pool);
  const probe full;
  pool.async_invoke_all(functions(3, never_called), counting(full));
  EXPECT_EQ(full.result().code, errc::saturated);
  EXPECT_EQ(pool.stats().queue_size, 0U);
  EXPECT_EQ(pool.stats().rejected, 1U);

  pool.shutdown();
  const probe closed;
  pool.async_invoke_all(functions(3, never_called), counting(closed));
  EXPECT_EQ(closed.result().code, errc::shut_down);
}

TEST(AsyncInvokeAll, WaitsForRoomWhereAPolicyWouldHoldUpTheCaller) {
  for (const rejection_policy& policy : {rejection::caller_runs(), rejection::wait()}) {
    full_pool full({.on_full = policy});
    auto all = full.pool.async_invoke_all(functions(3, answer), asio::use_future);
    EXPECT_EQ(full.pool.stats().waiting_producers, 3U);
    full.stuck.open();
    for (auto& result : all.get()) EXPECT_EQ(result.get(), 42);
  }
}

TEST(AsyncInvokeAll, LeavesADiscardedOrAbandonedTasksErrorInItsFuture) {
  thread_pool_executor pool({.core_threads = 1, .queue_capacity = 1, .on_full = rejection::discard()});
  const blocker stuck(pool);
  auto pending = pool.async_invoke_all(functions(2, never_called), asio::use_future);
  pool.stop();
  futures all = pending.get();
  EXPECT_EQ(error_of(all.at(0)), errc::shut_down);
  EXPECT_EQ(error_of(all.at(1)), errc::saturated);
}

TEST(AsyncInvokeAll, ACoroutineTaskCanAwaitItOnAPoolOfOne) {
  thread_pool_executor pool(1);
  const functions parts(8, answer);
  auto total = pool.submit([&]() -> asio::awaitable<int> {
    futures all = co_await pool.async_invoke_all(parts, asio::use_awaitable);
    int sum = 0;
    for (auto& part : all) sum += part.get();
    co_return sum;
  });
  EXPECT_EQ(total.get(), 8 * 42);
}

TEST(AsyncInvokeAny, TheFirstSuccessStopsTheOthersAndWaitsForThem) {
  journal<int> stopped;
  thread_pool_executor pool(2);
  gate held;
  gate started;
  started.open();
  const auto loser = [&] {
    started.waiter()();
    stopped.add(run_until_stopped());
    return held_by(held)();
  };
  const auto winner = [&] { return started.await_arrivals() ? 42 : 0; };
  const probe ended;
  pool.async_invoke_any(functions{loser, throw_error, winner}, ended);
  ASSERT_TRUE(held.await_arrivals());
  EXPECT_FALSE(ended.called());
  held.open();
  EXPECT_EQ(ended.result().value, 42);
}

TEST(AsyncInvokeAny, FailsWithTheLastFunctionsError) {
  thread_pool_executor pool(2);
  const probe ended;
  pool.async_invoke_any(functions{throw_error, []() -> int { throw std::runtime_error("last"); }}, ended);
  EXPECT_EQ(ended.result().message, "last");
}

TEST(AsyncInvokeAny, AValueReturnedAfterATimeoutOrACancellationIsNoSuccess) {
  thread_pool_executor pool(1);
  const probe late;
  pool.async_invoke_any(functions{run_until_stopped}, 1ms, late);
  EXPECT_EQ(late.result().code, timed_out());

  asio::cancellation_signal signal;
  const probe cancelled;
  pool.async_invoke_any(functions{run_until_stopped}, asio::bind_cancellation_slot(signal.slot(), cancelled));
  ASSERT_TRUE(pool.wait_quiescent(patience));
  signal.emit(asio::cancellation_type::total);
  EXPECT_EQ(cancelled.result().code, operation_aborted());
}

TEST(AsyncInvokeAny, NoTaskOutlivesItWhenASuccessRacesWithSubmission) {
  thread_pool_executor pool(3);
  for (int round = 0; round < 300; ++round) {
    capture_watch watch;
    functions racers(16, [owned = watch.capture()] { return *owned; });
    auto first = pool.async_invoke_any(racers, asio::use_future);
    racers.clear();
    ASSERT_EQ(first.get(), 42);
    ASSERT_TRUE(watch.released());
  }
}

/// A pool that has no room, and whose policy runs the first task and refuses the second.
pool_options runs_only_the_first(uncaught_log& uncaught) {
  const auto run_once = [has_run = std::make_shared<bool>()](task work, boost::system::error_code why) {
    if (std::exchange(*has_run, true)) throw rejected_execution(why);
    work();
  };
  return {.core_threads = 1, .on_full = rejection::custom(run_once), .on_uncaught = uncaught.handler()};
}

TEST(RefusedBatch, WhatItsOtherTasksThrewGoesToOnUncaught) {
  const std::vector<std::function<void()>> two(2, [] { throw std::runtime_error("boom"); });
  uncaught_log uncaught;
  thread_pool_executor blocking(runs_only_the_first(uncaught));
  thread_pool_executor asynchronous(runs_only_the_first(uncaught));
  blocking.shutdown();
  asynchronous.shutdown();
  EXPECT_THROW(static_cast<void>(blocking.invoke_all(two)), rejected_execution);
  EXPECT_EQ(uncaught.entries(), std::vector<std::string>{"boom"});
  EXPECT_THROW(asynchronous.async_invoke_all(two, asio::use_future).get(), rejected_execution);
  EXPECT_EQ(uncaught.entries(), (std::vector<std::string>{"boom", "boom"}));
}

}  // namespace
}  // namespace millrace::test
