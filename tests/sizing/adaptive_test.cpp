// growth::adaptive in a real pool. How well and how fast it chooses is for controller_test.cpp and the
// benchmark.

#include "support/pool_test.hpp"

#include <atomic>
#include <functional>
#include <memory>
#include <thread>
#include <utility>

namespace millrace::test {
namespace {

pool_options adaptive(std::size_t core, std::size_t most) {
  return {.core_threads = core, .max_threads = most, .grow = growth::adaptive};
}

bool comes_to(const test_pool& pool, sizing_reason reason) {
  return eventually([&] { return pool.dump().sizing->reason == reason; });
}

/// Calls a function as the pool's second thread starts. Its worker counts as idle meanwhile.
class second_thread_hook final : public observer {
 public:
  void set(std::function<void()> call) { call_ = std::move(call); }

  void on_thread_start() override {
    if (++started_ == 2) call_();
  }

 private:
  std::function<void()> call_;
  std::atomic<int> started_{0};
};

TEST(Adaptive, TasksThatWaitForEachOtherAllGetAWorker) {
  test_pool pool(adaptive(2, 256));
  const gate hold;
  for (int count = 0; count < 100; ++count) pool.execute(hold.waiter());
  ASSERT_TRUE(hold.await_arrivals(100));
  EXPECT_TRUE(comes_to(pool, sizing_reason::no_backlog));
}

TEST(Adaptive, AHandlerBehindBlockedWorkersRuns) {
  test_pool pool(adaptive(2, 16));
  const blocker stuck(pool, 2);
  const gate hold;
  for (std::size_t round = 1; round <= 2; ++round) {
    ASSERT_TRUE(comes_to(pool, sizing_reason::no_backlog));
    pool.post(hold.waiter());
    ASSERT_TRUE(hold.await_arrivals(round));
  }
}

TEST(Adaptive, AHeartbeatDoesNotHideAStall) {
  scheduled_test_pool pool(adaptive(1, 64));
  const gate hold;
  for (int count = 0; count < 40; ++count) pool.execute(hold.waiter());
  const auto heartbeat = pool.schedule_at_fixed_rate(1ms, 1ms, nothing);
  EXPECT_TRUE(hold.await_arrivals(40));
}

TEST(Adaptive, ATaskDoesNotCountOnAWorkerThatWasStartedForADueTask) {
  const auto hook = std::make_shared<second_thread_hook>();
  pool_options options = adaptive(1, 3);
  options.observers = {hook};
  scheduled_test_pool pool(options);
  const gate starting;
  hook->set(starting.waiter());
  const blocker stuck(pool);
  const auto due = pool.schedule(0ms, nothing);
  ASSERT_TRUE(starting.await_arrivals());

  const gate queued;
  pool.execute(queued.waiter());
  EXPECT_TRUE(queued.await_arrivals());
}

TEST(Adaptive, ADueTaskIsNoProgressOnTheBacklog) {
  std::atomic<double> rate_before_third_worker{-1};
  std::atomic<scheduled_test_pool*> grown{nullptr};
  pool_options options = adaptive(1, 2);
  options.threads = [&](const std::string& /*name*/, task body) {
    if (const auto* pool = grown.load()) rate_before_third_worker = pool->dump().sizing->finished_per_second;
    return std::thread(std::move(body));
  };
  scheduled_test_pool pool(options);
  gate running;
  const auto due = pool.schedule(0ms, [&, wait = running.waiter()] {
    wait();
    grown = &pool;
    pool.reconfigure({.max_threads = 3});
  });
  ASSERT_TRUE(running.await_arrivals());
  const gate queued;
  for (int count = 0; count < 3; ++count) pool.execute(queued.waiter());
  ASSERT_TRUE(eventually([&] { return pool.dump().sizing->reason == sizing_reason::max_threads; }));

  running.open();
  ASSERT_TRUE(queued.await_arrivals(3));
  EXPECT_EQ(rate_before_third_worker, 0);
}

TEST(Adaptive, StopsAtMaxThreadsAndTheDumpSaysSo) {
  test_pool pool(adaptive(1, 5));
  const gate hold;
  for (int count = 0; count < 20; ++count) pool.execute(hold.waiter());
  ASSERT_TRUE(hold.await_arrivals(5));
  ASSERT_TRUE(comes_to(pool, sizing_reason::max_threads));
  EXPECT_EQ(pool.stats().largest_pool_size, 5U);
  EXPECT_NE(to_string(pool.dump()).find("\n  adaptive: stays at 5 workers, since that is max_threads ("),
            std::string::npos);
}

TEST(Adaptive, CanBeTurnedOnForABacklogAndOffAgain) {
  test_pool pool({.core_threads = 1, .max_threads = 4});
  const blocker stuck(pool);
  auto behind = pool.submit(answer);
  EXPECT_FALSE(pool.dump().sizing);
  pool.reconfigure({.grow = growth::adaptive});
  EXPECT_EQ(value_of(std::move(behind)), 42);
  pool.reconfigure({.grow = growth::queue_first});
  EXPECT_FALSE(pool.dump().sizing);
}

TEST(Adaptive, GoesOnGrowingAfterShutdown) {
  test_pool pool(adaptive(1, 4));
  blocker stuck(pool);
  pool.execute([&] { stuck.open(); });
  pool.shutdown();
  EXPECT_TRUE(pool.await_termination(patience));
}

TEST(Adaptive, RefusesNothingShortOfMaxThreads) {
  pool_options options = adaptive(1, 3);
  options.queue_capacity = 2;
  // Only this thread may start workers, so that the controller cannot do it instead.
  options.threads = [own = std::this_thread::get_id()](const std::string& /*name*/, task body) {
    if (std::this_thread::get_id() != own) throw std::runtime_error("refused");
    return std::thread(std::move(body));
  };
  test_pool pool(options);
  const gate hold;
  // A start that is about to fail holds a place meanwhile.
  for (int count = 0; count < 5; ++count)
    EXPECT_TRUE(eventually([&] { return !pool.try_execute(hold.waiter()); }));
  ASSERT_TRUE(hold.await_arrivals(3));
  EXPECT_EQ(pool.try_execute(nothing), errc::saturated);
}

TEST(Adaptive, AProducerThatWaitsForRoomLeavesGrowthToTheController) {
  std::atomic<int> started_by_producer{0};
  pool_options options = adaptive(1, 8);
  options.queue_capacity = 1;
  options.on_full = rejection::wait();
  options.threads = [&, producer = std::this_thread::get_id()](const std::string& /*name*/, task body) {
    if (std::this_thread::get_id() == producer) ++started_by_producer;
    return std::thread(std::move(body));
  };
  test_pool pool(options);
  const gate hold;
  for (int count = 0; count < 4; ++count) pool.execute(hold.waiter());
  ASSERT_TRUE(hold.await_arrivals(4));
  EXPECT_EQ(started_by_producer, 1);
}

TEST(Adaptive, TheLibrarysOwnWaitsCountAsBlockingOnlyUnderIt) {
  test_pool full({.core_threads = 1, .queue_capacity = 1, .on_full = rejection::wait()});
  const blocker stuck(full);
  auto unready = full.submit(nothing);
  const std::vector<std::function<void()>> waits{[] { this_task::sleep_for(1ms); },
                                                 [&] { static_cast<void>(unready.wait_for(1ms)); },
                                                 [&] { static_cast<void>(full.wait_idle(1ms)); },
                                                 [&] { static_cast<void>(full.await_termination(1ms)); }};
  for (const growth grow : {growth::queue_first, growth::adaptive}) {
    for (const auto& wait : waits) {
      std::atomic<std::thread::id> waiter;
      std::atomic<bool> replaced_itself{false};
      // The controller is refused, so that it cannot get there first.
      const auto factory = [&, first = std::this_thread::get_id()](const std::string& /*name*/, task body) {
        const bool by_waiter = std::this_thread::get_id() == waiter.load();
        if (!by_waiter && std::this_thread::get_id() != first) throw std::runtime_error("refused");
        if (by_waiter) replaced_itself = true;
        return std::thread(std::move(body));
      };
      test_pool pool({.core_threads = 1, .max_threads = 2, .grow = grow, .threads = factory});
      value_of(pool.submit([&] {
        pool.execute(nothing);
        waiter = std::this_thread::get_id();
        for (int tries = 0; tries < 20 && !replaced_itself; ++tries) wait();
      }));
      EXPECT_EQ(replaced_itself, grow == growth::adaptive);
    }
  }
}

TEST(Adaptive, WorkersThatOnlyComputeLeaveAfterTheKeepAliveThoughWorkWaits) {
  const std::size_t many = (4 * available_cpus()) + 8;
  std::atomic<bool> done{false};
  std::function<void()> compute;
  pool_options options = adaptive(1, many);
  options.keep_alive = 50ms;
  options.queue_capacity = unbounded;
  test_pool pool(options);
  compute = [&] {
    for (const auto end = std::chrono::steady_clock::now() + 1ms; std::chrono::steady_clock::now() < end;) {
    }
    if (!done) static_cast<void>(pool.try_execute(std::ref(compute)));
  };
  gate hold;
  for (std::size_t count = 0; count < many; ++count) pool.execute(hold.waiter());
  ASSERT_TRUE(hold.await_arrivals(many));
  for (std::size_t count = 0; count < 4 * many; ++count) pool.execute(std::ref(compute));
  hold.open();
  EXPECT_TRUE(eventually([&] { return pool.stats().pool_size <= many / 2; }));
  done = true;
  EXPECT_TRUE(pool.wait_idle(patience));
}

}  // namespace
}  // namespace millrace::test
