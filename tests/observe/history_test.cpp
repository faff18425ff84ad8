// What a dump remembers of periodic tasks and of tenants.

#include "support/pool_test.hpp"

#include <algorithm>
#include <atomic>

namespace millrace::test {
namespace {

using History = pool_test;

TEST_F(History, APeriodicTaskShowsItsFailuresAndItsLastSuccess) {
  std::atomic<bool> is_broken{false};
  scheduled_test_pool pool(wired());
  const wall_time start = clock->wall_now();
  pool.schedule_at_fixed_rate(1h, 1h,
                              [&] {
                                if (is_broken) throw std::runtime_error("disk\nfull");
                              },
                              {.name = "backup", .continue_after_error = true});
  EXPECT_FALSE(pool.periodic_tasks().at(0).last_success);
  advance(pool, 1h);
  is_broken = true;
  advance(pool, 2h);

  periodic_snapshot shown = pool.periodic_tasks().at(0);
  EXPECT_EQ(shown.runs, 3U);
  EXPECT_EQ(shown.failures, 2U);
  EXPECT_EQ(shown.failures_in_a_row, 2U);
  EXPECT_EQ(shown.last_error, "disk\nfull");
  EXPECT_EQ(shown.scheduled_at, start);
  EXPECT_EQ(shown.last_success, start + 1h);
  EXPECT_FALSE(shown.ended_by_error);
  EXPECT_TRUE(mentions(to_string(pool.dump()),
                       R"(failures 2 (2 in a row), last error "disk\nfull", last success at )"));

  is_broken = false;
  advance(pool, 1h);
  shown = pool.periodic_tasks().at(0);
  EXPECT_EQ(shown.failures, 2U);
  EXPECT_EQ(shown.failures_in_a_row, 0U);
  EXPECT_EQ(shown.last_success, start + 4h);
}

TEST_F(History, TheLatestSeriesThatAnErrorEndedStayListedUntilTheyAreScheduledAgain) {
  scheduled_test_pool pool(wired());
  const auto schedule = [&](int job) {
    return pool.schedule_at_fixed_rate(1h, 1h, fail, {.name = std::to_string(job)});
  };
  for (int job = 0; job < 20; ++job) schedule(job);
  schedule(20).cancel();
  advance(pool, 1h);

  const auto ended = pool.periodic_tasks();
  ASSERT_EQ(ended.size(), 16U);
  EXPECT_EQ(ended.front().name, "19");
  EXPECT_EQ(ended.back().name, "4");
  EXPECT_TRUE(ended.front().ended_by_error);
  EXPECT_EQ(ended.front().last_error, "boom");
  EXPECT_TRUE(mentions(to_string(pool.dump()), "runs 1, ended by an error\n"));

  schedule(19);
  EXPECT_EQ(std::ranges::count(pool.periodic_tasks(), "19", &periodic_snapshot::name), 1);
  EXPECT_FALSE(pool.periodic_tasks().back().ended_by_error);
}

TEST_F(History, ATriggerThatThrowsEndsItsSeriesByAnError) {
  scheduled_test_pool pool(wired());
  const trigger once = [first = clock->wall_now() + 1h](wall_time after) {
    if (after >= first) throw std::runtime_error("no calendar");
    return std::optional(first);
  };
  const periodic series = pool.schedule_by(once, nothing);
  clock->advance(1h);
  ASSERT_TRUE(series.finished().wait_for(patience));
  EXPECT_TRUE(pool.periodic_tasks().at(0).ended_by_error);
  EXPECT_EQ(pool.periodic_tasks().at(0).last_error, "no calendar");
}

TEST_F(History, AFailingSeriesIsShownAmongThousands) {
  scheduled_test_pool pool(wired());
  for (int beat = 0; beat < 3000; ++beat) pool.schedule_at_fixed_rate(2h, 1h, nothing);
  pool.schedule_at_fixed_rate(1h, 1h, fail, {.name = "sick", .continue_after_error = true});
  advance(pool, 1h);
  const pool_dump dump = pool.dump();
  ASSERT_EQ(dump.periodic_tasks.size(), 100U);
  EXPECT_EQ(dump.periodic_tasks[0].name, "sick");
  EXPECT_EQ(dump.other_periodic_tasks, 2901U);
  EXPECT_TRUE(mentions(to_string(dump), "and 2901 more periodic tasks\n"));
}

TEST_F(History, ANoisyTenantWithNoWeightIsNamedAmongThousandsThoughItHasNoTaskNow) {
  test_pool pool(wired({.queue = queues::fair({.weights = {{"gold", 2}}})}));
  const auto run = [&](const std::string& tenant, std::chrono::milliseconds length) {
    pool.submit({.tenant = tenant}, [&] { clock->advance(length); }).get();
  };
  for (int client = 0; client < 2000; ++client) {
    run(std::to_string(client), 1ms);
    if (client % 10 == 0) run("noisy", 20ms);
  }
  run("gold", 1min);
  const pool_dump dump = pool.dump();
  ASSERT_EQ(dump.busiest_tenants.size(), 10U);
  EXPECT_EQ(dump.busiest_tenants[0].name, "noisy");
  EXPECT_EQ(dump.busiest_tenants[0].completed, 200U);
  EXPECT_EQ(std::ranges::count(dump.busiest_tenants, "gold", &tenant_stats::name), 0);
  EXPECT_EQ(pool.tenants().size(), 2U);
}

TEST_F(History, ATenantThatFloodsAStuckPoolIsNamedFirst) {
  test_pool pool(wired({.queue = queues::fair({.max_queued = 30}), .on_full = rejection::discard()}));
  const blocker stuck(pool);
  for (int client = 0; client < 200; ++client) pool.execute({.tenant = std::to_string(client)}, nothing);
  for (int task = 0; task < 20; ++task) pool.execute({.tenant = "flood"}, nothing);
  EXPECT_EQ(pool.dump().busiest_tenants.at(0).queued, 20U);
  for (int task = 0; task < 20; ++task) pool.execute({.tenant = "flood"}, nothing);
  const tenant_stats first = pool.dump().busiest_tenants.at(0);
  EXPECT_EQ(first.name, "flood");
  EXPECT_EQ(first.queued, 30U);
  EXPECT_EQ(first.rejected, 10U);
}

}  // namespace
}  // namespace millrace::test
