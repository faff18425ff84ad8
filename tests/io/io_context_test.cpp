// Work that is started on the pool's io_context itself.

#include "io/sockets.hpp"
#include "support/asio_harness.hpp"
#include "support/uncaught_log.hpp"

#include <atomic>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>
#include <functional>
#include <string>
#include <vector>

namespace millrace::test {
namespace {

template <class Pool>
concept can_be_polled = requires(Pool pool) { pool.poll(); } || requires(Pool pool) { pool.restart(); };
static_assert(can_be_polled<asio::io_context> && !can_be_polled<thread_pool_executor>);

/// Waits until the pool's threads have had nothing to do for long enough to stop watching each other.
void let_settle(thread_pool_executor& pool) {
  ASSERT_TRUE(pool.wait_idle(patience));
  std::this_thread::sleep_for(30ms);
}

TEST(IoContext, RunsHandlersAndTimersWithNoWorkerAnIdleOneOrAStuckOne) {
  thread_pool_executor pool(1);
  asio::io_context& io = pool.get_io_context();
  EXPECT_EQ(&io, &pool.get_io_context());
  const auto expect_served = [&] {
    EXPECT_EQ(value_of(asio::post(io, asio::use_future(answer))), 42);
    asio::steady_timer timer(io, 1ms);
    const probe fired;
    timer.async_wait(fired);
    EXPECT_EQ(fired.result().code, success);
  };
  expect_served();
  pool.prestart_core_threads();
  expect_served();
  const blocker stuck(pool);
  expect_served();
  EXPECT_EQ(pool.stats().handlers_completed, 0U);
}

TEST(IoContext, ItsPendingWorkHoldsOffTermination) {
  for (const std::size_t core : {0U, 1U, 2U}) {
    thread_pool_executor pool({.core_threads = core, .max_threads = 2});
    pool.submit(answer).get();
    auto guard = asio::make_work_guard(pool.get_io_context());
    asio::steady_timer timer(pool.get_io_context(), 1h);
    const probe cancelled;
    timer.async_wait(cancelled);
    pool.shutdown();
    EXPECT_FALSE(pool.await_termination(10ms));
    timer.cancel();
    EXPECT_EQ(cancelled.result().code, operation_aborted());
    EXPECT_FALSE(pool.await_termination(10ms));
    guard.reset();
    EXPECT_TRUE(pool.await_termination(patience));
  }
}

TEST(IoContext, JoinFollowsWorkBackAndForthBetweenItAndThePool) {
  for (int round = 0; round < 50; ++round) {
    thread_pool_executor pool(1 + (round % 2));
    int steps = 0;
    std::function<void()> step = [&] {
      if (++steps == 100) return;
      steps % 2 == 0 ? asio::post(pool, step) : asio::post(pool.get_io_context(), step);
    };
    asio::post(pool, step);
    pool.join();
    ASSERT_EQ(steps, 100);
  }
}

TEST(IoContext, WaitIdleAndTheDestructorWaitForItsReadyHandlers) {
  std::atomic<int> ran = 0;
  for (int round = 1; round <= 50; ++round) {
    thread_pool_executor pool(1 + (round % 2));
    if (round % 3 != 0) pool.prestart_core_threads();
    asio::post(pool.get_io_context(), [&] { ++ran; });
    ASSERT_TRUE(pool.wait_idle(patience));
    ASSERT_EQ(ran, (2 * round) - 1);
    asio::post(pool.get_io_context(), [&] { ++ran; });
  }
  EXPECT_EQ(ran, 100);
}

TEST(IoContext, ItsExceptionsGoToOnUncaught) {
  uncaught_log uncaught;
  thread_pool_executor pool({.core_threads = 2, .on_uncaught = uncaught.handler()});
  asio::post(pool.get_io_context(), throw_error);
  ASSERT_TRUE(uncaught.await_size(1));
  pool.submit([&] { asio::post(pool.get_io_context(), throw_error); }).get();
  pool.join();
  EXPECT_EQ(uncaught.entries(), std::vector<std::string>(2, "the task failed"));
}

TEST(IoContext, AnEndlessChainOfItsHandlersStarvesNothing) {
  std::function<void()> step;
  scheduled_thread_pool_executor pool(1);
  step = [&] { asio::post(pool.get_io_context(), step); };
  step();
  EXPECT_EQ(error_of(pool.submit(answer)), success);
  EXPECT_EQ(error_of(pool.schedule(1ms, answer)), success);
  EXPECT_EQ(value_of(asio::post(pool, asio::use_future(answer))), 42);
}

// Either the poller or the I/O thread finds it, and the pool cannot tell that it has begun.
TEST(IoContext, AHandlerThatBlocksInAQuietPoolHoldsUpNothingElse) {
  for (int round = 0; round < 8; ++round) {
    thread_pool_executor pool({.core_threads = 1, .max_threads = 2, .grow = growth::eager});
    pool.prestart_core_threads();
    socket_pair blocking(pool);
    socket_pair other(pool);
    gate held;
    if (round % 2 == 0) blocking.receive(asio::bind_executor(pool.get_io_context(), calling(held.waiter())));
    asio::io_context& io = pool.get_io_context();
    let_settle(pool);
    round % 2 == 0 ? blocking.send() : asio::post(io, held.waiter());
    ASSERT_TRUE(held.await_arrivals());

    const probe read;
    other.receive(on_worker(pool, read));
    if (round % 4 < 2) other.send();
    EXPECT_TRUE(pool.submit(answer).wait_for(patience));
    if (round % 4 >= 2) other.send();
    EXPECT_EQ(read.result().code, success);
    EXPECT_FALSE(pool.wait_idle(0s));
  }
}

/// Has the only worker of `pool` find `body` while it is idle. If the I/O thread finds it first, it tries
/// again.
void run_on_the_poller(thread_pool_executor& pool, const std::function<void()>& body) {
  pool.prestart_core_threads();
  const auto on_worker = std::make_shared<journal<bool>>();
  do {
    let_settle(pool);
    const std::size_t tries = on_worker->size();
    socket_pair pair(pool);
    pair.receive(asio::bind_executor(pool.get_io_context(), calling([&pool, on_worker, body] {
                                       const bool found = pool.get_executor().running_in_this_thread();
                                       on_worker->add(found);
                                       if (found) body();
                                     })));
    pair.send();
    ASSERT_TRUE(on_worker->await_size(tries + 1));
  } while (!on_worker->entries().back());
}

TEST(IoContext, ATaskThatIsHandedOffToAStuckPollerGetsANewWorker) {
  thread_pool_executor pool({.core_threads = 1, .max_threads = 2, .queue_capacity = handoff});
  gate held;
  run_on_the_poller(pool, held.waiter());
  EXPECT_TRUE(pool.submit(answer).wait_for(patience));
}

TEST(IoContext, AStuckPollerStillGetsItsIoAfterAStop) {
  thread_pool_executor pool({.core_threads = 1, .max_threads = 2});
  socket_pair pair(pool);
  const auto size = pair.receive(asio::use_future).share();
  run_on_the_poller(pool, [size] { EXPECT_EQ(size.wait_for(patience), std::future_status::ready); });
  pool.stop();
  EXPECT_FALSE(pool.await_termination(10ms));
  pair.send();
  EXPECT_TRUE(pool.await_termination(patience));
}

TEST(IoContext, ABusyWorkerRestartsItAfterItHasRunOutOfWork) {
  for (int round = 0; round < 10; ++round) {
    thread_pool_executor pool(1);
    pool.prestart_core_threads();
    asio::steady_timer last_work(pool.get_io_context(), 5ms);
    asio::steady_timer later(pool);
    bool fired = false;
    std::function<void()> spin = [&] {
      if (!fired) asio::post(pool, spin);
    };
    const auto begin = [&] {
      later.async_wait(calling([&] { fired = true; }));
      spin();
    };
    last_work.async_wait(calling([&] { asio::post(pool, begin); }));
    EXPECT_TRUE(pool.shutdown_gracefully(patience));
    pool.join();
  }
}

TEST(IoContext, RunServesATimerThatWasMadeOnTheConvertedPool) {
  thread_pool_executor pool(1);
  asio::io_context& converted = pool;
  asio::steady_timer timer(converted, 1ms);
  timer.async_wait(calling([&] { pool.shutdown(); }));
  pool.run();
  EXPECT_TRUE(pool.is_terminated());
}

TEST(IoContext, NoOperationTouchesItsBufferAfterStopAndJoin) {
  for (int round = 0; round < 12; ++round) {
    thread_pool_executor pool(1 + (round % 2));
    if (round % 3 != 0) pool.prestart_core_threads();
    socket_pair pair(pool);
    if (round % 4 < 2) static_cast<void>(pool.get_io_context());
    pair.receive(calling(must_not_run));
    pool.stop();
    pool.join();
#ifdef BOOST_ASIO_HAS_IOCP
    GTEST_SKIP() << "the kernel has the buffer from the start of the read";
#endif
    pair.send();
    std::this_thread::sleep_for(20ms);  // For a thread that must not exist to do its harm.
    EXPECT_EQ(pair.byte, 0);
    EXPECT_EQ(pair.receiver.available(), 1U);
  }
}

}  // namespace
}  // namespace millrace::test
