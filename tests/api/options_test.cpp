#include "support/load.hpp"

#include <optional>
#include <stdexcept>
#include <tuple>

namespace millrace::test {
namespace {

std::string complaint_about(const pool_options& options) {
  return message_thrown_by<std::invalid_argument>([&] { const test_pool pool(options); });
}

using limits = std::pair<std::size_t, std::size_t>;

limits limits_of(const test_pool& pool) { return {pool.config().core_threads, pool.config().max_threads}; }

auto settings_of(const test_pool& pool) {
  const pool_config now = pool.config();
  return std::tuple(now.core_threads, now.max_threads, now.keep_alive.count(), now.allow_core_timeout,
                    now.queue_capacity, now.on_full.kind(), now.grow);
}

TEST(Options, HaveTheseDefaults) {
  const test_pool pool;
  EXPECT_EQ(settings_of(pool), std::tuple(available_cpus(), available_cpus(), 60'000'000'000, false, 1024U,
                                          rejection_kind::abort, growth::queue_first));
  EXPECT_TRUE(pool.name().starts_with("pool-"));
  EXPECT_EQ(pool.config().name, pool.name());
  EXPECT_NE(test_pool().name(), pool.name());
}

TEST(Options, OneThreadLimitImpliesTheOther) {
  EXPECT_EQ(limits_of(test_pool({.core_threads = 7})), limits(7, 7));
  EXPECT_EQ(limits_of(test_pool({.core_threads = 0})), limits(0, 1));
  EXPECT_EQ(limits_of(test_pool({.max_threads = 1})), limits(1, 1));
  EXPECT_EQ(limits_of(test_pool({.max_threads = thread_limit})), limits(available_cpus(), thread_limit));
}

TEST(Options, ABadOneIsNamed) {
  EXPECT_TRUE(mentions(complaint_about({.max_threads = 0}), "max_threads"));
  EXPECT_TRUE(mentions(complaint_about({.max_threads = thread_limit + 1}), "max_threads"));
  EXPECT_TRUE(mentions(complaint_about({.core_threads = static_cast<std::size_t>(-1)}), "core_threads"));
  EXPECT_TRUE(mentions(complaint_about({.core_threads = 3, .max_threads = 2}), "core_threads"));
  EXPECT_TRUE(mentions(complaint_about({.core_threads = 3, .max_threads = 2}), "max_threads"));
  EXPECT_TRUE(mentions(complaint_about({.keep_alive = -1ns}), "keep_alive"));
  EXPECT_TRUE(mentions(complaint_about({.queue = queue_factory()}), "queue"));
  EXPECT_TRUE(mentions(complaint_about({.on_full = rejection_policy(rejection_kind::custom)}), "on_full"));
  EXPECT_TRUE(mentions(complaint_about({.threads = thread_factory()}), "threads"));
  EXPECT_TRUE(mentions(complaint_about({.observers = {nullptr}}), "observers"));
}

TEST(Options, AnEmptyFunctionIsRefusedWithoutBeingCounted) {
  const test_pool pool(one_worker());
  const std::function<void()> empty;
  EXPECT_THROW(pool.execute(empty), std::invalid_argument);
  EXPECT_THROW(pool.execute(task()), std::invalid_argument);
  EXPECT_THROW(pool.submit(empty), std::invalid_argument);
  EXPECT_THROW(std::ignore = pool.try_execute(empty), std::invalid_argument);
  EXPECT_THROW(std::ignore = pool.try_execute(task()), std::invalid_argument);
  EXPECT_THROW(rejection::custom(rejection_policy::handler()), std::invalid_argument);
  EXPECT_EQ(pool.stats().accepted, 0U);
}

TEST(Reconfigure, ChangesWhatItIsGivenAndNothingElse) {
  test_pool pool(one_worker());
  pool.reconfigure({.core_threads = 2,
                    .max_threads = 3,
                    .keep_alive = 4ns,
                    .allow_core_timeout = true,
                    .queue_capacity = 5,
                    .on_full = rejection::discard(),
                    .grow = growth::eager});
  pool.reconfigure({});
  EXPECT_EQ(settings_of(pool), std::tuple(2U, 3U, 4, true, 5U, rejection_kind::discard, growth::eager));
}

TEST(Reconfigure, MovesBothLimitsInOneStep) {
  test_pool pool(one_worker());
  for (const limits& next : {limits(20, 30), limits(40, 50), limits(2, 4)}) {
    pool.reconfigure({.core_threads = next.first, .max_threads = next.second});
    EXPECT_EQ(limits_of(pool), next);
  }
  EXPECT_THROW(pool.reconfigure({.core_threads = 5, .max_threads = 3}), std::invalid_argument);
  EXPECT_EQ(limits_of(pool), limits(2, 4));
}

TEST(Reconfigure, NamesABadValueAndChangesNothing) {
  test_pool pool({.core_threads = 2, .max_threads = 4});
  const auto before = settings_of(pool);
  const auto complaint = [&](pool_update update) {
    update.queue_capacity = 5;
    update.grow = growth::eager;
    return message_thrown_by<std::invalid_argument>([&] { pool.reconfigure(update); });
  };
  EXPECT_TRUE(mentions(complaint({.core_threads = 5}), "core_threads"));
  EXPECT_TRUE(mentions(complaint({.max_threads = 1}), "max_threads"));
  EXPECT_TRUE(mentions(complaint({.core_threads = 0, .max_threads = 0}), "max_threads"));
  EXPECT_TRUE(mentions(complaint({.max_threads = thread_limit + 1}), "max_threads"));
  EXPECT_TRUE(mentions(complaint({.keep_alive = -1s}), "keep_alive"));
  EXPECT_TRUE(mentions(complaint({.threads = thread_factory()}), "threads"));
  EXPECT_EQ(settings_of(pool), before);
}

TEST(Reconfigure, RaisingCoreStartsWorkersForTheBacklogButRaisingMaxDoesNot) {
  test_pool pool(one_worker());
  const blocker busy(pool);
  pool.execute(busy.waiter());
  pool.execute(busy.waiter());
  pool.reconfigure({.max_threads = 8});
  EXPECT_EQ(pool.stats().pool_size, 1U);
  pool.reconfigure({.core_threads = 6});
  EXPECT_TRUE(busy.await_arrivals(3));
  EXPECT_EQ(pool.stats().pool_size, 3U);
}

TEST(Reconfigure, RaisingCoreStartsWorkersForWaitingHandlers) {
  test_pool pool(one_worker());
  const blocker busy(pool);
  pool.post(busy.waiter());
  pool.reconfigure({.core_threads = 2, .max_threads = 2});
  EXPECT_TRUE(busy.await_arrivals(2));
}

TEST(Reconfigure, LoweringMaxEndsIdleWorkersAtOnce) {
  test_pool pool({.core_threads = 4});
  pool.prestart_core_threads();
  pool.reconfigure({.core_threads = 1, .max_threads = 2});
  EXPECT_TRUE(reaches(pool, &pool_stats::pool_size, 2));
}

TEST(Reconfigure, LoweringMaxEndsBusyWorkersAfterTheirTaskDespiteABacklog) {
  test_pool pool({.core_threads = 4});
  blocker busy(pool, 4);
  gate backlog;
  for (int count = 0; count < 4; ++count) pool.execute(backlog.waiter());
  pool.reconfigure({.core_threads = 1, .max_threads = 1});
  EXPECT_EQ(pool.stats().pool_size, 4U);
  busy.open();
  EXPECT_TRUE(reaches(pool, &pool_stats::pool_size, 1));
  backlog.open();
  EXPECT_TRUE(reaches(pool, &pool_stats::completed, 8));
}

TEST(Reconfigure, ANewCapacityHoldsAtOnceAndDropsNothing) {
  test_pool pool(one_worker(2));
  blocker busy(pool);
  EXPECT_EQ(fill(pool, nothing), 2U);
  pool.reconfigure({.queue_capacity = 500});
  EXPECT_EQ(fill(pool, nothing), 498U);
  pool.reconfigure({.queue_capacity = unbounded});
  EXPECT_FALSE(pool.try_execute(nothing));
  pool.reconfigure({.queue_capacity = 3});
  EXPECT_EQ(fill(pool, nothing), 0U);
  EXPECT_EQ(pool.stats().queue_size, 501U);

  busy.open();
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_EQ(pool.stats().completed, 502U);
  const blocker again(pool);
  EXPECT_EQ(fill(pool, nothing), 3U);
}

TEST(Reconfigure, ANewPolicyAndGrowthApplyToTheNextTask) {
  test_pool pool({.core_threads = 1, .max_threads = 2, .queue_capacity = 1});
  const blocker busy(pool);
  pool.reconfigure({.on_full = rejection::discard(), .grow = growth::eager});
  pool.execute(busy.waiter());
  ASSERT_TRUE(busy.await_arrivals(2));
  pool.execute(nothing);
  EXPECT_EQ(error_of(pool.submit(nothing)), errc::saturated);
}

TEST(Stats, CountEachWayThatATaskEnds) {
  test_pool pool(one_worker(2, rejection::discard_oldest()));
  pool.submit([] { throw std::domain_error("failed"); }).wait();
  ASSERT_TRUE(pool.wait_idle(patience));
  blocker busy(pool);
  pool.submit(nothing).cancel();
  for (int count = 0; count < 5; ++count) pool.execute(nothing);
  EXPECT_EQ(pool.try_execute(nothing), errc::saturated);
  EXPECT_EQ(pool.stats().active_threads, 1U);
  pool.stop();
  busy.open();
  pool.join();

  const pool_stats last = pool.stats();
  EXPECT_EQ(last.accepted, 8U);
  EXPECT_EQ(last.completed, 2U);
  EXPECT_EQ(last.failed, 1U);
  EXPECT_EQ(last.cancelled, 1U);
  EXPECT_EQ(last.evicted, 3U);
  EXPECT_EQ(last.abandoned, 2U);
  EXPECT_EQ(last.rejected, 1U);
  EXPECT_EQ(last.active_threads, 0U);
  EXPECT_EQ(last.queue_size, 0U);
}

TEST(WeakPool, GivesAHandleThatSurvivesThePool) {
  std::optional<test_pool> pool(std::in_place, one_worker());
  const weak_pool weak(*pool);
  pool->execute(nothing);
  const std::optional<pool_control> held = weak.lock();
  pool.reset();
  EXPECT_FALSE(weak.lock());
  ASSERT_TRUE(held);
  EXPECT_EQ(held->stats().state, run_state::terminated);
  EXPECT_EQ(held->stats().completed, 1U);
}

}  // namespace
}  // namespace millrace::test
