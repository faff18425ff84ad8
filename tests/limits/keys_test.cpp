#include "support/queue_test.hpp"

#include <array>
#include <memory>
#include <mutex>
#include <thread>

namespace millrace::test {
namespace {

using Keys = queue_test;
INSTANTIATE_TEST_SUITE_P(, Keys, testing::ValuesIn(every_queue()), testing::PrintToStringParamName());

TEST_P(Keys, RunOneAtATimeInOrderUnderEachPolicyThatLosesNothing) {
  for (const rejection_policy& policy : {rejection::wait(), rejection::caller_runs()}) {
    std::array<numbers, 5> seen;  // Not guarded: the key is what orders the writes.
    test_pool pool({.core_threads = 3, .queue_capacity = 8, .queue = GetParam().make(), .on_full = policy});
    for (int step = 0; step < 400; ++step) {
      for (std::size_t key = 0; key < seen.size(); ++key) {
        pool.execute({.key = std::to_string(key)}, [&seen, key, step] { seen.at(key).push_back(step); });
      }
    }
    pool.join();
    for (const numbers& steps : seen) EXPECT_EQ(steps, count_to(400));
    EXPECT_TRUE(counters_balance(pool));
  }
}

TEST_P(Keys, HeldTasksCountAgainstTheCapacityAndStartNoWorker) {
  test_pool pool(on_queue({.core_threads = 4, .queue_capacity = 2}));
  holder busy(pool, {.key = "a"});
  EXPECT_FALSE(pool.try_execute({.key = "a", .tenant = "x"}, ran.adder(0)));
  EXPECT_FALSE(pool.try_execute({.key = "a", .tenant = "y"}, ran.adder(1)));
  EXPECT_EQ(pool.try_execute({.key = "a", .tenant = "z"}, ran.adder(2)), errc::saturated);
  const pool_stats stats = pool.stats();
  EXPECT_EQ(stats.queue_size, 2U);
  EXPECT_EQ(stats.held_back, 2U);
  EXPECT_EQ(stats.accepted, 3U);
  EXPECT_EQ(stats.pool_size, 1U);

  EXPECT_EQ(value_of(pool.submit({.key = "b"}, answer)), 42);
  busy.open();
  pool.join();
  EXPECT_EQ(ran.entries(), count_to(2));
  EXPECT_TRUE(counters_balance(pool));
}

TEST_P(Keys, HeldTasksLeaveLessRoomForOthers) {
  test_pool pool(on_queue({.queue_capacity = 2}));
  const holder busy(pool, {.key = "a"});
  auto held = pool.submit({.key = "a", .tenant = "x"}, nothing);
  pool.execute({.key = "a", .tenant = "y"}, nothing);
  EXPECT_EQ(pool.try_execute(nothing), errc::saturated);
  EXPECT_TRUE(held.cancel());
  EXPECT_FALSE(pool.try_execute(nothing));
  EXPECT_EQ(pool.try_execute(nothing), errc::saturated);
}

TEST_P(Keys, BusyKeyGoesToTheBackOfTheQueue) {
  test_pool pool(on_queue());
  holder busy(pool, {.key = "a"});
  pool.execute({.key = "a"}, ran.adder(2));
  pool.execute(ran.adder(0));
  pool.execute({.key = "b"}, ran.adder(1));
  busy.open();
  pool.join();
  EXPECT_EQ(ran.entries(), count_to(3));
}

TEST_P(Keys, HeldTasksCanBeCancelledExpireAndComeBack) {
  test_pool pool(on_queue());
  const holder busy(pool, {.key = "a"});
  auto cancelled = pool.submit({.key = "a"}, [copy = capture] {});
  auto expired = pool.submit({.max_wait = 1s, .key = "a"}, nothing);
  for (int step = 0; step < 3; ++step) pool.execute({.key = step == 0 ? "b" : "a"}, ran.adder(step));
  EXPECT_TRUE(cancelled.cancel());
  EXPECT_EQ(capture.use_count(), 1);
  clock->advance(1s);
  EXPECT_EQ(error_of(expired), errc::expired);
  EXPECT_EQ(pool.stats().queue_size, 3U);

  for (task& returned : pool.shutdown_now()) returned();
  EXPECT_EQ(ran.entries(), count_to(3));
  EXPECT_EQ(pool.stats().abandoned, 3U);
  EXPECT_EQ(pool.stats().queue_size, 0U);
}

TEST_P(Keys, CancellingTheFirstLetsTheNextRun) {
  test_pool pool(on_queue());
  blocker busy(pool);
  auto first = pool.submit({.key = "a"}, nothing);
  auto second = pool.submit({.key = "a"}, answer);
  EXPECT_TRUE(first.cancel());
  busy.open();
  EXPECT_EQ(value_of(second), 42);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_P(Keys, TurnLastsPastATimeout) {
  test_pool pool(on_queue({.core_threads = 2}));
  gate slow;
  auto first = pool.submit({.timeout = 1s, .key = "a"}, slow.waiter());
  ASSERT_TRUE(slow.await_arrivals());
  auto second = pool.submit({.key = "a"}, answer);
  clock->advance(1s);
  EXPECT_EQ(error_of(first), timed_out());
  EXPECT_EQ(pool.stats().held_back, 1U);
  slow.open();
  EXPECT_EQ(value_of(second), 42);
}

TEST_P(Keys, OneMoreThanMaxPerKeyIsSaturated) {
  test_pool pool(on_queue({.max_per_key = 2}));
  const holder busy(pool, {.key = "a"});
  for (const char* key : {"a", "b"}) {
    EXPECT_FALSE(pool.try_execute({.key = key}, nothing));
    EXPECT_FALSE(pool.try_execute({.key = key}, nothing));
    auto function = [kept = capture] { return kept != nullptr; };
    EXPECT_EQ(pool.try_execute({.key = key}, std::move(function)), errc::saturated);
    EXPECT_TRUE(function());  // NOLINT(bugprone-use-after-move): a refusal leaves it.
  }
  EXPECT_EQ(pool.stats().rejected, 2U);
}

TEST_P(Keys, ProducerThatWaitsForAKeyHoldsUpNoOther) {
  test_pool pool(on_queue({.core_threads = 2, .queue_capacity = 4, .max_per_key = 1}));
  holder busy(pool, {.key = "a"});
  std::vector<std::shared_ptr<recording_callback>> producers;
  producers.reserve(20);
  for (int step = 0; step < 20; ++step) {
    producers.push_back(execute_when_room(pool, with({.key = "a"}, ran.adder(step))));
  }
  EXPECT_EQ(pool.stats().waiting_producers, 19U);
  EXPECT_EQ(value_of(pool.submit({.key = "b"}, answer)), 42);
  EXPECT_FALSE(execute_when_room(pool, nothing)->outcome());
  busy.open();
  for (const auto& producer : producers) EXPECT_FALSE(producer->outcome());
  pool.join();
  EXPECT_EQ(ran.entries(), count_to(20));
}

TEST_P(Keys, DiscardOldestTakesFromTheKeyThatIsFull) {
  test_pool pool(on_queue({.on_full = rejection::discard_oldest(), .max_per_key = 2}));
  holder busy(pool, {.key = "a"});
  pool.execute(ran.adder(0));
  auto oldest = pool.submit({.key = "a"}, nothing);
  pool.execute({.key = "a"}, ran.adder(1));
  pool.execute({.key = "a"}, ran.adder(2));
  EXPECT_EQ(error_of(oldest), errc::evicted);
  busy.open();
  pool.join();
  EXPECT_EQ(ran.entries(), count_to(3));
  EXPECT_TRUE(counters_balance(pool));
}

TEST_P(Keys, DiscardOldestDoesNotPassAProducerOfTheSameKey) {
  test_pool pool(on_queue({.on_full = rejection::discard_oldest(), .max_per_key = 2}));
  holder busy(pool, {.key = "a"});
  auto oldest = pool.submit({.key = "a"}, nothing);
  pool.execute({.key = "a"}, ran.adder(0));
  const auto producer = execute_when_room(pool, with({.key = "a"}, ran.adder(1)));
  pool.execute({.key = "a"}, ran.adder(2));
  EXPECT_EQ(error_of(oldest), errc::evicted);
  EXPECT_FALSE(producer->outcome());
  pool.shutdown();
  busy.open();
  pool.join();
  EXPECT_EQ(ran.entries(), count_to(3));
  EXPECT_TRUE(counters_balance(pool));
}

TEST_P(Keys, CapturesAreDestroyedBeforeTheNextTaskStarts) {
  test_pool pool(on_queue({.core_threads = 2}));
  for (const bool has_future : {false, true}) {
    holder busy(pool, {.key = "a"});
    gate destructor;
    const auto wait = [wait = destructor.waiter()](void* /*null*/) { wait(); };
    auto first = [slow = std::shared_ptr<void>(nullptr, wait)] {};
    has_future ? static_cast<void>(pool.submit({.key = "a"}, std::move(first)))
               : pool.execute({.key = "a"}, std::move(first));
    auto next = pool.submit({.key = "a"}, answer);
    busy.open();
    ASSERT_TRUE(destructor.await_arrivals());
    EXPECT_EQ(pool.stats().held_back, 1U);
    EXPECT_FALSE(next.wait_for(20ms));
    destructor.open();
    EXPECT_EQ(value_of(next), 42);
  }
}

TEST_P(Keys, TaskWhoseCaptureDestroysThePoolStillReleasesItsKey) {
  const auto counted = [alive = std::weak_ptr(capture)](const std::string& /*name*/, task body) {
    return std::thread([held = alive.lock(), body = std::move(body)]() mutable { body(); });
  };
  auto pool = std::make_shared<test_pool>(on_queue({.threads = counted}));
  holder busy(*pool, {.key = "a"});
  auto owner = pool->submit({.key = "a"}, [pool] {});
  auto next = pool->submit({.key = "a"}, answer);
  pool.reset();
  busy.open();
  EXPECT_EQ(value_of(next), 42);
  EXPECT_FALSE(error_of(owner));
  // Nobody joins that worker, which frees the pool as it leaves.
  EXPECT_TRUE(eventually([&] { return capture.use_count() == 1; }));
}

TEST_P(Keys, WaitingWorkersKeepTheOrderWhileTheirTasksMove) {
  numbers seen;  // Not guarded: the key is what orders the writes.
  test_pool pool(
      {.core_threads = 4, .queue = GetParam().make(), .on_full = rejection::wait(), .max_per_key = 1});
  std::mutex submitting;
  int submitted = 0;
  const auto submit_next = [&] {
    const std::lock_guard lock(submitting);
    return pool.submit({.key = "a"}, [&seen, step = submitted++] { seen.push_back(step); });
  };
  std::array<future<void>, 4> waiters;
  for (auto& waiter : waiters) {
    waiter = pool.submit([&] {
      for (int count = 0; count < 250; ++count) submit_next().get();
    });
  }
  for (auto& waiter : waiters) value_of(waiter);
  EXPECT_EQ(seen, count_to(1000));
}

TEST_P(Keys, ATaskThatComesBackKnowsItsKey) {
  test_pool pool(on_queue());
  const blocker busy(pool);
  pool.execute({.key = "a"}, nothing);
  pool.execute(nothing);
  const std::vector<task> returned = pool.shutdown_now();
  ASSERT_EQ(returned.size(), 2U);
  EXPECT_EQ(returned[0].key(), "a");
  EXPECT_EQ(returned[1].key(), "");
  EXPECT_EQ(task().key(), "");
}

TEST_P(Keys, DiscardOldestGivesAHeldTasksPlaceToAnyOther) {
  test_pool pool(on_queue({.queue_capacity = 1, .on_full = rejection::discard_oldest()}));
  holder busy(pool, {.key = "a"});
  auto held = pool.submit({.key = "a"}, nothing);
  auto plain = pool.submit(nothing);
  EXPECT_EQ(error_of(held), errc::evicted);
  auto last = pool.submit({.key = "a"}, answer);
  EXPECT_EQ(error_of(plain), errc::evicted);
  EXPECT_EQ(pool.stats().queue_size, 1U);
  busy.open();
  EXPECT_EQ(value_of(last), 42);
}

TEST_P(Keys, DiscardOldestNeverRefusesRivalSubmittersWhileOlderTasksWait) {
  test_pool pool({.core_threads = 1,
                  .queue_capacity = 64,
                  .queue = GetParam().make(),
                  .on_full = rejection::discard_oldest()});
  const holder busy(pool, {.key = "a"});
  {
    std::array<std::jthread, 3> rivals;
    for (std::jthread& rival : rivals) {
      rival = std::jthread([&] {
        for (int count = 0; count < 2000; ++count) pool.execute({.key = "a"}, nothing);
      });
    }
  }
  EXPECT_EQ(pool.stats().rejected, 0U);
}

TEST_P(Keys, CallerRunsATaskOnlyInItsTurn) {
  test_pool pool(on_queue({.queue_capacity = handoff, .on_full = rejection::caller_runs()}));
  holder busy(pool, {.key = "a"});
  EXPECT_EQ(value_of(pool.submit({.key = "b"}, [] { return std::this_thread::get_id(); })),
            std::this_thread::get_id());
  const std::jthread producer([&] { pool.execute({.key = "a"}, ran.adder(0)); });
  EXPECT_TRUE(reaches(pool, &pool_stats::waiting_producers, 1));
  EXPECT_EQ(ran.size(), 0U);
  busy.open();
  EXPECT_TRUE(ran.await_size(1));
}

TEST_P(Keys, OnlyWorkerThatWaitsRunsTheEarlierTasksFirst) {
  for (const std::size_t capacity : {handoff, std::size_t{2}, unbounded}) {
    journal<int> order;
    test_pool pool(on_queue({.queue_capacity = capacity, .on_full = rejection::wait()}));
    value_of(pool.submit([&] {
      for (int step = 0; step < 5; ++step) pool.execute({.key = "a"}, order.adder(step));
      pool.submit({.key = "a"}, order.adder(5)).get();
    }));
    EXPECT_EQ(order.entries(), count_to(6));
    EXPECT_TRUE(counters_balance(pool));
  }
}

TEST_P(Keys, TasksThatAWorkerCouldNotRunInTurnOutlastAShutdown) {
  for (const bool joins : {true, false}) {
    journal<int> order;
    {
      test_pool pool(on_queue({.queue_capacity = handoff, .on_full = rejection::caller_runs()}));
      value_of(pool.submit({.key = "a"}, [&] {
        for (int step = 0; step < 200; ++step) pool.execute({.key = "a"}, order.adder(step));
        pool.shutdown();
      }));
      if (joins) pool.join();
    }
    EXPECT_EQ(order.entries(), count_to(200));
  }
}

TEST_P(Keys, WorkerThatWaitsDoesNotPassOneThatRunsElsewhere) {
  test_pool pool(on_queue({.core_threads = 2}));
  holder busy(pool, {.key = "a"});
  auto outer = pool.submit([&] { pool.submit({.key = "a"}, ran.adder(1)).get(); });
  EXPECT_TRUE(reaches(pool, &pool_stats::held_back, 1));
  ran.add(0);
  busy.open();
  value_of(outer);
  EXPECT_EQ(ran.entries(), count_to(2));
}

TEST_P(Keys, WaitingForOnesOwnKeyThrows) {
  test_pool pool(on_queue());
  auto outer = pool.submit({.key = "a"}, [&] { pool.submit({.key = "a"}, ran.adder(0)).get(); });
  EXPECT_EQ(error_of(outer), errc::would_deadlock);
  pool.join();
  EXPECT_EQ(ran.size(), 0U);
}

TEST_P(Keys, DestructorFinishesALongLine) {
  {
    test_pool pool(on_queue({.core_threads = 2, .queue_capacity = unbounded}));
    const holder busy(pool, {.key = "a"});
    for (int step = 0; step < 2000; ++step) pool.execute({.key = "a"}, ran.adder(step));
  }
  EXPECT_EQ(ran.entries(), count_to(2000));
}

class choking_queue final : public deque_queue {
 public:
  void push(task work) override {
    if (work.name() == "bad") throw std::runtime_error("boom");
    deque_queue::push(std::move(work));
  }
};

using KeysOnAThrowingQueue = pool_test;

TEST_F(KeysOnAThrowingQueue, EachTaskFailsAndTheLineGoesOn) {
  test_pool pool({.core_threads = 1, .queue_capacity = unbounded, .queue = [] {
                    return std::make_unique<choking_queue>();
                  }});
  holder busy(pool, {.key = "a"});
  std::vector<future<void>> bad(20'000);
  for (auto& result : bad) result = pool.submit({.name = "bad", .key = "a"}, nothing);
  auto good = pool.submit({.key = "a"}, answer);
  busy.open();
  EXPECT_EQ(value_of(good), 42);
  for (auto& result : bad) ASSERT_EQ(message_thrown_by([&] { value_of(result); }), "boom");
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(KeysOnAThrowingQueue, FailedTasksDestructorMayStopThePool) {
  test_pool pool({.core_threads = 1, .queue = [] { return std::make_unique<choking_queue>(); }});
  holder busy(pool, {.key = "a"});
  std::shared_ptr<void> stopper(nullptr, [&pool](void* /*nothing*/) { pool.stop(); });
  auto bad = pool.submit({.name = "bad", .key = "a"}, [owned = std::move(stopper)] {});
  auto next = pool.submit({.key = "a"}, nothing);
  busy.open();
  EXPECT_EQ(error_of(next), errc::shut_down);
  EXPECT_TRUE(pool.await_termination(patience));
}

}  // namespace
}  // namespace millrace::test
