// Waits that no thread could end, and those that only look so.

#include "support/latch.hpp"
#include "support/queue_test.hpp"

#include <gmock/gmock.h>

#include <array>
#include <functional>
#include <string>
#include <vector>

namespace millrace::test {
namespace {

using testing::UnorderedElementsAre;

TEST(Deadlock, BetweenTwoKeysEndsOneWaitAndNamesTheCycle) {
  for (const bool one_pool : {true, false}) {
    test_pool first({.name = "first", .core_threads = 2}), second({.name = "second", .core_threads = 1});
    const std::array<test_pool*, 2> pools{&first, one_pool ? &first : &second};
    const strings keys{"a\n", "b"};
    latch both(2);
    std::array<future<void>, 2> children;
    const auto parent = [&](std::size_t own) {
      return pools[own]->submit({.name = "parent " + std::to_string(own), .key = keys[own]}, [&, own] {
        both.arrive_and_wait();
        children[own] =
            pools[1 - own]->submit({.name = "child " + std::to_string(own), .key = keys[1 - own]}, nothing);
        return message_thrown_by([&] { children[own].wait(); });
      });
    };
    auto one = parent(0), other = parent(1);
    const std::array messages{value_of(one), value_of(other)};
    ASSERT_NE(messages[0].empty(), messages[1].empty());
    const std::size_t victim = messages[0].empty() ? 1 : 0;
    EXPECT_EQ(error_of(children[victim]), operation_aborted());
    EXPECT_EQ(error_of(children[1 - victim]), error_code());
    for (const char* part : {"deadlock", "\"parent 0\"", "\"parent 1\"", "\"child 0\"", "\"child 1\"",
                             "key \"a\\n\"", "key \"b\"", "pool \"first\"", "deadlock_test.cpp:"}) {
      EXPECT_TRUE(mentions(messages[victim], part));
    }
  }
}

TEST(Deadlock, OfAChildThatWaitsForItsParentsKeyOnAnotherWorker) {
  test_pool pool({.core_threads = 2});
  auto parent = pool.submit({.key = "a"}, [&] {
    latch running(1);
    auto child = pool.submit([&] {
      running.count_down();
      pool.submit({.key = "a"}, nothing).get();
    });
    running.wait();
    child.get();
  });
  EXPECT_EQ(error_of(parent), errc::would_deadlock);
}

TEST(Deadlock, BetweenAKeyAndAGroupNamesBothAndCancelsTheGroupThatIsJoined) {
  test_pool pool({.core_threads = 2});
  test_group limited(pool, {.name = "uploads", .max_running = 1});
  latch both(2);
  auto keyed = pool.submit({.key = "k"}, [&] {
    both.arrive_and_wait();
    return message_thrown_by([&] { limited.submit(nothing).get(); });
  });
  auto member = limited.submit([&] {
    both.arrive_and_wait();
    test_group inner(pool);
    inner.execute({.key = "k"}, nothing);
    return message_thrown_by([&] { inner.join(); });
  });
  const std::string message = value_of(keyed) + value_of(member);
  EXPECT_TRUE(mentions(message, "max_running of group \"uploads\""));
  EXPECT_TRUE(mentions(message, "key \"k\""));
}

TEST(Deadlock, ThatClosesWhenATurnPassesOnIsFoundToo) {
  test_pool pool({.core_threads = 2});
  test_group limited(pool, {.max_running = 1});
  holder first(pool, {.key = "k"});
  auto parent = limited.submit([&] {
    limited.execute({.key = "k"}, nothing);  // It will take the key, and then wait for this task.
    pool.submit({.key = "k"}, nothing).get();
  });
  EXPECT_FALSE(parent.wait_for(20ms));
  first.open();
  EXPECT_EQ(error_of(parent), errc::would_deadlock);
}

TEST(Deadlock, OfTasksThatHaveAllStartedEndsOneWait) {
  test_pool pool({.core_threads = 2});
  gate submitted;
  std::array<future<error_code>, 2> tasks;
  for (std::size_t own = 0; own < 2; ++own) {
    tasks[own] = pool.submit([&, own, arrive = submitted.waiter()] {
      arrive();
      return error_thrown_by([&] { tasks[1 - own].wait(); });
    });
  }
  ASSERT_TRUE(submitted.await_arrivals(2));
  submitted.open();
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_THAT((std::array{tasks[0].get(), tasks[1].get()}),
              UnorderedElementsAre(error_code(), error_code(errc::would_deadlock)));
}

TEST(NoDeadlock, WhileOneHolderOfALimitCanStillEnd) {
  test_pool pool({.core_threads = 2});
  test_group limited(pool, {.max_running = 2});
  holder other(limited, {});
  auto parent = limited.submit([&] { return limited.submit(answer).get(); });
  EXPECT_FALSE(parent.wait_for(20ms));
  other.open();
  EXPECT_EQ(value_of(parent), 42);
}

TEST(NoDeadlock, IfAWaitOrATaskInTheCycleHasATimeLimit) {
  for (const bool task_is_timed : {false, true}) {
    test_pool pool({.core_threads = 2});
    latch both(2);
    auto patient = pool.submit({.key = "a"}, [&] {
      both.arrive_and_wait();
      return pool.submit({.key = "b"}, answer).get();
    });
    auto hasty = pool.submit({.key = "b"}, [&] {
      both.arrive_and_wait();
      if (!task_is_timed) return !pool.submit({.key = "a"}, nothing).wait_for(20ms);
      return error_thrown_by([&] { pool.submit({.timeout = 20ms, .key = "a"}, nothing).get(); }) ==
             timed_out();
    });
    EXPECT_TRUE(value_of(hasty));
    EXPECT_EQ(value_of(patient), 42);
  }
}

TEST(NoDeadlock, IfAnyCandidateOfInvokeAnyCanRun) {
  test_pool pool({.core_threads = 2});
  holder slow(pool, {.key = "b"});
  auto parent = pool.submit({.key = "a"}, [&] {
    std::vector<task> candidates;
    for (const char* key : {"a", "b"}) candidates.push_back(with({.key = key}, nothing));
    pool.invoke_any(std::move(candidates));
  });
  EXPECT_FALSE(parent.wait_for(20ms));
  slow.open();
  EXPECT_EQ(error_of(parent), error_code());
}

TEST(TenantsTurn, IsLentToTheTasksAheadThatAWaitNeeds) {
  test_pool pool({.core_threads = 2, .queue = queues::fair({.max_running = 1})});
  latch both(2), submitted(2);
  const auto parent = [&](const char* own, const char* other) {
    return pool.submit({.tenant = own}, [&, own, other] {
      both.arrive_and_wait();
      pool.execute({.key = own, .tenant = own}, nothing);
      submitted.arrive_and_wait();
      return pool.submit({.key = other, .tenant = own}, answer).get();
    });
  };
  auto one = parent("x", "y"), other = parent("y", "x");
  EXPECT_EQ(value_of(one) + value_of(other), 84);
  EXPECT_TRUE(pool.wait_idle(patience) && counters_balance(pool));
}

TEST(TenantsTurn, IsLentToATimedChildWhichThenKeepsIt) {
  const auto clock = std::make_shared<manual_clock>();
  test_pool pool({.core_threads = 3, .queue = queues::fair({.max_running = 1}), .clock = clock});
  gate slow;
  auto parent = pool.submit([&] { pool.submit({.timeout = 50ms}, slow.waiter()).get(); });
  ASSERT_TRUE(slow.await_arrivals());
  auto stranger = pool.submit(answer);
  clock->advance(50ms);
  EXPECT_EQ(error_of(parent), timed_out()) << "it is answered while the child still runs";
  EXPECT_FALSE(stranger.wait_for(20ms));
  slow.open();
  EXPECT_EQ(value_of(stranger), 42);
}

TEST(OneKey, ServesAHundredWaitingWorkersInTurn) {
  constexpr int workers = 100, rounds = 50;
  test_pool pool({.core_threads = workers});
  int count = 0;  // Belongs to the key.
  latch all(workers);
  const auto loop = [&] {
    all.arrive_and_wait();
    for (int round = 0; round < rounds; ++round) pool.submit({.key = "k"}, [&count] { ++count; }).get();
  };
  for (future<void>& result : pool.invoke_all(std::vector(workers, loop))) result.get();
  EXPECT_EQ(count, workers * rounds);
}

}  // namespace
}  // namespace millrace::test
