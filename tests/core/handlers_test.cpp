#include "support/load.hpp"

#include <algorithm>
#include <numeric>

namespace millrace::test {
namespace {

TEST(Handlers, AFullPoolTakesThemAndKeepsTheirOrder) {
  journal<int> ran;
  std::vector<int> ids(5000);
  std::iota(ids.begin(), ids.end(), 0);
  test_pool pool(one_worker(1));
  blocker busy(pool);
  pool.execute(nothing);
  for (const int id : ids) pool.post(ran.adder(id));
  EXPECT_EQ(pool.stats().pending_handlers, ids.size());
  EXPECT_EQ(pool.stats().queue_size, 1U);

  busy.open();
  pool.join();
  EXPECT_EQ(ran.entries(), ids);
  const pool_stats after = pool.stats();
  EXPECT_EQ(after.handlers_completed, ids.size());
  EXPECT_EQ(after.pending_handlers, 0U);
  EXPECT_EQ(after.accepted, 2U);
  EXPECT_EQ(after.completed, 2U);
  EXPECT_EQ(after.rejected, 0U);
}

TEST(Handlers, TakeNoPlaceInTheTaskQueue) {
  const test_pool pool(one_worker(3));
  const blocker busy(pool);
  for (int count = 0; count < 10; ++count) pool.post(nothing);
  EXPECT_EQ(fill(pool, nothing), 3U);
}

TEST(Handlers, RunOnAWorkerOfTheirOwnPool) {
  journal<bool> seen;
  const test_pool other(one_worker());
  const test_pool pool(one_worker());
  pool.post([&] { seen.add(pool.running_in_this_thread() && !other.running_in_this_thread()); });
  ASSERT_TRUE(seen.await_size(1));
  EXPECT_TRUE(seen.entries().front());
  EXPECT_FALSE(pool.running_in_this_thread());
}

TEST(Handlers, AreStillAcceptedAfterShutdown) {
  journal<int> ran;
  test_pool pool(one_worker());
  blocker busy(pool);
  pool.shutdown();
  pool.post([&] {
    ran.add(1);
    pool.post(ran.adder(2));
  });
  busy.open();
  pool.join();
  EXPECT_EQ(ran.entries(), (std::vector{1, 2}));
}

TEST(Handlers, NeverRunAfterStopAndDieWithThePool) {
  const auto runs = std::make_shared<int>(0);
  {
    test_pool pool(one_worker());
    blocker busy(pool);
    pool.post([runs] { ++*runs; });
    pool.stop();
    pool.post([runs] { ++*runs; });
    busy.open();
    pool.join();
    pool.post([runs, last_words = on_destruction([&pool, runs] { pool.post([runs] { ++*runs; }); })] {});
  }
  EXPECT_EQ(*runs, 0);
  EXPECT_EQ(runs.use_count(), 1);
}

/// The pool's size after each of seven blocking handlers.
std::vector<std::size_t> sizes_while_posting(growth grow) {
  const test_pool pool({.core_threads = 2, .max_threads = 4, .queue_capacity = 2, .grow = grow});
  const gate held;
  std::vector<std::size_t> pool_sizes;
  for (int count = 0; count < 7; ++count) {
    pool.post(held.waiter());
    pool_sizes.push_back(pool.stats().pool_size);
    EXPECT_TRUE(held.await_arrivals(pool_sizes.back()));
  }
  EXPECT_EQ(pool.stats().pending_handlers, 3U);
  return pool_sizes;
}

TEST(Handlers, GrowThePoolByTheSameStepsAsTasks) {
  EXPECT_EQ(sizes_while_posting(growth::queue_first), (std::vector<std::size_t>{1, 2, 2, 2, 3, 4, 4}));
  EXPECT_EQ(sizes_while_posting(growth::eager), (std::vector<std::size_t>{1, 2, 3, 4, 4, 4, 4}));
}

TEST(Handlers, GetAWorkerWithNoCoreThreads) {
  const test_pool pool({.core_threads = 0, .max_threads = 2});
  pool.post(nothing);
  EXPECT_TRUE(reaches(pool, &pool_stats::handlers_completed, 1));
}

TEST(Handlers, OnePostedByAStuckWorkerWakesAnother) {
  test_pool pool({.core_threads = 2});
  pool.prestart_core_threads();
  ASSERT_TRUE(pool.wait_idle(patience));
  const gate held;
  pool.post([&pool, wait = held.waiter()] {
    pool.post(wait);
    wait();
  });
  EXPECT_TRUE(held.await_arrivals(2));
}

TEST(Fairness, EachTaskIsFollowedByAHandlerThatWaits) {
  std::string order;
  test_pool pool(one_worker());
  blocker busy(pool);
  for (int count = 0; count < 100; ++count) {
    pool.execute([&] {
      order += 't';
      pool.post([&] { order += 'h'; });
    });
  }
  busy.open();
  pool.join();
  ASSERT_EQ(order.size(), 200U);
  EXPECT_EQ(order.find("tt"), std::string::npos) << order;
}

TEST(Fairness, SoIsATaskThatThrows) {
  for (const after_throw policy : {after_throw::replace_worker, after_throw::keep_worker}) {
    std::string order;
    test_pool pool(
        {.max_threads = 1, .on_uncaught = [](const std::exception_ptr& /*error*/) {}, .on_throw = policy});
    blocker busy(pool);
    for (int count = 0; count < 3; ++count) {
      pool.execute([&] {
        order += 't';
        pool.post([&] { order += 'h'; });
        throw std::runtime_error("the task failed");
      });
    }
    busy.open();
    pool.join();
    EXPECT_EQ(order, "ththth");
  }
}

// The sleep is only a lower bound on the handlers' turn. TimeShare.* test its exact length.
TEST(Fairness, AChainOfHandlersRunsToItsEndAfterALongTaskOrADueOne) {
  for (const bool due : {false, true}) {
    int steps = 0;
    std::function<void()> step;
    scheduled_test_pool pool(one_worker());
    step = [&] {
      if (++steps < 100) pool.post(step);
    };
    const auto long_task = [&] {
      pool.post(step);
      auto next = pool.submit([&] { return steps; });
      this_task::sleep_for(300ms);
      return next;
    };
    EXPECT_EQ((due ? pool.schedule(0s, long_task) : pool.submit(long_task)).get().get(), 100);
  }
}

TEST(Fairness, AHandlerThatRepostsItselfStarvesNoTask) {
  int tasks = 0;
  std::function<void()> repost;
  scheduled_test_pool pool(one_worker());
  repost = [&] {
    if (tasks < 100) pool.post(repost);
  };
  pool.post(repost);
  const scoped_periodic overdue = pool.schedule_at_fixed_rate(0s, 1ns, nothing);
  for (int count = 0; count < 99; ++count) pool.execute([&] { ++tasks; });
  EXPECT_TRUE(pool.submit([&] { ++tasks; }).wait_for(patience));
}

TEST(TrackedWork, DelaysTerminationAndKeepsTheWorkers) {
  test_pool pool({.core_threads = 3});
  pool.prestart_core_threads();
  auto first = pool.track_work();
  auto second = pool.track_work();
  pool.shutdown();
  ASSERT_TRUE(pool.wait_idle(patience));
  first.reset();
  EXPECT_FALSE(pool.await_termination(5ms));
  pool.post(nothing);
  EXPECT_TRUE(reaches(pool, &pool_stats::handlers_completed, 1));
  EXPECT_EQ(pool.stats().pool_size, 3U);
  second.reset();
  EXPECT_TRUE(pool.await_termination(patience));
}

TEST(TrackedWork, KeepsAPoolWithNoWorkerOpenForHandlers) {
  test_pool pool(one_worker());
  auto work = pool.track_work();
  pool.shutdown();
  EXPECT_FALSE(pool.is_terminated());
  pool.post([work = std::move(work)] {});
  ASSERT_TRUE(pool.await_termination(patience));
  EXPECT_EQ(pool.stats().handlers_completed, 1U);
}

TEST(TrackedWork, EndingItTerminatesAPoolWithNoWorker) {
  test_pool pool(one_worker());
  auto work = pool.track_work();
  pool.shutdown();
  work.reset();
  EXPECT_TRUE(eventually([&] { return pool.is_terminated(); }));
}

TEST(TrackedWork, DelaysNeitherWaitIdleNorAStoppedPool) {
  test_pool pool(one_worker());
  const auto work = pool.track_work();
  pool.execute(nothing);
  EXPECT_TRUE(pool.wait_idle(patience));
  pool.stop();
  EXPECT_TRUE(pool.await_termination(patience));
}

TEST(TrackedWork, DoesNotDelayTheDestructor) {
  bool ran = false;
  {
    const test_pool pool(one_worker());
    detail::work_started(pool.core());  // Never finished, as with a read that nobody answers.
    pool.execute([&] { ran = true; });
  }
  EXPECT_TRUE(ran);
}

}  // namespace
}  // namespace millrace::test
