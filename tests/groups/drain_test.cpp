// task_group::async_drain().

#include "groups/io_threads.hpp"
#include "support/asio_harness.hpp"
#include "support/sleeping_coroutines.hpp"
#include "support/uncaught_log.hpp"

#include <gmock/gmock.h>
#include <atomic>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <functional>
#include <limits>
#include <memory>

#include <vector>

namespace millrace::test {
namespace {

class Drain : public testing::Test {
 protected:
  journal<int> ran;
  uncaught_log uncaught;
  std::shared_ptr<manual_clock> clock = std::make_shared<manual_clock>();
  io_threads io;
  thread_pool_executor pool{{.core_threads = 2, .on_uncaught = uncaught.handler(), .clock = clock}};
  task_group group{pool, {.name = "connections"}};
  probe drained;
};

TEST_F(Drain, AnEmptyGroupIsDrainedAtOnceEvenWithNoGrace) {
  group.async_drain(0s, drained);
  EXPECT_EQ(drained.result().code, success);
  group.join();
}

TEST_F(Drain, EveryWayInIsRefusedFromOutside) {
  group.async_drain(1min, drained);
  capture_watch watch;
  EXPECT_EQ(error_thrown_by([&] { group.execute(watch.doomed()); }), errc::shut_down);
  EXPECT_TRUE(watch.released());
  EXPECT_THAT(message_thrown_by<rejected_execution>([&] { return group.submit(must_not_run); }),
              testing::AllOf(testing::HasSubstr("connections"), testing::HasSubstr("is draining")));
  EXPECT_EQ(error_thrown_by([&] { group.spawn(io.executor(), pausing(ran, 1h)); }), errc::shut_down);

  auto kept = watch.doomed();
  EXPECT_EQ(group.try_execute(std::move(kept)), errc::shut_down);
  EXPECT_FALSE(watch.released());
  const probe submitted, admitted;
  group.submit(must_not_run, submitted);
  group.async_execute(must_not_run, admitted);
  EXPECT_EQ(submitted.result().code, errc::shut_down);
  EXPECT_EQ(admitted.result().code, errc::shut_down);
  EXPECT_EQ(pool.submit([&] { return group.try_execute(must_not_run); }).get(), errc::shut_down);
  group.join();
}

TEST_F(Drain, MembersFinishAndMayAddMore) {
  std::atomic<bool> may_go_on{false};
  const std::function<bool()> is_told = [&] { return may_go_on.load(); };
  group.spawn(io.executor(), [&]() -> asio::awaitable<void> {
    co_await until(is_told);
    ran.add(co_await group.submit(answer));
    group.execute([&] { group.execute(ran.adder(1)); });
  });
  group.async_drain(1min, drained);
  clock->advance(59s);
  ASSERT_TRUE(pool.wait_quiescent(patience));
  EXPECT_FALSE(drained.called());
  may_go_on = true;
  EXPECT_EQ(drained.result().code, success);
  EXPECT_EQ(ran.entries(), (std::vector{42, 1}));
  clock->advance(1min);
  ASSERT_TRUE(pool.wait_quiescent(patience));
  group.join();
}

TEST_F(Drain, AfterTheGraceItCancelsAndStillWaits) {
  gate stubborn;
  group.execute(stubborn.waiter());
  group.spawn(io.executor(), pausing(ran, 1h));
  ASSERT_TRUE(stubborn.await_arrivals());
  group.async_drain(1min, drained);
  clock->advance(1min);
  ASSERT_TRUE(reaches(pool, &pool_stats::completed, 1));
  EXPECT_FALSE(drained.called());
  stubborn.open();
  EXPECT_EQ(drained.result().code, timed_out());
  EXPECT_EQ(error_thrown_by([&] { group.join(); }), timed_out());
  EXPECT_EQ(uncaught.size(), 0U);
}

TEST_F(Drain, CancellingItEndsTheGraceButALateSignalDoesNothing) {
  asio::cancellation_signal signal;
  group.spawn(io.executor(), pausing(ran, 1h));
  group.async_drain(std::chrono::hours::max(), asio::bind_cancellation_slot(signal.slot(), drained));
  signal.emit(asio::cancellation_type::terminal);
  EXPECT_EQ(drained.result().code, operation_aborted());

  task_group other(pool);
  const probe at_once;
  other.async_drain(1min, asio::bind_cancellation_slot(signal.slot(), at_once));
  EXPECT_EQ(at_once.result().code, success);
  signal.emit(asio::cancellation_type::terminal);
  other.join();
}

TEST_F(Drain, ASecondDrainMayShortenTheGrace) {
  group.spawn(io.executor(), pausing(ran, 1h));
  group.async_drain(1h, drained);
  const probe second;
  group.async_drain(-1s, second);
  EXPECT_EQ(second.result().code, timed_out());
  EXPECT_EQ(drained.result().code, timed_out());
}

TEST_F(Drain, AMembersExceptionIsLeftForTheJoinOrOnUncaught) {
  {
    task_group failing(pool);
    failing.execute(throw_error);
    failing.async_drain(1min, drained);
    EXPECT_EQ(drained.result().code, success);
  }
  EXPECT_EQ(uncaught.entries(), std::vector<std::string>{"the task failed"});
}

TEST_F(Drain, AMemberMayStartItButNotAwaitIt) {
  journal<error_code> awaited;
  group.spawn(io.executor(), [&]() -> asio::awaitable<void> {
    const auto outcome = co_await group.async_drain(1min, asio::as_tuple(asio::use_awaitable));
    awaited.add(std::get<0>(outcome));
    group.async_drain(1min, drained);
  });
  EXPECT_EQ(drained.result().code, success);
  EXPECT_EQ(awaited.entries(), std::vector<error_code>{errc::would_deadlock});
}

TEST_F(Drain, ACoroutineTaskMayAwaitItDuringAShutdown) {
  group.spawn(pool.get_executor(), pausing(ran, 1ms));
  future<void> done = pool.submit([&]() -> asio::awaitable<void> {
    pool.shutdown();
    co_await group.async_drain(1min);
  });
  EXPECT_EQ(error_of(done), success);
  pool.join();
}

TEST_F(Drain, AStopEndsIt) {
  group.spawn(io.executor(), pausing(ran, 1h));
  group.async_drain(1h, drained);
  pool.stop();
  EXPECT_EQ(drained.result().code, success);
  EXPECT_NE(error_thrown_by([&] { group.join(); }), success);
}

TEST_F(Drain, AGraceThatIsNoNumberIsRefused) {
  const std::chrono::duration<double> no_number(std::numeric_limits<double>::quiet_NaN());
  EXPECT_THAT(message_thrown_by<std::invalid_argument>([&] { group.async_drain(no_number, drained); }),
              testing::HasSubstr("grace"));
  EXPECT_EQ(group.submit(answer).get(), 42);
}

TEST(DrainOfAFullPool, CancelsQueuedMembersAndWaitingProducersWithoutAWorker) {
  thread_pool_executor pool({.core_threads = 1, .queue_capacity = 1});
  const blocker stuck(pool);
  task_group group(pool);
  const probe admitted, drained;
  group.execute(must_not_run);
  group.async_execute(must_not_run, admitted);
  group.async_drain(1ms, drained);
  EXPECT_EQ(drained.result().code, timed_out());
  EXPECT_EQ(admitted.result().code, operation_aborted());
}

}  // namespace
}  // namespace millrace::test
