#include "support/async_calls.hpp"
#include "support/fallible_threads.hpp"
#include "support/pool_test.hpp"

#include <thread>

namespace millrace::test {
namespace {

/// A pool whose one worker is held and whose one place is taken.
class Backpressure : public pool_test {
 protected:
  Backpressure() { pool.execute(ran.adder(0)); }
  ~Backpressure() override {
    busy.open();
    pool.stop();
    for (std::thread& producer : producers) producer.join();
  }

  /// Calls `execute` on a thread of its own, and returns once that waits.
  void block_a_producer(task work) {
    const std::size_t waiting = pool.stats().waiting_producers;
    producers.emplace_back([this, own = std::move(work)]() mutable {
      returned.add(error_thrown_by([&] { pool.execute(std::move(own)); }));
    });
    ASSERT_TRUE(reaches(pool, &pool_stats::waiting_producers, waiting + 1));
  }

  void drain() {
    busy.open();
    advance(pool, 0s);
    EXPECT_TRUE(counters_balance(pool));
  }

  journal<error_code> returned;
  test_pool pool{wired({.queue_capacity = 1, .on_full = rejection::wait(), .max_waiters = 4})};
  blocker busy{pool};
  std::vector<std::thread> producers;
};

TEST_F(Backpressure, ProducersOfEveryKindEnterInArrivalOrder) {
  block_a_producer(ran.adder(1));
  const auto admitted = execute_when_room(pool, ran.adder(2));
  auto suspended = submit_for_token(pool, ran.adder(3));
  block_a_producer(ran.adder(4));
  EXPECT_EQ(returned.size() + admitted->size(), 0U);
  EXPECT_EQ(pool.stats().queue_size, 1U);
  EXPECT_EQ(pool.stats().accepted, 2U);
  drain();
  EXPECT_EQ(ran.entries(), (numbers{0, 1, 2, 3, 4}));
  EXPECT_EQ(admitted->outcome(), error_code());
  EXPECT_EQ(error_of(suspended), error_code());
  ASSERT_TRUE(returned.await_size(2));
  EXPECT_EQ(returned.entries(), std::vector<error_code>(2));
  EXPECT_EQ(pool.stats().rejected, 0U);
}

TEST_F(Backpressure, ANewcomerDoesNotOvertakeThoseWhoWait) {
  for (int each = 1; each <= 4; ++each) execute_when_room(pool, ran.adder(each));
  busy.open();
  ASSERT_TRUE(eventually([&] { return !pool.try_execute(ran.adder(5)); }));
  drain();
  EXPECT_EQ(ran.entries(), (numbers{0, 1, 2, 3, 4, 5}));
}

TEST_F(Backpressure, PastMaxWaitersIsSaturated) {
  for (int each = 1; each <= 4; ++each) execute_when_room(pool, ran.adder(each));
  EXPECT_EQ(error_thrown_by([&] { pool.execute(nothing); }), errc::saturated);
  EXPECT_EQ(execute_when_room(pool, nothing)->outcome(), errc::saturated);
  EXPECT_EQ(error_of(submit_for_token(pool, nothing)), errc::saturated);
  EXPECT_EQ(pool.stats().rejected, 3U);
  drain();
  EXPECT_EQ(ran.size(), 5U);
}

TEST_F(Backpressure, PastTheTimeoutOfRealTimeIsSaturated) {
  for (const auto timeout : {0ms, 2ms}) {
    pool.reconfigure({.on_full = rejection::wait(timeout)});
    const auto start = std::chrono::steady_clock::now();
    EXPECT_EQ(error_thrown_by([&] { pool.submit(ran.adder(1)); }), errc::saturated);
    EXPECT_GE(std::chrono::steady_clock::now() - start, timeout);
    EXPECT_EQ(error_of(submit_for_token(pool, ran.adder(2))), errc::saturated);
  }
  EXPECT_EQ(drop_reasons(4), std::vector<error_code>(4, errc::saturated));
  drain();
  EXPECT_EQ(pool.stats().rejected, 4U);
  EXPECT_EQ(ran.size(), 1U);
}

TEST_F(Backpressure, ShutdownTellsEveryWaiter) {
  block_a_producer(ran.adder(1));
  const auto admitted = execute_when_room(pool, ran.adder(2));
  auto suspended = submit_for_token(pool, ran.adder(3));
  pool.shutdown();
  ASSERT_TRUE(returned.await_size(1));
  EXPECT_EQ(returned.entries().front(), errc::shut_down);
  EXPECT_EQ(admitted->outcome(), errc::shut_down);
  EXPECT_EQ(error_of(suspended), errc::shut_down);
  EXPECT_EQ(error_thrown_by([&] { pool.execute(nothing); }), errc::shut_down);
  EXPECT_EQ(execute_when_room(pool, nothing)->outcome(), errc::shut_down);
  drain();
  EXPECT_EQ(ran.entries(), numbers{0});
  EXPECT_EQ(pool.stats().rejected, 5U);
}

TEST_F(Backpressure, ShutdownNowDoesNotReturnTheTasksOfWaiters) {
  const auto admitted = execute_when_room(pool, nothing);
  EXPECT_EQ(pool.shutdown_now().size(), 1U);
  EXPECT_EQ(admitted->outcome(), errc::shut_down);
}

TEST_F(Backpressure, ACancelledWaiterLeavesTheLineAtOnce) {
  const auto admitted = execute_when_room(pool, [held = capture] {});
  auto suspended = submit_for_token(pool, [held = capture] {});
  const auto last = execute_when_room(pool, ran.adder(1));
  detail::stop_waiting_for_room(pool.core(), *admitted);
  EXPECT_TRUE(suspended.cancel());
  EXPECT_EQ(admitted->outcome(), operation_aborted());
  EXPECT_EQ(error_of(suspended), operation_aborted());
  EXPECT_EQ(capture.use_count(), 1);
  EXPECT_EQ(pool.stats().waiting_producers, 1U);
  drain();
  detail::stop_waiting_for_room(pool.core(), *last);
  EXPECT_EQ(last->outcome(), error_code()) << "too late to cancel";
  EXPECT_EQ(ran.entries(), (numbers{0, 1}));
  EXPECT_EQ(pool.stats().rejected, 2U);
}

TEST_F(Backpressure, RoomMadeWithoutAWorkerAdmitsAWaiter) {
  auto cancelled = submit_for_token(pool, nothing);
  const auto expiring = execute_when_room(pool, detail::with_options(nothing, {.max_wait = 1s}));
  const auto last = execute_when_room(pool, nothing);
  pool.reconfigure({.queue_capacity = 2});
  ASSERT_TRUE(reaches(pool, &pool_stats::waiting_producers, 2));
  cancelled.cancel();
  EXPECT_EQ(expiring->outcome(), error_code());
  EXPECT_EQ(last->size(), 0U);
  clock->advance(1s);
  EXPECT_EQ(last->outcome(), error_code());
}

TEST_F(Backpressure, RaisingTheCoreSizeAdmitsWaiters) {
  const auto admitted = execute_when_room(pool, ran.adder(1));
  pool.reconfigure({.core_threads = 2, .max_threads = 2});
  EXPECT_EQ(admitted->outcome(), error_code());
  EXPECT_TRUE(ran.await_size(2));
}

TEST_F(Backpressure, TryExecuteAndPostingNeverWait) {
  EXPECT_EQ(pool.try_execute(nothing), errc::saturated);
  for (const auto& policy : {rejection::wait(), rejection::caller_runs()}) {
    pool.reconfigure({.on_full = policy});
    EXPECT_EQ(error_thrown_by([&] { submit_task(pool.core(), ran.adder(1), detail::submit_mode::posting); }),
              errc::saturated);
  }
  EXPECT_EQ(ran.size(), 0U);
}

TEST_F(Backpressure, AnAsyncExecuteWaitsUnderAnyPolicy) {
  for (const auto& policy :
       {rejection::abort(), rejection::caller_runs(), rejection::discard(), rejection::discard_oldest()}) {
    pool.reconfigure({.on_full = policy});
    EXPECT_EQ(execute_when_room(pool, ran.adder(1))->size(), 0U);
  }
  EXPECT_EQ(ran.size(), 0U);
  drain();
  EXPECT_EQ(ran.entries(), (numbers{0, 1, 1, 1, 1}));
}

TEST_F(Backpressure, ATokenGetsARefusalInPlaceOfAnException) {
  for (const auto& policy : {rejection::abort(), rejection::discard()}) {
    pool.reconfigure({.on_full = policy});
    EXPECT_EQ(error_of(submit_for_token(pool, answer)), errc::saturated);
  }
  pool.reconfigure({.on_full = rejection::custom([](task /*work*/, error_code /*why*/) { fail(); })});
  EXPECT_EQ(error_of(submit_for_token(pool, answer)), errc::saturated);
  EXPECT_EQ(uncaught.entries(), strings{"boom"});
}

TEST_F(Backpressure, ATokenUnderCallerRunsWaitsAndNeverRunsInTheCaller) {
  pool.reconfigure({.on_full = rejection::caller_runs()});
  auto on_pool = submit_for_token(pool, [&] { return pool.running_in_this_thread(); });
  EXPECT_FALSE(on_pool.ready());
  drain();
  EXPECT_TRUE(value_of(on_pool));
  EXPECT_EQ(pool.stats().ran_in_caller, 0U);
}

TEST_F(Backpressure, AWorkerOfAnotherPoolBlocksLikeAnyone) {
  test_pool other({.core_threads = 1});
  auto on_pool =
      other.submit([&] { return pool.submit([&] { return pool.running_in_this_thread(); }).get(); });
  EXPECT_TRUE(reaches(pool, &pool_stats::waiting_producers, 1));
  busy.open();
  EXPECT_TRUE(value_of(on_pool));
}

using WaitPolicy = pool_test;

TEST_F(WaitPolicy, AWorkerRunsTheTaskItselfRatherThanBlock) {
  test_pool pool(wired({.queue_capacity = 1, .on_full = rejection::wait()}));
  auto parent = pool.submit([&] {
    pool.execute(ran.adder(3));
    pool.execute(ran.adder(1));
    ran.add(2);
  });
  value_of(parent);
  advance(pool, 0s);
  EXPECT_EQ(ran.entries(), (numbers{1, 2, 3}));
  EXPECT_EQ(pool.stats().ran_in_caller, 1U);
}

TEST_F(WaitPolicy, DoesNotWaitForAWorkerThatCannotStart) {
  fallible_threads threads;
  threads.fail();
  test_pool pool(wired({.on_full = rejection::wait(), .threads = threads.factory()}));
  EXPECT_EQ(error_thrown_by([&] { pool.execute(nothing); }), errc::no_thread);
  EXPECT_EQ(execute_when_room(pool, nothing)->outcome(), errc::no_thread);
  EXPECT_EQ(error_of(submit_for_token(pool, nothing)), errc::no_thread);
}

}  // namespace
}  // namespace millrace::test
