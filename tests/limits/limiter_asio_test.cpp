// The limiter's asynchronous operation, with pools, contexts and coroutines.

#include "support/asio_harness.hpp"
#include "support/mentions.hpp"

#include <millrace/limiter.hpp>

#include <atomic>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/version.hpp>
#include <limits>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#if BOOST_VERSION >= 108600
#include <boost/asio/cancel_after.hpp>
#endif

namespace millrace::test {
namespace {

/// A handler that tells `ended` the error and the amount, and lets the permit go.
auto report_to(const probe& ended) {
  return [ended](error_code error, limiter::permit granted) {
    EXPECT_EQ(static_cast<bool>(granted), !error);
    const auto amount = static_cast<int>(granted.amount());
    granted.reset();
    error ? ended(error) : ended(nullptr, amount);
  };
}

[[nodiscard]] bool await_waiters(const limiter& slots, std::size_t count) {
  return eventually([&] { return slots.stats().waiters == count; });
}

asio::awaitable<void> hold_for_an_hour(limiter& slots, std::shared_ptr<int> /*in_frame*/ = {}) {
  const limiter::permit held = co_await slots.async_acquire(1);
  co_await pause(1h);
}

/// A limiter of which everything is taken.
class AsyncAcquire : public testing::Test {
 protected:
  limiter slots{{.capacity = 2}};
  limiter::permit all = slots.try_acquire(2);
  probe ended;
};

TEST_F(AsyncAcquire, NeverCompletesInlineAndKeepsItsExecutorBusy) {
  asio::io_context io;
  const probe refused;
  const probe at_once;
  slots.async_acquire(3, asio::bind_executor(io, report_to(refused)));
  slots.async_acquire(0, asio::bind_executor(io, report_to(at_once)));
  slots.async_acquire(2, asio::bind_executor(io, report_to(ended)));
  EXPECT_FALSE(refused.called() || at_once.called());
  io.poll();
  EXPECT_EQ(refused.result().code, errc::saturated);
  EXPECT_EQ(at_once.result().code, success);
  EXPECT_FALSE(io.stopped());
  all.reset();
  EXPECT_FALSE(ended.called());
  run(io);
  EXPECT_EQ(ended.result().value, 2);
  EXPECT_EQ(ended.result().thread, std::this_thread::get_id());
}

TEST_F(AsyncAcquire, AHandlerWithNoExecutorRunsOnAnotherThread) {
  slots.async_acquire(1, report_to(ended));
  all.reset();
  EXPECT_NE(ended.result().thread, std::this_thread::get_id());
}

TEST_F(AsyncAcquire, AwaitsWithNoTokenOrAsATuple) {
  asio::io_context io;
  run(io, [&]() -> asio::awaitable<void> {
    const auto late = co_await slots.async_acquire(1, 1ms, asio::as_tuple(asio::use_awaitable));
    EXPECT_EQ(std::get<0>(late), errc::expired);
    asio::post(io, [&] { all.reset(); });
    const limiter::permit first = co_await slots.async_acquire(1, 1h);
    const limiter::permit second = co_await slots.async_acquire(1);
    EXPECT_EQ(slots.stats().in_use, 2U);
    try {
      co_await slots.async_acquire(3);
      ADD_FAILURE() << "no exception";
    } catch (const boost::system::system_error& error) {
      EXPECT_EQ(error.code(), errc::saturated);
    }
  });
  EXPECT_EQ(slots.stats().in_use, 0U);
}

TEST_F(AsyncAcquire, AMaxWaitOfZeroOrLessDoesNotWaitAndNaNIsRefused) {
  const auto outcome = [&](any_duration max_wait) {
    return error_thrown_by([&] { return slots.async_acquire(1, max_wait, asio::use_future).get(); });
  };
  const std::chrono::duration<double> nan(std::numeric_limits<double>::quiet_NaN());
  EXPECT_EQ(outcome(0s), errc::expired);
  EXPECT_EQ(outcome(-1h), errc::expired);
  EXPECT_TRUE(mentions(message_thrown_by<std::invalid_argument>([&] { return outcome(nan); }), "max_wait"));
  auto patient = slots.async_acquire(2, std::chrono::hours(2'500'000), asio::use_future);
  all.reset();
  EXPECT_TRUE(patient.get());
  EXPECT_EQ(outcome(0s), success);
}

TEST_F(AsyncAcquire, ExpiresWhileEveryWorkerIsStuck) {
  full_pool full;
  slots.async_acquire(1, 1ms, asio::bind_executor(full.pool.bounded_executor(), report_to(ended)));
  EXPECT_TRUE(eventually([&] { return slots.stats().expired == 1; }));
  full.drain();
  EXPECT_EQ(ended.result().code, errc::expired);
}

TEST_F(AsyncAcquire, CompletesThroughTheBoundedExecutorOfAFullPool) {
  full_pool full;
  slots.async_acquire(1, 1h, asio::bind_executor(full.pool.bounded_executor(), report_to(ended)));
  all.reset();
  full.drain();
  EXPECT_EQ(ended.result().value, 1);
  EXPECT_EQ(full.pool.stats().rejected, 0U);
}

TEST_F(AsyncAcquire, IsCancelledThroughItsSlotAndIgnoresALateSignal) {
  asio::cancellation_signal signal;
  slots.async_acquire(1, asio::bind_cancellation_slot(signal.slot(), report_to(ended)));
  signal.emit(asio::cancellation_type::total);
  EXPECT_EQ(ended.result().code, operation_aborted());
  signal.emit(asio::cancellation_type::terminal);
  EXPECT_EQ(slots.stats().cancelled, 1U);
}

#if BOOST_VERSION >= 108600
TEST_F(AsyncAcquire, TakesCancelAfter) {
  slots.async_acquire(1, asio::cancel_after(1ms, report_to(ended)));
  EXPECT_EQ(ended.result().code, operation_aborted());
  asio::io_context io;
  run(io, [&]() -> asio::awaitable<void> {
    asio::post(io, [&] { all.reset(); });
    const limiter::permit granted = co_await slots.async_acquire(1, asio::cancel_after(1h));
    EXPECT_TRUE(granted);
  });
}
#endif

TEST_F(AsyncAcquire, CancellingACoroutineTaskEndsItsWait) {
  thread_pool_executor pool(1);
  auto result = pool.submit([&] { return hold_for_an_hour(slots); });
  ASSERT_TRUE(await_waiters(slots, 1));
  result.cancel();
  EXPECT_EQ(error_of(result), operation_aborted());
  EXPECT_EQ(slots.stats().waiters, 0U);
}

TEST_F(AsyncAcquire, ShutdownWaitsForAWaiter) {
  thread_pool_executor pool(1);
  slots.async_acquire(1, asio::bind_executor(pool.get_executor(), report_to(ended)));
  pool.shutdown();
  EXPECT_FALSE(pool.await_termination(1ms));
  all.reset();
  pool.join();
  EXPECT_EQ(ended.result().value, 1);
}

TEST_F(AsyncAcquire, StopUnwindsHoldersAndWaiters) {
  all.reset();
  thread_pool_executor pool(2);
  for (int count = 0; count < 10; ++count) pool.execute([&] { return hold_for_an_hour(slots); });
  ASSERT_TRUE(await_waiters(slots, 8));
  pool.stop();
  pool.join();
  EXPECT_EQ(slots.stats().waiters, 0U);
  EXPECT_EQ(slots.stats().in_use, 0U);
}

TEST_F(AsyncAcquire, APermitSentToAStoppedPoolComesBack) {
  {
    thread_pool_executor pool(1);
    slots.async_acquire(1, asio::bind_executor(pool.get_executor(), report_to(ended)));
    pool.stop();
    all.reset();
  }
  EXPECT_FALSE(ended.called());
  EXPECT_EQ(slots.stats().acquired, 2U);
  EXPECT_EQ(slots.stats().in_use, 0U);
}

TEST_F(AsyncAcquire, AContextTakesItsWaitersWithIt) {
  capture_watch on_context;
  capture_watch on_pool;
  {
    asio::io_context io;
    thread_pool_executor pool(1);
    asio::co_spawn(asio::make_strand(io), hold_for_an_hour(slots, on_context.capture()), asio::detached);
    asio::co_spawn(pool, hold_for_an_hour(slots, on_pool.capture()), asio::detached);
    io.poll();
    ASSERT_TRUE(await_waiters(slots, 2));
    slots.async_acquire(1, report_to(ended));
  }
  EXPECT_TRUE(on_context.released() && on_pool.released());
  EXPECT_EQ(slots.stats().cancelled, 2U);
  all.reset();
  EXPECT_EQ(ended.result().value, 1);
}

TEST_F(AsyncAcquire, PermitsInTheFramesOfADestroyedContextPassOn) {
  all.reset();
  {
    asio::io_context io;
    for (int count = 0; count < 100; ++count)
      asio::co_spawn(asio::make_strand(io), hold_for_an_hour(slots), asio::detached);
    io.poll();
    slots.async_acquire(2, report_to(ended));
    EXPECT_EQ(slots.stats().waiters, 99U);
  }
  EXPECT_EQ(ended.result().value, 2);
}

TEST_F(AsyncAcquire, AnOperationMayStartAfterItsLimiterIsGone) {
  std::optional<limiter> brief(limiter_options{.capacity = 1});
  auto operation = brief->async_acquire(1);
  brief.reset();
  std::move(operation)(report_to(ended));
  EXPECT_EQ(ended.result().code, operation_aborted());
}

TEST_F(AsyncAcquire, CoroutineTasksStayWithinTheCapacity) {
  all.reset();
  std::atomic<std::size_t> held = 0;
  thread_pool_executor pool(4);
  for (std::size_t count = 0; count < 200; ++count) {
    pool.execute([&, amount = 1 + count % 2]() -> asio::awaitable<void> {
      const limiter::permit granted = co_await slots.async_acquire(amount, 1h);
      EXPECT_LE(held += amount, 2U);
      co_await asio::post(asio::use_awaitable);
      held -= amount;
    });
  }
  pool.join();
  EXPECT_EQ(slots.stats().acquired, 201U);
  EXPECT_EQ(slots.stats().in_use, 0U);
}

}  // namespace
}  // namespace millrace::test
