// A pool behaves the same however long its idle worker polls. linux_busy_poll_test.cpp checks that it does
// poll.

#include "io/sockets.hpp"
#include "support/asio_harness.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/use_future.hpp>
#include <optional>
#include <tuple>

namespace millrace::test {
namespace {

struct polling_pool_shape {
  std::size_t workers;
  bool has_io;

  friend std::ostream& operator<<(std::ostream& out, polling_pool_shape shape) {
    return out << shape.workers << (shape.has_io ? "WithIo" : "WithoutIo");
  }
};

class EndlessBusyPoll : public testing::TestWithParam<polling_pool_shape> {
 protected:
  void start(pool_options options = {}) {
    options.core_threads = options.max_threads = GetParam().workers;
    options.busy_poll = std::chrono::nanoseconds::max();
    pool.emplace(std::move(options));
    pool->prestart_core_threads();
    if (GetParam().has_io) {
      asio::steady_timer timer(*pool, 1ms);
      value_of(timer.async_wait(asio::use_future));
    }
    ASSERT_TRUE(pool->wait_idle(patience));
  }

  std::optional<scheduled_thread_pool_executor> pool;
};

TEST_P(EndlessBusyPoll, RunsTasksFromOutsideAndFromAWorker) {
  start();
  for (int round = 0; round < 50; ++round) {
    EXPECT_EQ(pool->submit([&] { return pool->submit(answer).get(); }).get(), answer());
    value_of(asio::post(*pool, asio::use_future));
  }
}

TEST_P(EndlessBusyPoll, DelaysNoScheduledTask) {
  start();
  EXPECT_EQ(pool->schedule(5ms, answer).get(), answer());
}

TEST_P(EndlessBusyPoll, DelaysNoRetirement) {
  start({.keep_alive = 20ms, .allow_core_timeout = true});
  EXPECT_EQ(pool->submit(answer).get(), answer());
  EXPECT_TRUE(eventually([&] { return pool->stats().pool_size == 0; }));
}

TEST_P(EndlessBusyPoll, KeepsTheBoundOfAFullPool) {
  start({.queue_capacity = 1});
  blocker stuck(*pool, GetParam().workers);
  auto queued = pool->submit(answer);
  EXPECT_EQ(pool->try_execute(must_not_run), errc::saturated);
  stuck.open();
  EXPECT_EQ(queued.get(), answer());
}

TEST_P(EndlessBusyPoll, CancelsASuspendedCoroutine) {
  start();
  const probe began;
  auto outcome = pool->submit([&]() -> asio::awaitable<void> {
    began(success);
    co_await pause(1h);
  });
  ASSERT_EQ(began.result().code, success);
  outcome.cancel();
  EXPECT_TRUE(error_of(outcome).failed());
}

TEST_P(EndlessBusyPoll, FinishesAReadDuringShutdown) {
  start();
  std::ignore = pool->get_io_context();
  socket_pair pair(*pool);
  const probe done;
  pair.receive(on_worker(*pool, done));
  pool->shutdown();
  pair.send();
  EXPECT_TRUE(pool->await_termination(patience));
  EXPECT_EQ(done.result().code, success);
}

TEST_P(EndlessBusyPoll, DelaysNoShutdown) {
  start();
  pool->shutdown();
  EXPECT_TRUE(pool->await_termination(patience));
}

TEST_P(EndlessBusyPoll, DelaysNoStop) {
  start();
  pool->stop();
  EXPECT_TRUE(pool->await_termination(patience));
}

INSTANTIATE_TEST_SUITE_P(, EndlessBusyPoll,
                         testing::Values(polling_pool_shape{1, false}, polling_pool_shape{1, true},
                                         polling_pool_shape{3, false}, polling_pool_shape{3, true}),
                         testing::PrintToStringParamName());

TEST(BusyPoll, MustNotBeNegative) {
  EXPECT_EQ(
      message_thrown_by<std::invalid_argument>([] { const thread_pool_executor pool({.busy_poll = -1ns}); }),
      "millrace: busy_poll must not be negative");
}

}  // namespace
}  // namespace millrace::test
