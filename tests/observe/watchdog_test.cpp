#include "base/os/os.hpp"
#include "support/fallible_threads.hpp"
#include "support/pool_test.hpp"
#include "support/queue_kinds.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <source_location>

namespace millrace::test {
namespace {

class Watchdog : public pool_test {
 protected:
  pool_options watched(watchdog_options checks, std::size_t threads = 1) {
    checks.on_report = [this](const watchdog_report& report) { reports.add(report); };
    return wired({.name = "db", .core_threads = threads, .watchdog = std::move(checks)});
  }

  /// Moves the clock, and waits until the watchdog has looked. `wait_idle()` would wait for a stuck task too.
  void pass(test_pool& pool, std::chrono::seconds time) {
    // One thread serves the deadlines and the watchdog, earliest first. Every worker must be busy.
    auto witness = pool.submit({.max_wait = time}, nothing);
    clock->advance(time);
    EXPECT_EQ(error_of(witness), errc::expired);
    // A check left over from an earlier time may have found that one. The next comes after the watchdog.
    auto second_witness = pool.submit({.max_wait = 0s}, nothing);
    EXPECT_EQ(error_of(second_witness), errc::expired);
  }

  journal<watchdog_report> reports;
};

TEST_F(Watchdog, ReportsEachLongTaskOnceAndNotEarly) {
  test_pool pool(watched({.long_task = 10s, .stalled_backlog = {}}, 2));
  gate stuck;
  const auto here = std::source_location::current();
  pool.execute({.name = "first"}, stuck.waiter());
  ASSERT_TRUE(stuck.await_arrivals(1));
  clock->advance(5s);
  pool.execute({.name = "second"}, stuck.waiter());
  ASSERT_TRUE(stuck.await_arrivals(2));
  pass(pool, 4s);
  EXPECT_EQ(reports.size(), 0U);
  pass(pool, 2s);
  EXPECT_EQ(reports.size(), 1U);
  for (int look = 0; look < 5; ++look) pass(pool, 10s);
  const auto all = reports.entries();
  ASSERT_EQ(all.size(), 2U);
  EXPECT_EQ(all[0].kind, trouble::long_task);
  EXPECT_EQ(all[0].pool, "db");
  EXPECT_NE(all[0].worker, all[1].worker);
  EXPECT_EQ(all[0].work.value().origin.line(), here.line() + 1);
  EXPECT_EQ(all[0].work.value().elapsed, 11s);
  EXPECT_EQ(all[1].work.value().name, "second");
  EXPECT_TRUE(mentions(to_string(all[0]), "first"));
  EXPECT_TRUE(mentions(to_string(all[0]), "watchdog_test.cpp:" + std::to_string(here.line() + 1)));
}

TEST_F(Watchdog, ReportsALongTaskOnceThoughItRunsALongChild) {
  test_pool pool(watched({.long_task = 10s, .stalled_backlog = {}}));
  std::array<gate, 3> stages;
  pool.execute({.name = "parent"},
               [&, before = stages[0].waiter(), child = stages[1].waiter(), after = stages[2].waiter()] {
                 before();
                 pool.submit({.name = "child"}, child).get();
                 after();
               });
  for (gate& stage : stages) {
    ASSERT_TRUE(stage.await_arrivals());
    pass(pool, 20s);
    stage.open();
  }
  strings names;
  for (const watchdog_report& report : reports.entries()) names.push_back(report.work.value().name);
  EXPECT_EQ(names, (strings{"parent", "child"}));
}

TEST_F(Watchdog, ReportsALongHandlerAndALongPeriodicRun) {
  scheduled_test_pool pool(watched({.long_task = 10s, .stalled_backlog = {}}, 2));
  gate stuck;
  pool.post(stuck.waiter());
  ASSERT_TRUE(stuck.await_arrivals(1));
  pool.schedule_at_fixed_rate(5s, 1h, stuck.waiter(), {.name = "beat"});
  clock->advance(5s);
  ASSERT_TRUE(stuck.await_arrivals(2));
  pass(pool, 6s);
  pass(pool, 6s);
  const auto all = reports.entries();
  ASSERT_EQ(all.size(), 2U);
  EXPECT_TRUE(all[0].work.value().is_handler);
  EXPECT_EQ(all[1].work.value().name, "beat");
}

TEST_F(Watchdog, ReportsAScheduledTaskThatIsOverdue) {
  scheduled_test_pool pool(watched({.long_task = {}, .stalled_backlog = 10s}));
  const blocker stuck(pool);
  pool.schedule_at_fixed_rate(1min, 1h, nothing, {.name = "beat"});
  clock->advance(1min);
  pass(pool, 9s);
  EXPECT_EQ(reports.size(), 0U);
  pass(pool, 2s);
  ASSERT_TRUE(reports.await_size(1));
  pass(pool, 20s);
  ASSERT_EQ(reports.size(), 1U);
  EXPECT_EQ(reports.entries()[0].work.value().name, "beat");
  EXPECT_EQ(reports.entries()[0].work.value().elapsed, 11s);
  EXPECT_EQ(pool.dump().oldest_task.value().name, "beat");
}

TEST_F(Watchdog, TakesAStackForALongTaskAndForADumpThatAsksAndReportsWithoutOneThatFails) {
  std::atomic<int> reads{0};
  pool_options options = watched({.long_task = 10s, .stalled_backlog = {}}, 2);
  options.stacks = [&reads](int /*thread*/) {
    if (++reads > 2) fail();
    return std::vector<stack_frame>(100, {"read\nforged", "prices.cpp", 7});
  };
  test_pool pool(options);
  const blocker stuck(pool);
  EXPECT_TRUE(pool.dump().workers.at(0).stack.empty());
  if (detail::os::own_thread().number == 0) GTEST_SKIP() << "this system does not number its threads";
  EXPECT_EQ(pool.dump({.stacks = true}).workers.at(0).stack.size(), 64U);
  clock->advance(1s);
  const blocker later(pool);
  clock->advance(9s);
  ASSERT_TRUE(reports.await_size(1));
  EXPECT_TRUE(mentions(to_string(reports.entries()[0]), "\n    in read\\nforged at prices.cpp:7\n"));
  ASSERT_TRUE(eventually([&] {
    clock->advance(1s);
    return reports.size() == 2;
  }));
  EXPECT_TRUE(reports.entries()[1].stack.empty());
}

TEST_F(Watchdog, ShowsNoStackOfAWorkerThatHasGoneOnToAnotherTask) {
  if (detail::os::own_thread().number == 0) GTEST_SKIP() << "this system does not number its threads";
  std::function<void()> while_reading;
  test_pool pool(wired({.stacks = [&](int /*thread*/) {
    while_reading();
    return std::vector<stack_frame>(1);
  }}));
  blocker first(pool);
  gate second;
  pool.execute(second.waiter());
  while_reading = [&] {
    first.open();
    EXPECT_TRUE(second.await_arrivals());
  };
  EXPECT_TRUE(pool.dump({.stacks = true}).workers.at(0).stack.empty());
  EXPECT_EQ(pool.dump({.stacks = true}).workers.at(0).stack.size(), 1U);
}

TEST_F(Watchdog, ReportsOneStallThoughItsOldestTasksExpire) {
  test_pool pool(watched({.long_task = {}, .stalled_backlog = 10s}));
  const blocker stuck(pool);
  for (int round = 0; round < 4; ++round) {
    pool.execute({.max_wait = 20s}, nothing);
    pass(pool, 7s);
    pass(pool, 7s);
  }
  ASSERT_TRUE(reports.await_size(1));
  EXPECT_EQ(reports.size(), 1U);
}

TEST_F(Watchdog, ReportsAStalledBacklogOnceEachTime) {
  test_pool pool(watched({.long_task = {}, .stalled_backlog = 10s}));
  for (std::size_t episode = 1; episode <= 2; ++episode) {
    blocker stuck(pool);
    pool.execute({.name = "starved"}, nothing);
    pool.execute(nothing);
    for (int look = 0; look < 5; ++look) pass(pool, 20s);
    ASSERT_EQ(reports.size(), episode);
    const watchdog_report report = reports.entries().back();
    EXPECT_EQ(report.kind, trouble::stalled_backlog);
    EXPECT_GE(report.backlog, 2U);
    EXPECT_EQ(report.work.value().name, "starved");
    stuck.open();
    advance(pool, 0s);
  }
}

TEST_F(Watchdog, ReportsAHandlerForWhichNoWorkerCanBeStarted) {
  fallible_threads threads;
  pool_options options = watched({.long_task = {}, .stalled_backlog = 10s});
  options.threads = threads.factory();
  test_pool pool(std::move(options));
  threads.fail();
  pool.post(nothing);
  clock->advance(20s);
  ASSERT_TRUE(eventually([&] { return reports.size() == 1; }));
  EXPECT_EQ(reports.entries()[0].kind, trouble::stalled_backlog);
}

TEST_F(Watchdog, ReportsAStallInAQueueThatCannotShowItsOldestTask) {
  pool_options options = watched({.long_task = {}, .stalled_backlog = 10s});
  options.queue = [] { return std::make_unique<deque_queue>(); };
  test_pool pool(std::move(options));
  const blocker stuck(pool);
  pool.execute(nothing);
  for (int look = 0; look < 5; ++look) pass(pool, 20s);
  ASSERT_EQ(reports.size(), 1U);
  EXPECT_FALSE(reports.entries()[0].work);
  EXPECT_TRUE(mentions(to_string(reports.entries()[0]), "db"));
}

TEST_F(Watchdog, ReportsAHandlerLanePastItsThresholdOnceEachTime) {
  test_pool pool(watched({.long_task = {}, .stalled_backlog = {}, .handler_backlog = 10}));
  for (std::size_t episode = 1; episode <= 2; ++episode) {
    blocker stuck(pool);
    for (int each = 0; each < 4; ++each) pool.post(nothing);
    pass(pool, 20s);
    for (int each = 0; each < 6; ++each) pool.post(nothing);
    pass(pool, 20s);
    EXPECT_EQ(reports.size(), episode - 1);
    for (int each = 0; each < 10; ++each) pool.post(nothing);
    ASSERT_TRUE(reports.await_size(episode)) << "it needs no time to pass";
    for (int look = 0; look < 5; ++look) pass(pool, 20s);
    ASSERT_EQ(reports.size(), episode);
    EXPECT_EQ(reports.entries().back().kind, trouble::handler_backlog);
    EXPECT_GT(reports.entries().back().backlog, 10U);
    stuck.open();
    advance(pool, 0s);
  }
}

TEST_F(Watchdog, IsSilentAboutAnIdlePoolAndABacklogThatMoves) {
  test_pool pool(watched({}));
  pool.prestart_core_threads();
  advance(pool, 1h);
  std::array<gate, 10> turns;
  for (const gate& turn : turns) pool.execute(turn.waiter());
  for (gate& turn : turns) {
    ASSERT_TRUE(turn.await_arrivals());
    pass(pool, 9s);
    turn.open();
  }
  advance(pool, 0s);
  advance(pool, 1h);
  EXPECT_EQ(reports.size(), 0U);
}

TEST_F(Watchdog, StillReportsATaskThatHoldsUpAShutdown) {
  for (const auto close : {&test_pool::shutdown, &test_pool::stop}) {
    const std::size_t before = reports.size();
    test_pool pool(watched({}));
    const blocker stuck(pool);
    (pool.*close)();
    clock->advance(20s);
    EXPECT_TRUE(reports.await_size(before + 1));
  }
}

TEST_F(Watchdog, ItsCallbackMayTakeADumpAndThrow) {
  test_pool* self = nullptr;
  const auto dump_and_throw = [&](const watchdog_report& /*report*/) {
    EXPECT_EQ(self->dump().stats.active_threads, 1U);
    fail();
  };
  test_pool pool(wired({.watchdog = watchdog_options{.on_report = dump_and_throw}}));
  self = &pool;
  const blocker stuck(pool);
  pool.execute(nothing);
  pass(pool, 20s);
  EXPECT_EQ(uncaught.entries(), strings(2, "boom")) << "for the long task and for the backlog";
}

TEST_F(Watchdog, ByDefaultWritesOneLine) {
  test_pool pool(wired({.name = "db", .watchdog = watchdog_options{.stalled_backlog = {}}}));
  gate stuck;
  pool.execute({.name = "two\nlines"}, stuck.waiter());
  ASSERT_TRUE(stuck.await_arrivals());
  testing::internal::CaptureStderr();
  pass(pool, 20s);
  const std::string written = testing::internal::GetCapturedStderr();
  EXPECT_EQ(std::ranges::count(written, '\n'), 1);
  EXPECT_TRUE(mentions(written, "lines"));
}

TEST_F(Watchdog, AThresholdThatIsNotPositiveIsRefusedByName) {
  const auto refusal = [](watchdog_options bad) {
    return message_thrown_by<std::invalid_argument>([&] { test_pool pool({.watchdog = std::move(bad)}); });
  };
  EXPECT_TRUE(mentions(refusal({.long_task = 0s}), "long_task"));
  EXPECT_TRUE(mentions(refusal({.stalled_backlog = -1s}), "stalled_backlog"));
}

}  // namespace
}  // namespace millrace::test
