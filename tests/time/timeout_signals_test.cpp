// How a timeout shows: in the statistics, and in its error.

#include "support/async_calls.hpp"
#include "support/pool_test.hpp"

#include <thread>

namespace millrace::test {
namespace {

using TimeoutSignals = pool_test;

TEST_F(TimeoutSignals, RunningTasksAreCountedBeforeTheirCallersAreTold) {
  test_pool pool(wired({.core_threads = 5}));
  gate held;
  std::vector<future<void>> results(5);
  for (auto& result : results) result = pool.submit({.timeout = 1s}, held.waiter());
  ASSERT_TRUE(held.await_arrivals(5));
  clock->advance(1s);
  for (auto& result : results) EXPECT_EQ(error_of(result), timed_out());
  EXPECT_EQ(pool.stats().timed_out, 5U);
  held.open();
  pool.join();
  EXPECT_EQ(pool.stats().timed_out, 5U);
  EXPECT_EQ(pool.stats().completed, 5U);
}

TEST_F(TimeoutSignals, EachIsCountedOnceWhereverItsTaskIs) {
  test_pool pool(wired({.queue_capacity = 2, .on_full = rejection::wait()}));
  blocker busy(pool);
  auto queued = pool.submit({.timeout = 2s}, answer);
  auto expires = pool.submit({.max_wait = 2s, .timeout = 3s}, answer);
  auto waits_for_room = submit_for_token(pool, answer, {.timeout = 1s});
  clock->advance(1s);
  EXPECT_EQ(error_of(waits_for_room), timed_out());
  clock->advance(1s);
  EXPECT_EQ(error_of(queued), timed_out());
  EXPECT_EQ(error_of(expires), errc::expired);
  EXPECT_EQ(pool.stats().timed_out, 2U);
  busy.open();

  // In these the worker races with the deadline thread to notice.
  for (int round = 0; round < 100; ++round) {
    EXPECT_EQ(error_of(pool.submit({.timeout = 1s}, [this] { clock->advance(1s); })), timed_out());
    EXPECT_EQ(error_of(pool.submit({.timeout = 0s}, answer)), timed_out());
  }
  EXPECT_EQ(value_of(pool.submit({.timeout = 1s}, answer)), 42);
  pool.join();
  EXPECT_EQ(pool.stats().timed_out, 202U);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(TimeoutSignals, TheErrorNamesThePoolTheTaskAndTheLimit) {
  const task_options options{.name = "resize", .timeout = 250ms};
  test_pool pool(wired({.name = "images", .queue_capacity = 1, .on_full = rejection::wait()}));
  const gate held;
  auto running = pool.submit(options, held.waiter());
  ASSERT_TRUE(held.await_arrivals());
  auto waiting = pool.submit(options, nothing);
  std::string blocked;
  std::jthread producer([&] {
    blocked = message_thrown_by([&] { pool.execute({.name = "resize", .timeout = 200ms}, nothing); });
  });
  EXPECT_TRUE(reaches(pool, &pool_stats::waiting_producers, 1));
  clock->advance(200ms);
  producer.join();
  clock->advance(50ms);

  for (const auto& [text, limit] :
       {std::pair(blocked, "200.0 ms"), std::pair(message_thrown_by([&] { value_of(running); }), "250.0 ms"),
        std::pair(message_thrown_by([&] { value_of(waiting); }), "250.0 ms")}) {
    for (const char* part : {"images", "resize", "timeout_signals_test.cpp", limit})
      EXPECT_TRUE(mentions(text, part));
    EXPECT_FALSE(mentions(text, "Connection"));
  }
}

}  // namespace
}  // namespace millrace::test
