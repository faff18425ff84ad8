#include "support/pool_test.hpp"

#include <climits>
#include <mutex>

namespace millrace::test {
namespace {

using QueueOrder = pool_test;

TEST_F(QueueOrder, PriorityRunsTheMostUrgentFirstWithTiesInOrder) {
  test_pool pool(wired({.queue = queues::priority()}));
  blocker busy(pool);
  pool.execute({.priority = INT_MIN}, ran.adder(6));
  pool.execute(ran.adder(4));
  for (const int each : {1, 2, 3}) pool.execute({.priority = 5}, ran.adder(each));
  pool.execute({.priority = 0}, ran.adder(5));
  pool.execute({.priority = INT_MAX}, ran.adder(0));
  busy.open();
  advance(pool, 0s);
  EXPECT_EQ(ran.entries(), count_to(7));
}

TEST_F(QueueOrder, PriorityEvictsTheLeastUrgentAndShutdownNowKeepsTheOrder) {
  test_pool pool(
      wired({.queue_capacity = 3, .queue = queues::priority(), .on_full = rejection::discard_oldest()}));
  const blocker busy(pool);
  pool.execute({.priority = 2}, nothing);
  auto least = pool.submit({.priority = 1}, nothing);
  pool.execute({.priority = 4}, nothing);
  pool.execute({.priority = 3}, nothing);
  EXPECT_EQ(error_of(least), errc::evicted);
  for (const task& work : pool.shutdown_now()) ran.add(work.priority());
  EXPECT_EQ(ran.entries(), (numbers{4, 3, 2}));
}

TEST_F(QueueOrder, FifoIgnoresPriority) {
  test_pool pool(wired());
  blocker busy(pool);
  for (const int each : count_to(3)) pool.execute({.priority = each}, ran.adder(each));
  busy.open();
  advance(pool, 0s);
  EXPECT_EQ(ran.entries(), count_to(3));
}

TEST_F(QueueOrder, WorkStealingRunsAWorkersOwnNewestFirst) {
  test_pool pool(wired({.queue = queues::work_stealing()}));
  pool.execute([&] {
    for (const int each : count_to(3)) pool.execute(ran.adder(each));
  });
  advance(pool, 0s);
  EXPECT_EQ(ran.entries(), (numbers{2, 1, 0}));
}

TEST_F(QueueOrder, WorkStealingKeepsAnotherPoolsTasksOutOfAWorkersDeque) {
  test_pool target(wired({.queue = queues::work_stealing()}));
  test_pool source(wired({.queue = queues::work_stealing()}));
  source.execute([&] {
    for (const int each : count_to(3)) {
      target.execute([&, each] { ran.add(target.running_in_this_thread() ? each : -1); });
    }
  });
  ASSERT_TRUE(ran.await_size(3));
  EXPECT_EQ(ran.entries(), count_to(3));
}

/// Runs the newest task first, and sacrifices the oldest.
class stack_queue final : public task_queue {
 public:
  void push(task work) override {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(work));
  }
  task try_pop() override { return take(true); }
  task try_evict() override { return take(false); }
  void purge() override {}

 private:
  task take(bool newest) {
    const std::lock_guard lock(mutex_);
    if (tasks_.empty()) return {};
    const auto chosen = newest ? tasks_.end() - 1 : tasks_.begin();
    task work = std::move(*chosen);
    tasks_.erase(chosen);
    return work;
  }

  std::mutex mutex_;
  std::vector<task> tasks_;
};

TEST_F(QueueOrder, AUsersQueueChoosesWhatRunsAndWhatIsEvicted) {
  test_pool pool(wired({.queue_capacity = 3,
                        .queue = [] { return std::make_unique<stack_queue>(); },
                        .on_full = rejection::discard_oldest()}));
  blocker busy(pool);
  for (const int each : count_to(4)) pool.execute(ran.adder(each));
  busy.open();
  advance(pool, 0s);
  EXPECT_EQ(ran.entries(), (numbers{3, 2, 1}));
}

TEST_F(QueueOrder, AFactoryThatMakesNoQueueIsRefusedByName) {
  const queue_factory null_queue = [] { return std::unique_ptr<task_queue>(); };
  for (const queue_factory& bad : {queue_factory(), null_queue}) {
    EXPECT_TRUE(
        mentions(message_thrown_by<std::invalid_argument>([&] { test_pool pool({.queue = bad}); }), "queue"));
  }
}

}  // namespace
}  // namespace millrace::test
