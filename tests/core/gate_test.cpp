// A new kind of limit, added to a pool as one gate. This file is all that it takes.

#include "core/gates/gate.hpp"
#include "core/pool/pool_core.hpp"
#include "support/pool_test.hpp"
#include "support/test_group.hpp"

#include <atomic>

namespace millrace::test {
namespace {

/// Tasks of negative priority run one at a time, and only so many of them may wait.
class background_gate final : public detail::single_limit_gate {
 public:
  background_gate() : single_limit_gate({.order = 4, .most_running = 1, .most_waiting = 3}) {}

 private:
  std::unique_ptr<detail::permit> permit_for(const detail::task_traits& task) override {
    if (task.options.priority >= 0 || task.is_delayed) return nullptr;
    return std::make_unique<detail::permit>(*this);
  }

  [[nodiscard]] std::string describe(const task_options& /*options*/) const override {
    return "the background slot";
  }
};

class NewGate : public pool_test {
 protected:
  test_pool& make_pool(pool_options options = {}) {
    options.core_threads = options.core_threads.value_or(3);
    pool_.emplace(wired(std::move(options))).core().add_gate(background_);
    pool_->prestart_core_threads();
    return *pool_;
  }

  /// Has a background task run until `door` opens.
  static void occupy(test_pool& pool, gate& door) {
    pool.execute({.priority = -1}, door.waiter());
    ASSERT_TRUE(door.await_arrivals());
  }

 private:
  background_gate background_;
  std::optional<test_pool> pool_;
};

TEST_F(NewGate, HoldsItsTasksBackInOrderAndLetsOthersPass) {
  test_pool& pool = make_pool();
  gate door;
  occupy(pool, door);
  for (int number = 0; number < 3; ++number) pool.execute({.priority = -1}, ran.adder(number));

  EXPECT_EQ(value_of(pool.submit(answer)), 42);
  EXPECT_EQ(pool.stats().held_back, 3U);
  EXPECT_EQ(pool.try_execute({.priority = -1}, nothing), errc::saturated);

  door.open();
  pool.join();
  EXPECT_EQ(ran.entries(), count_to(3));
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(NewGate, ItsHeldTasksCountTowardTheCapacityUntilTheyAreCancelled) {
  test_pool& pool = make_pool({.core_threads = 1, .queue_capacity = 2});
  gate door;
  occupy(pool, door);
  auto first = pool.submit({.priority = -1}, answer);
  pool.execute({.priority = -1}, nothing);
  EXPECT_EQ(pool.try_execute(nothing), errc::saturated);

  EXPECT_TRUE(first.cancel());
  EXPECT_FALSE(pool.try_execute(nothing));
}

TEST_F(NewGate, DiscardOldestEvictsOneOfItsOwnTasks) {
  test_pool& pool = make_pool({.on_full = rejection::discard_oldest()});
  gate door;
  occupy(pool, door);
  for (int number = 0; number < 4; ++number) pool.execute({.priority = -1}, ran.adder(number));

  door.open();
  pool.join();
  EXPECT_EQ(ran.entries(), (numbers{1, 2, 3}));
}

TEST_F(NewGate, BoundsProducersThatWaitAndTasksThatHaveKeysAndGroups) {
  test_pool& pool = make_pool({.queue = queues::fair(), .on_full = rejection::wait()});
  std::atomic<int> inside = 0, overlaps = 0;
  test_group group(pool, {.max_running = 2});
  for (int number = 0; number < 500; ++number) {
    group.execute({.priority = -1, .key = std::to_string(number % 7)}, [&] {
      overlaps += inside++;
      --inside;
    });
  }
  group.join();
  EXPECT_EQ(overlaps, 0);
  EXPECT_TRUE(eventually([&] { return pool.stats().completed == 500; }));
}

TEST_F(NewGate, IsNamedInADeadlock) {
  test_pool& pool = make_pool();
  auto outer = pool.submit({.priority = -1}, [&] { return pool.submit({.priority = -1}, answer).get(); });
  try {
    value_of(outer);
    ADD_FAILURE() << "the inner task ran";
  } catch (const boost::system::system_error& error) {
    EXPECT_EQ(error.code(), errc::would_deadlock);
    EXPECT_TRUE(mentions(error.what(), "the background slot"));
  }
}

TEST_F(NewGate, ShutdownNowReturnsItsHeldTasks) {
  test_pool& pool = make_pool();
  gate door;
  occupy(pool, door);
  pool.execute({.name = "held", .priority = -1}, nothing);

  const std::vector<task> unstarted = pool.shutdown_now();
  ASSERT_EQ(unstarted.size(), 1U);
  EXPECT_EQ(unstarted.front().name(), "held");
}

}  // namespace
}  // namespace millrace::test
