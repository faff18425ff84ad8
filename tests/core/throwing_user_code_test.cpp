#include "support/async_calls.hpp"
#include "support/pool_test.hpp"
#include "support/queue_kinds.hpp"

#include <atomic>

namespace millrace::test {
namespace {

/// How many more times each member of a `faulty_queue` throws.
struct queue_faults {
  std::atomic<int> push{0}, pop{0}, purge{0};
};

class faulty_queue final : public deque_queue {
 public:
  explicit faulty_queue(queue_faults& faults) : faults_(faults) {}
  void push(task work) override {
    throw_if_due(faults_.push);
    deque_queue::push(std::move(work));
  }
  task try_pop() override {
    throw_if_due(faults_.pop);
    return deque_queue::try_pop();
  }
  void purge() override {
    throw_if_due(faults_.purge);
    deque_queue::purge();
  }

 private:
  static void throw_if_due(std::atomic<int>& left) {
    for (int seen = left; seen > 0;) {
      if (left.compare_exchange_weak(seen, seen - 1)) fail();
    }
  }

  queue_faults& faults_;
};

/// A pool on a faulty queue of two places, whose one worker is held.
class ThrowingQueue : public pool_test {
 protected:
  void TearDown() override {
    busy.open();
    pool.shutdown();
    EXPECT_TRUE(pool.await_termination(patience));
    EXPECT_TRUE(counters_balance(pool));
  }

  queue_faults faults;
  test_pool pool{
      wired({.queue_capacity = 2, .queue = [this] { return std::make_unique<faulty_queue>(faults); }})};
  blocker busy{pool};
};

TEST_F(ThrowingQueue, AFailedPushGoesToTheSubmitterAndTakesNoPlace) {
  faults.push = 4;
  EXPECT_EQ(message_thrown_by([&] { pool.execute([held = capture] {}); }), "boom");
  EXPECT_EQ(message_thrown_by([&] { pool.submit({.max_wait = 1h}, answer); }), "boom");
  EXPECT_EQ(message_thrown_by([&] { return pool.try_execute(nothing); }), "boom");
  auto with_token = submit_for_token(pool, answer);
  ASSERT_TRUE(with_token.wait_for(patience));
  EXPECT_ANY_THROW(with_token.get());
  EXPECT_EQ(capture.use_count(), 1);
  EXPECT_EQ(pool.try_execute(nothing), error_code());
  EXPECT_EQ(pool.try_execute(nothing), error_code());
  EXPECT_EQ(pool.try_execute(nothing), errc::saturated);
}

TEST_F(ThrowingQueue, AFailedPushForAWaitingProducerFailsOnlyThatOne) {
  pool.execute(nothing);
  pool.execute(nothing);
  const auto unlucky = execute_when_room(pool, ran.adder(1));
  const auto next = execute_when_room(pool, ran.adder(2));
  faults.push = 1;
  busy.open();
  EXPECT_TRUE(unlucky->outcome().failed());
  EXPECT_EQ(next->outcome(), error_code());
  advance(pool, 0s);
  EXPECT_EQ(ran.entries(), numbers{2});
}

TEST_F(ThrowingQueue, AFailedPopIsReportedAndTriedAgain) {
  auto result = pool.submit(answer);
  faults.pop = 3;
  busy.open();
  EXPECT_EQ(value_of(result), 42);
  EXPECT_EQ(uncaught.entries(), strings(3, "boom"));
}

TEST_F(ThrowingQueue, AFailedEvictionLeavesNoFutureHanging) {
  pool.reconfigure({.on_full = rejection::discard_oldest()});
  std::vector<future<int>> results(3);
  results[0] = pool.submit(answer);
  results[1] = pool.submit(answer);
  faults.pop = 1;
  results[2] = pool.submit(answer);
  busy.open();
  for (const auto& result : results) EXPECT_TRUE(result.wait_for(patience));
  EXPECT_EQ(uncaught.entries(), strings{"boom"});
}

TEST_F(ThrowingQueue, AFailedPurgeIsReported) {
  pool.submit(answer).cancel();
  faults.purge = 1;
  pool.purge();
  EXPECT_EQ(uncaught.entries(), strings{"boom"});
}

TEST_F(ThrowingQueue, AFailedPopDuringStopLeavesNoFutureHanging) {
  auto result = pool.submit(answer);
  faults.pop = 1;
  pool.stop();
  EXPECT_EQ(error_of(result), errc::shut_down);
}

using ThrowingUserCode = pool_test;

TEST_F(ThrowingUserCode, APolicyThrowsToTheSubmitterAndMayKeepTheTask) {
  task kept;
  test_pool pool(
      wired({.queue_capacity = handoff, .on_full = rejection::custom([&](task work, error_code /*why*/) {
                                          kept = std::move(work);
                                          fail();
                                        })}));
  blocker busy(pool);
  EXPECT_EQ(message_thrown_by([&] { pool.submit(ran.adder(1)); }), "boom");
  busy.open();
  kept();
  EXPECT_EQ(ran.size(), 1U);
  EXPECT_EQ(pool.stats().rejected, 1U);
  EXPECT_TRUE(counters_balance(pool));
}

/// Moves `moves_left` times, then throws.
struct brittle {
  explicit brittle(int moves) : moves_left(moves) {}
  // NOLINTNEXTLINE(performance-noexcept-move-constructor)
  brittle(brittle&& other) : moves_left(other.moves_left - 1) {
    if (moves_left < 0) fail();
  }
  void operator()() const {}
  int moves_left;
};

TEST_F(ThrowingUserCode, AResultThatCannotBeMovedFailsItsFuture) {
  test_pool pool(wired());
  for (const int moves : {0, 1}) {
    auto result = pool.submit([moves] { return brittle(moves); });
    EXPECT_EQ(message_thrown_by([&] { value_of(result); }), "boom");
  }
  EXPECT_TRUE(counters_balance(pool));
  EXPECT_EQ(uncaught.size(), 0U);
}

TEST_F(ThrowingUserCode, AFunctionThatCannotBeMovedTakesNoPlace) {
  test_pool pool(wired({.queue_capacity = 1}));
  for (int round = 0; round < 2; ++round) {
    EXPECT_THROW(static_cast<void>(pool.try_execute(brittle(0))), std::runtime_error);
    EXPECT_THROW(pool.submit(brittle(0)), std::runtime_error);
    advance(pool, 0s);
  }
  blocker busy(pool);
  EXPECT_THROW(static_cast<void>(pool.try_execute(brittle(0))), std::runtime_error);
  EXPECT_EQ(pool.try_execute(nothing), error_code());
  busy.open();
  EXPECT_TRUE(counters_balance(pool));
}

}  // namespace
}  // namespace millrace::test
