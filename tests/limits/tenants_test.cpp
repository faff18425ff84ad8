#include "support/queue_test.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <set>

namespace millrace::test {
namespace {

/// Lets tasks take time on a manual clock, on several workers at once.
class timetable {
 public:
  explicit timetable(manual_clock& clock) : clock_(clock) {}

  void work_for(std::chrono::nanoseconds length) {
    std::unique_lock lock(mutex_);
    const time_point end = clock_.now() + length;
    const auto entry = ends_.insert(end);
    changed_.notify_all();
    changed_.wait(lock, [&] { return over_ || clock_.now() >= end; });
    ends_.erase(entry);
  }

  /// Waits until that many tasks are at work, and moves the clock to the end of the first.
  [[nodiscard]] bool step(std::size_t workers) {
    std::unique_lock lock(mutex_);
    const auto all_at_work = [&] { return ends_.size() == workers && *ends_.begin() > clock_.now(); };
    if (!changed_.wait_for(lock, patience, all_at_work)) return false;
    clock_.advance(*ends_.begin() - clock_.now());
    changed_.notify_all();
    return true;
  }

  void finish() {
    const std::lock_guard lock(mutex_);
    over_ = true;
    changed_.notify_all();
  }

 private:
  manual_clock& clock_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::multiset<time_point> ends_;
  bool over_ = false;
};

class Tenants : public pool_test {
 protected:
  /// A task that takes `length` on a pool of one worker.
  auto taking(std::chrono::nanoseconds length, int mark) {
    return [this, length, mark] {
      clock->advance(length);
      ran.add(mark);
    };
  }

  void expect_shares_by_weight(std::size_t workers) {
    timetable time(*clock);
    test_pool pool(wired({.core_threads = workers,
                          .queue_capacity = unbounded,
                          .queue = queues::fair({.weights = {{"a", 1}, {"b", 2}, {"c", 4}}})}));
    blocker busy(pool, workers);
    for (const auto& [tenant, length] : {std::pair("a", 7ms), std::pair("b", 1ms), std::pair("c", 3ms)}) {
      for (int count = 0; count < 700; ++count) {
        pool.execute({.tenant = tenant}, [&time, each = length * (1 + (count % 3))] { time.work_for(each); });
      }
    }
    busy.open();
    for (const time_point end = clock->now() + 2800ms / static_cast<int>(workers); clock->now() < end;) {
      if (time.step(workers)) continue;
      ADD_FAILURE() << "a worker is idle";
      break;
    }
    const std::vector<tenant_stats> rows = pool.tenants();
    pool.stop();
    time.finish();
    ASSERT_EQ(rows.size(), 4U);
    const auto total = rows[0].run_time + rows[1].run_time + rows[2].run_time;
    for (std::size_t row = 0; row < 3; ++row) {
      EXPECT_NEAR(rows[row].run_time / total * 7 / rows[row].weight, 1, 0.1) << rows[row].name;
    }
  }
};

TEST_F(Tenants, ShareOneWorkersTimeByWeight) { expect_shares_by_weight(1); }
TEST_F(Tenants, ShareFourWorkersTimeByWeight) { expect_shares_by_weight(4); }

TEST_F(Tenants, OneThatWasIdleGoesNextButHasBankedNothing) {
  test_pool pool(wired({.queue = queues::fair({.weights = {{"quiet", 1}}})}));
  blocker busy(pool);
  for (int count = 0; count < 60; ++count) {
    pool.execute({.tenant = "busy"}, [&, count] {
      taking(1ms, 0)();
      for (int burst = 0; count == 40 && burst < 10; ++burst)
        pool.execute({.tenant = "quiet"}, taking(1ms, 1));
    });
  }
  busy.open();
  ASSERT_TRUE(ran.await_size(70));
  const numbers order = ran.entries();
  EXPECT_EQ(order[41], 1);
  EXPECT_EQ(std::count(order.begin() + 41, order.begin() + 51, 1), 5);
}

TEST_F(Tenants, ThoseThatSendOneTaskAtATimePayForEach) {
  std::function<void(int)> send;
  test_pool pool(wired({.queue = queues::fair({.weights = {{"gold", 4}}})}));
  send = [&](int tenant) {
    pool.execute({.tenant = std::to_string(tenant)}, [&, tenant] {
      taking(20ms, 0)();
      // From a handler, so that the tenant has no task meanwhile.
      if (ran.size() < 400) pool.post([&, tenant] { send(tenant); });
    });
  };
  blocker busy(pool);
  for (int count = 0; count < 400; ++count) pool.execute({.tenant = "gold"}, taking(20ms, 1));
  for (int tenant = 0; tenant < 4; ++tenant) send(tenant);
  busy.open();
  ASSERT_TRUE(pool.wait_idle(patience));
  const numbers order = ran.entries();
  EXPECT_NEAR(static_cast<double>(std::count(order.begin(), order.begin() + 400, 1)), 200, 10);
}

TEST_F(Tenants, EndlessNewOnesStarveNobody) {
  test_pool pool(wired({.queue = queues::fair()}));
  std::function<void(int)> spawn = [&](int number) {
    pool.execute({.tenant = std::to_string(number)}, [&, number] {
      if (number < 200) spawn(number + 2);
      taking(1ms, 0)();
    });
  };
  blocker busy(pool);
  for (int count = 0; count < 10; ++count) pool.execute({.tenant = "old"}, taking(1ms, 1));
  spawn(0);
  spawn(1);
  busy.open();
  ASSERT_TRUE(pool.wait_idle(patience));
  const numbers order = ran.entries();
  EXPECT_EQ(std::count(order.begin(), order.begin() + 100, 1), 10);
}

TEST_F(Tenants, OneIsRefusedOnceItHoldsAsManyPlacesAsAreFree) {
  test_pool pool(wired({.queue_capacity = 16, .queue = queues::fair({.weights = {{"a", 1}}})}));
  const blocker busy(pool);
  numbers places;
  for (const char* tenant : {"a", "b", "c", "d", "e", "f"}) {
    places.push_back(0);
    while (!pool.try_execute({.tenant = tenant}, nothing)) ++places.back();
  }
  EXPECT_EQ(places, (numbers{8, 4, 2, 1, 1, 0}));
  const std::vector<tenant_stats> rows = pool.tenants();
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(rows[0].queued, 8U);
  EXPECT_EQ(rows[0].rejected, 1U);
  EXPECT_EQ(rows[1].queued, 8U);
  EXPECT_EQ(rows[1].running, 1U);
  EXPECT_EQ(rows[1].rejected, 5U);
}

TEST_F(Tenants, OneThatHasItsShareOfTheQueueStillGrowsThePool) {
  test_pool pool(wired({.max_threads = 2, .queue = queues::fair({.max_queued = 1})}));
  const holder busy(pool, {.tenant = "a"});
  pool.execute({.tenant = "a"}, nothing);
  EXPECT_EQ(value_of(pool.submit({.tenant = "a"}, answer)), 42);
}

TEST_F(Tenants, ProducerThatWaitsForOneHoldsUpNoOther) {
  test_pool pool(wired({.queue_capacity = 4, .queue = queues::fair({.max_queued = 2})}));
  blocker busy(pool);
  for (int step = 0; step < 10; ++step) execute_when_room(pool, with({.tenant = "noisy"}, ran.adder(step)));
  EXPECT_EQ(pool.stats().waiting_producers, 8U);
  EXPECT_FALSE(pool.try_execute({.tenant = "quiet"}, nothing));
  EXPECT_FALSE(execute_when_room(pool, with({.tenant = "quiet"}, nothing))->outcome());
  busy.open();
  ASSERT_TRUE(ran.await_size(10));
  EXPECT_EQ(ran.entries(), count_to(10));
}

TEST_F(Tenants, DiscardOldestTakesFromTheOneThatHoldsMost) {
  test_pool pool(wired({.queue_capacity = 4,
                        .queue = queues::fair({.max_queued = 3}),
                        .on_full = rejection::discard_oldest()}));
  const blocker busy(pool);
  auto quiet = pool.submit({.tenant = "quiet"}, nothing);
  std::array<future<void>, 3> noisy;
  for (auto& result : noisy) result = pool.submit({.tenant = "noisy"}, nothing);
  pool.execute({.tenant = "new"}, nothing);
  EXPECT_EQ(error_of(noisy[0]), errc::evicted);
  EXPECT_FALSE(quiet.ready() || noisy[1].ready());
  EXPECT_EQ(pool.stats().queue_size, 4U);
}

TEST_F(Tenants, DiscardOldestMakesRoomUnderBothTheKeyAndTheTenant) {
  test_pool pool(wired(
      {.queue = queues::fair({.max_queued = 1}), .on_full = rejection::discard_oldest(), .max_per_key = 1}));
  holder busy(pool, {.key = "k"});
  auto of_key = pool.submit({.key = "k", .tenant = "a"}, nothing);
  auto of_tenant = pool.submit({.tenant = "b"}, nothing);
  auto newest = pool.submit({.key = "k", .tenant = "b"}, answer);
  EXPECT_EQ(error_of(of_key), errc::evicted);
  EXPECT_EQ(error_of(of_tenant), errc::evicted);
  busy.open();
  EXPECT_EQ(value_of(newest), 42);
}

TEST_F(Tenants, MaxRunningLeavesWorkersForOthers) {
  test_pool pool(wired({.core_threads = 2, .queue = queues::fair({.max_running = 1})}));
  holder busy(pool, {.tenant = "a"});
  for (int step = 0; step < 5; ++step) pool.execute({.tenant = "a"}, ran.adder(step));
  EXPECT_EQ(value_of(pool.submit({.tenant = "b"}, answer)), 42);
  EXPECT_EQ(pool.stats().held_back, 5U);
  busy.open();
  pool.join();
  EXPECT_EQ(ran.entries(), count_to(5));
}

TEST_F(Tenants, TaskLendsItsTurnToTheMembersThatItJoinsAndPaysOnce) {
  test_pool pool(
      wired({.core_threads = 2, .queue = queues::fair({.weights = {{"a", 1}}, .max_running = 1})}));
  value_of(pool.submit({.tenant = "a"}, [&] {
    test_group group(pool);
    for (int step = 0; step < 3; ++step) group.execute(taking(1s, step));
    group.join();
  }));
  EXPECT_EQ(ran.entries(), count_to(3));
  EXPECT_EQ(pool.tenants().front().completed, 4U);
  EXPECT_EQ(pool.tenants().front().run_time, 3s);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(Tenants, TaskThatItsSubmitterRunsCanJoinItsOwnTenantsMembers) {
  test_pool pool(wired(
      {.queue_capacity = 1, .queue = queues::fair({.max_running = 1}), .on_full = rejection::caller_runs()}));
  blocker busy(pool);
  auto filler = pool.submit(nothing);
  pool.execute({.tenant = "a"}, [&] {
    filler.cancel();
    test_group group(pool);
    group.execute(ran.adder(0));
    busy.open();
    group.join();
  });
  EXPECT_EQ(pool.stats().ran_in_caller, 1U);
  EXPECT_EQ(ran.size(), 1U);
}

TEST_F(Tenants, DumpShowsThoseWithWeightsAsTextTheRestAsOneAndTheBusiestOfThose) {
  test_pool pool(wired({.queue = queues::fair({.weights = {{"two\nlines", 3}}})}));
  const holder busy(pool, {.key = "k", .tenant = "two\nlines"});
  pool.execute({.name = "next", .key = "k", .tenant = "walk-in"}, nothing);
  const std::string text = to_string(pool.dump());
  EXPECT_TRUE(mentions(text, R"(tenant "two\nlines": weight 3, queued 0, running 1)"));
  EXPECT_TRUE(mentions(text, "other tenants: weight 1, queued 1, running 0"));
  EXPECT_TRUE(mentions(text, "tasks held back 1"));
  EXPECT_TRUE(mentions(text, R"(oldest task "next")"));
  EXPECT_TRUE(mentions(text, R"(of those, tenant "walk-in": queued 1, running 0)"));
}

TEST_F(Tenants, EvictionFindsTheFewBusyOnesAmongManyAsTheyChange) {
  constexpr std::size_t quiet = 2000, busy = 24;
  test_pool pool(wired({.queue_capacity = quiet + (2 * busy),
                        .queue = queues::fair({.max_queued = busy}),
                        .on_full = rejection::discard_oldest()}));
  blocker worker(pool);
  const auto submit = [&](const std::string& tenant) {
    pool.execute({.name = tenant, .tenant = tenant}, nothing);
  };
  for (std::size_t number = 0; number < quiet; ++number) submit("quiet " + std::to_string(number));
  for (std::size_t number = 0; number < 2 * busy; ++number) submit(number % 2 == 0 ? "a" : "b");

  for (std::size_t number = 0; number < 2 * (busy - 1); ++number) submit("late " + std::to_string(number));
  std::map<std::string, std::size_t> evicted;
  for (const hook_call& call : hooks->calls(hook::dropped)) ++evicted[call.name];
  EXPECT_EQ(evicted, (std::map<std::string, std::size_t>{{"a", busy - 1}, {"b", busy - 1}}));
}

}  // namespace
}  // namespace millrace::test
