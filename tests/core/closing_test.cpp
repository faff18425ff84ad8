#include "support/async_calls.hpp"
#include "support/pool_test.hpp"

#include <stop_token>

namespace millrace::test {
namespace {

using Closing = pool_test;

TEST_F(Closing, GracefullyDrainsWithinTheGrace) {
  test_pool pool(wired());
  for (int each = 0; each < 50; ++each) pool.execute(ran.adder(each));
  EXPECT_TRUE(pool.shutdown_gracefully(patience));
  EXPECT_TRUE(pool.is_terminated());
  EXPECT_EQ(ran.size(), 50U);
  EXPECT_TRUE(pool.shutdown_gracefully(0s));
}

TEST_F(Closing, PastTheGraceItStopsWithoutWaitingLonger) {
  scheduled_test_pool pool(wired({.core_threads = 2}));
  blocker deaf(pool);
  auto listening = pool.submit(until_stopped(ran));
  ASSERT_TRUE(ran.await_size(1));
  auto delayed = pool.schedule(1h, answer);
  auto queued = pool.submit(answer);
  EXPECT_FALSE(pool.shutdown_gracefully(1ms));
  EXPECT_EQ(pool.stats().state, run_state::stop);
  EXPECT_EQ(error_of(queued), errc::shut_down);
  EXPECT_EQ(error_of(delayed), errc::shut_down);
  EXPECT_TRUE(value_of(listening));
  deaf.open();
  EXPECT_TRUE(pool.await_termination(patience));
}

TEST_F(Closing, GracefullyThrowsOnAWorker) {
  test_pool pool(wired());
  EXPECT_EQ(error_of(pool.submit([&] { return pool.shutdown_gracefully(1h); })), errc::would_deadlock);
}

TEST_F(Closing, AsynchronouslyTellsEachAskerOnce) {
  test_pool pool(wired());
  blocker busy(pool);
  const auto ask = [&](std::chrono::nanoseconds grace) {
    auto terminated = std::make_shared<recording_callback>();
    detail::shutdown_and_notify(pool.core(), grace, terminated);
    return terminated;
  };
  const auto patient = ask(std::chrono::nanoseconds::max());
  EXPECT_EQ(pool.stats().state, run_state::shutdown);
  const auto hasty = ask(1ms);
  EXPECT_EQ(hasty->outcome(), timed_out());
  EXPECT_EQ(pool.stats().state, run_state::stop);
  EXPECT_EQ(patient->size(), 0U);
  busy.open();
  EXPECT_EQ(patient->outcome(), error_code());
  EXPECT_EQ(ask(0s)->outcome(), error_code());
  EXPECT_EQ(hasty->size(), 1U);
}

TEST_F(Closing, EitherShutdownSignalsTheTokenWithNoLockHeld) {
  for (const auto close : {&test_pool::shutdown, &test_pool::stop}) {
    test_pool pool(wired());
    error_code seen;
    const std::stop_callback callback(pool.shutdown_token(), [&] {
      pool.reconfigure({.queue_capacity = 1});
      seen = pool.try_execute(nothing);
    });
    EXPECT_FALSE(pool.shutdown_token().stop_requested());
    (pool.*close)();
    EXPECT_EQ(seen, errc::shut_down);
  }
}

TEST_F(Closing, TheDestructorEndsALoopThatWatchesTheToken) {
  future<bool> loop;
  {
    test_pool pool(wired());
    loop = pool.submit(
        [token = pool.shutdown_token()] { return eventually([&] { return token.stop_requested(); }); });
  }
  EXPECT_TRUE(value_of(loop));
}

}  // namespace
}  // namespace millrace::test
