#include "support/pool_test.hpp"
#include "support/queue_kinds.hpp"

#include <algorithm>
#include <source_location>

namespace millrace::test {
namespace {

const std::string hostile_name = "a\"b\nworker forged\r\x1b[2J\\";

bool is_control(char letter) { return static_cast<unsigned char>(letter) < ' '; }

using Dump = pool_test;

TEST_F(Dump, ShowsWhoSubmittedWhatWhileEveryWorkerIsStuck) {
  scheduled_test_pool pool(wired({.name = "db", .timing = true}));
  gate stuck;
  const auto here = std::source_location::current();
  pool.execute({.name = "query"}, stuck.waiter());
  ASSERT_TRUE(stuck.await_arrivals());
  clock->advance(2s);
  pool.execute({.name = "next"}, nothing);
  pool.post(nothing);
  pool.schedule_at_fixed_rate(10s, 1min, nothing, {.name = "beat"});
  clock->advance(3s);
  pool.execute(nothing);

  const pool_dump dump = pool.dump();
  EXPECT_EQ(dump.name, "db");
  EXPECT_EQ(dump.stats.queue_size, 2U);
  ASSERT_EQ(dump.workers.size(), 1U);
  const worker_snapshot& worker = dump.workers.front();
  EXPECT_TRUE(worker.name.starts_with("db-"));
  EXPECT_EQ(worker.state, worker_state::running);
  ASSERT_TRUE(worker.work && dump.oldest_task && dump.oldest_handler);
  EXPECT_EQ(worker.work->name, "query");
  EXPECT_EQ(worker.work->origin.line(), here.line() + 1);
  EXPECT_EQ(worker.work->elapsed, 5s);
  EXPECT_EQ(dump.oldest_task->name, "next");
  EXPECT_EQ(dump.oldest_task->elapsed, 3s);
  EXPECT_TRUE(dump.oldest_handler->is_handler);
  EXPECT_EQ(dump.oldest_handler->elapsed, 3s);
  ASSERT_EQ(dump.periodic_tasks.size(), 1U);
  EXPECT_EQ(dump.periodic_tasks[0].name, "beat");
  EXPECT_EQ(dump.periodic_tasks[0].period, 1min);
  EXPECT_TRUE(dump.periodic_tasks[0].fixed_rate);
  EXPECT_EQ(dump.periodic_tasks[0].due_in, 7s);

  const std::string line = "dump_test.cpp:" + std::to_string(here.line() + 1);
  for (const std::string& part : strings{worker.name, "running", "query", "next", "beat", line}) {
    EXPECT_TRUE(mentions(to_string(dump), part));
  }
}

TEST_F(Dump, NamesTheSubmittingLineWithNoOptionOn) {
  test_pool pool({.core_threads = 1});
  gate stuck;
  const auto here = std::source_location::current();
  pool.execute(stuck.waiter());
  ASSERT_TRUE(stuck.await_arrivals());
  const auto work = pool.dump().workers.at(0).work;
  ASSERT_TRUE(work);
  EXPECT_EQ(work->origin.line(), here.line() + 1);
  EXPECT_EQ(work->elapsed, std::nullopt);
}

TEST_F(Dump, AnIdlePoolShowsNoWork) {
  test_pool pool(wired());
  EXPECT_TRUE(pool.dump().workers.empty());
  pool.execute({.name = "done"}, nothing);
  advance(pool, 0s);
  EXPECT_TRUE(eventually([&] { return pool.dump().workers.at(0).state == worker_state::parked; }));
  const pool_dump dump = pool.dump();
  EXPECT_FALSE(dump.workers.at(0).work || dump.oldest_task || dump.oldest_handler);
}

TEST_F(Dump, TheOldestTaskIsTheLongestWaitingLiveOne) {
  for (const queue_kind& kind : queue_kinds()) {
    if (std::string_view(kind.name) == "user") continue;  // It has no visit_oldest().
    SCOPED_TRACE(kind.name);
    test_pool pool(wired({.queue = kind.make()}));
    const blocker stuck(pool);
    auto cancelled = pool.submit({.name = "cancelled"}, nothing);
    pool.execute({.name = "oldest", .priority = 1}, nothing);
    pool.execute({.name = "urgent", .priority = 2}, nothing);
    pool.execute({.name = "idle", .priority = 0}, nothing);
    cancelled.cancel();
    EXPECT_EQ(pool.dump().oldest_task.value_or(work_snapshot()).name, "oldest");
  }
}

TEST_F(Dump, ListsAPeriodicTaskDuringItsRunAndNotAfterItsEnd) {
  scheduled_test_pool pool(wired());
  gate hold;
  periodic series = pool.schedule_with_fixed_delay(0s, 1s, hold.waiter());
  ASSERT_TRUE(hold.await_arrivals());
  EXPECT_EQ(pool.dump().periodic_tasks.at(0).due_in, std::nullopt);
  hold.open();
  advance(pool, 0s);
  EXPECT_EQ(pool.dump().periodic_tasks.at(0).runs, 1U);
  EXPECT_FALSE(pool.dump().periodic_tasks.at(0).fixed_rate);
  series.cancel();
  EXPECT_TRUE(pool.dump().periodic_tasks.empty());
}

TEST_F(Dump, ATaskSeesItselfAgainAfterRunningItsChild) {
  test_pool pool(wired());
  const auto running = [&] { return pool.dump().workers.at(0).work.value().name; };
  auto names = pool.submit({.name = "parent"}, [&] {
    const std::string inner = pool.submit({.name = "child"}, running).get();
    return strings{inner, running()};
  });
  EXPECT_EQ(value_of(names), (strings{"child", "parent"}));
}

TEST_F(Dump, NeverShowsATornNameWhileTasksComeAndGo) {
  const strings names{std::string(100, 'x'), std::string(60, 'y')};
  test_pool pool({.core_threads = 2, .timing = true});
  for (std::size_t round = 0; round < 500; ++round) {
    pool.execute({.name = names[round % 2]}, nothing);
    for (const worker_snapshot& worker : pool.dump().workers) {
      // A worker between two tasks has no name to show.
      const std::string shown = worker.work.value_or(work_snapshot()).name;
      ASSERT_TRUE(shown.empty() || shown == names[0] || shown == names[1]) << shown;
    }
  }
}

TEST_F(Dump, HostileNamesStayText) {
  const auto text_with = [&](const std::string& name) {
    scheduled_test_pool pool(wired({.name = name}));
    gate stuck;
    pool.execute({.name = name}, stuck.waiter());
    EXPECT_TRUE(stuck.await_arrivals());
    pool.execute({.name = name}, nothing);
    pool.schedule_at_fixed_rate(1s, 1s, nothing, {.name = name});
    const watchdog_report report{.pool = name, .worker = name, .work = work_snapshot{.name = name}};
    return to_string(pool.dump()) + to_string(report);
  };
  const std::string hostile = text_with(hostile_name);
  EXPECT_EQ(std::ranges::count_if(hostile, is_control),
            std::ranges::count_if(text_with("plain"), is_control));
  EXPECT_FALSE(mentions(hostile, "a\"b"));
  EXPECT_TRUE(mentions(hostile, "worker forged"));
}

}  // namespace
}  // namespace millrace::test
