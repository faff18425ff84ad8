// Tasks whose captures own their handle, or their pool.

#include "support/load.hpp"

#include <stop_token>

namespace millrace::test {
namespace {

/// Leaves the task that `start` makes as the only owner of its handle, and cancels through that handle.
template <class Handle, class Start>
void expect_cancel_frees_the_session(Start start) {
  auto session = std::make_shared<Handle>();
  const std::weak_ptr<Handle> watch = session;
  Handle& handle = *session;
  handle = start([session] {});
  session.reset();
  EXPECT_TRUE(handle.cancel());
  EXPECT_TRUE(watch.expired());
}

TEST(OwnedHandle, APeriodicTaskCanBeCancelledThroughIt) {
  scheduled_test_pool pool(one_worker());
  expect_cancel_frees_the_session<periodic>(
      [&](auto run) { return pool.schedule_at_fixed_rate(1h, 1h, std::move(run)); });
}

TEST(OwnedHandle, AQueuedTaskCanBeCancelledThroughIt) {
  test_pool pool(one_worker());
  const blocker busy(pool);
  expect_cancel_frees_the_session<future<void>>([&](auto run) { return pool.submit(std::move(run)); });
}

TEST(OwnedPool, StopMayDropTheTaskThatOwnsThePool) {
  auto pool = std::make_shared<scheduled_test_pool>(one_worker());
  const std::weak_ptr<scheduled_test_pool> watch = pool;
  scheduled_test_pool& borrowed = *pool;
  auto result = pool->schedule(1h, [pool] {});
  pool.reset();
  borrowed.stop();
  EXPECT_TRUE(watch.expired());
  EXPECT_EQ(error_of(std::move(result)), errc::shut_down);
}

TEST(OwnedPool, WaitingForTerminationInsideAShutdownThrows) {
  test_pool pool(one_worker());
  boost::system::error_code seen;
  const std::stop_callback callback(pool.shutdown_token(), [&] {
    try {
      pool.join();
    } catch (const boost::system::system_error& error) {
      seen = error.code();
    }
  });
  pool.shutdown();
  EXPECT_EQ(seen, errc::would_deadlock);
}

}  // namespace
}  // namespace millrace::test
