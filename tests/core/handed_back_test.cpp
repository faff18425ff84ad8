// A task that a pool has handed back, and that is submitted again.

#include "support/pool_test.hpp"
#include "wait/waiting.hpp"

#include <atomic>
#include <optional>
#include <thread>

namespace millrace::test {
namespace {

class HandedBack : public pool_test {
 protected:
  /// A pool of one worker and one place, whose decoration records `number` when it runs.
  pool_options decorating(int number) {
    return wired({.queue_capacity = 1, .decorate = [this, number](task body) -> task {
                    return [this, number, inner = std::move(body)]() mutable {
                      ran.add(number);
                      inner();
                    };
                  }});
  }
};

TEST_F(HandedBack, IsDecoratedOnceHoweverOftenItIsRefused) {
  test_pool pool(decorating(1));
  blocker busy(pool);
  pool.execute(nothing);
  task work = ran.adder(0);
  // NOLINTBEGIN(bugprone-use-after-move): a refused task is not moved from.
  for (int attempt = 0; attempt < 100; ++attempt)
    ASSERT_EQ(pool.try_execute(std::move(work)), errc::saturated);
  busy.open();
  advance(pool, 0s);
  EXPECT_EQ(pool.try_execute(std::move(work)), error_code());
  // NOLINTEND(bugprone-use-after-move)
  pool.join();
  EXPECT_EQ(ran.entries(), (numbers{1, 1, 1, 0}));
}

TEST_F(HandedBack, IsDecoratedOnceByEachPoolThatItGoesRound) {
  test_pool first(decorating(1));
  test_pool second(decorating(2));
  first.shutdown();
  second.shutdown();
  task work = ran.adder(0);
  // NOLINTBEGIN(bugprone-use-after-move): a refused task is not moved from.
  for (int attempt = 0; attempt < 100; ++attempt) {
    ASSERT_EQ(first.try_execute(std::move(work)), errc::shut_down);
    ASSERT_EQ(second.try_execute(std::move(work)), errc::shut_down);
  }
  work();
  // NOLINTEND(bugprone-use-after-move)
  EXPECT_EQ(ran.entries(), (numbers{2, 1, 0}));
}

// The pool is full, and its worker tries to run the task for which it waits.
TEST_F(HandedBack, IsNotRunByAWaitingWorkerWhileItIsRefused) {
  task work;
  test_pool closed({.on_full = rejection::custom(
                        [&work](task refused, error_code /*why*/) { work = std::move(refused); })});
  closed.shutdown();
  auto result = closed.submit({.name = "handed back"}, answer);

  std::atomic<bool> done{false};
  test_pool pool({.core_threads = 1, .queue_capacity = 1, .timing = true});
  pool.execute([&] {
    ran.add(0);
    while (!done) detail::try_run_named(detail::future_access::record(result));
  });
  EXPECT_TRUE(ran.await_size(1));
  pool.execute(nothing);
  for (int attempt = 0; attempt < 50'000 && !result.ready(); ++attempt) {
    static_cast<void>(pool.try_execute(std::move(work)));  // NOLINT(bugprone-use-after-move)
  }
  done = true;
  pool.join();
  EXPECT_FALSE(result.ready());
  EXPECT_TRUE(counters_balance(pool));
}

}  // namespace
}  // namespace millrace::test
