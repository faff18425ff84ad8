#include "support/load.hpp"

#include <set>
#include <stdexcept>
#include <system_error>
#include <tuple>

namespace millrace::test {
namespace {

using boost::system::error_code;

void must_not_run() { ADD_FAILURE() << "a refused task ran"; }

TEST(Errc, EachCodeIsAnErrorWithItsOwnMessage) {
  std::set<std::string> messages{error_category().message(99)};
  int value = 0;
  for (const error_code code : {errc::saturated, errc::shut_down, errc::no_thread, errc::evicted,
                                errc::expired, errc::would_deadlock}) {
    EXPECT_EQ(code.value(), ++value);
    EXPECT_TRUE(code.failed());
    EXPECT_STREQ(code.category().name(), "millrace");
    EXPECT_TRUE(messages.insert(code.message()).second) << code.message();
    EXPECT_EQ(std::error_code(code).message(), code.message());
  }
}

TEST(RejectedExecution, NamesThePoolItsSizesAndTheCause) {
  test_pool pool({.name = "thumbnails", .core_threads = 3, .queue_capacity = 17});
  const blocker busy(pool, 3);
  fill(pool, nothing);
  const auto refusal = [&] { return message_thrown_by<rejected_execution>([&] { pool.execute(nothing); }); };
  for (const char* part : {"thumbnails", "3", "17"}) EXPECT_TRUE(mentions(refusal(), part));
  EXPECT_TRUE(mentions(refusal(), make_error_code(errc::saturated).message()));

  pool.reconfigure({.queue_capacity = 29});
  fill(pool, nothing);
  EXPECT_TRUE(mentions(refusal(), "29"));

  pool.shutdown();
  EXPECT_TRUE(mentions(refusal(), "thumbnails"));
  EXPECT_TRUE(mentions(refusal(), make_error_code(errc::shut_down).message()));
}

TEST(RejectedExecution, NamesThePoolFromAFutureThatOutlivesIt) {
  future<void> dropped;
  {
    test_pool pool({.name = "thumbnails", .on_full = rejection::discard()});
    pool.shutdown();
    dropped = pool.submit(must_not_run);
  }
  EXPECT_TRUE(mentions(message_thrown_by<rejected_execution>([&] { dropped.get(); }), "thumbnails"));
}

TEST(Abort, ThrowsAndFreesTheTask) {
  const test_pool pool(one_worker(handoff));
  const blocker busy(pool);
  const auto capture = std::make_shared<int>();
  EXPECT_EQ(error_thrown_by([&] { pool.execute([capture] { must_not_run(); }); }), errc::saturated);
  EXPECT_EQ(error_thrown_by([&] { pool.submit([capture] { must_not_run(); }); }), errc::saturated);
  EXPECT_EQ(capture.use_count(), 1);
  EXPECT_EQ(pool.stats().rejected, 2U);
  EXPECT_EQ(pool.stats().accepted, 1U);
}

TEST(CallerRuns, RunsTheTaskBeforeItReturns) {
  const test_pool pool(one_worker(handoff, rejection::caller_runs()));
  const blocker busy(pool);
  std::thread::id ran_on;
  pool.execute([&] { ran_on = std::this_thread::get_id(); });
  EXPECT_EQ(ran_on, std::this_thread::get_id());

  auto result = pool.submit([] { return std::this_thread::get_id(); });
  ASSERT_TRUE(result.ready());
  EXPECT_EQ(result.get(), std::this_thread::get_id());

  const pool_stats after = pool.stats();
  EXPECT_EQ(after.rejected, 2U);
  EXPECT_EQ(after.ran_in_caller, 2U);
  EXPECT_EQ(after.accepted, 1U);
  EXPECT_EQ(after.completed, 0U);
}

TEST(CallerRuns, ThrowsToTheCallerOrTheFuture) {
  const test_pool pool(one_worker(handoff, rejection::caller_runs()));
  const blocker busy(pool);
  const auto fail = [] { throw std::domain_error("mine"); };
  EXPECT_THROW(pool.execute(fail), std::domain_error);
  auto result = pool.submit(fail);
  EXPECT_THROW(result.get(), std::domain_error);
  EXPECT_EQ(pool.stats().failed, 0U);
}

TEST(CallerRuns, ActsAsAbortAfterShutdown) {
  test_pool pool(one_worker(1, rejection::caller_runs()));
  pool.shutdown();
  EXPECT_EQ(error_thrown_by([&] { pool.execute(must_not_run); }), errc::shut_down);
  EXPECT_EQ(error_thrown_by([&] { pool.submit(must_not_run); }), errc::shut_down);
  EXPECT_EQ(pool.stats().ran_in_caller, 0U);
}

TEST(Discard, DropsTheNewTaskAndFailsItsFuture) {
  test_pool pool(one_worker(1, rejection::discard()));
  blocker busy(pool);
  auto queued = pool.submit(nothing);
  pool.execute(must_not_run);
  auto dropped = pool.submit(must_not_run);
  EXPECT_TRUE(dropped.ready());
  EXPECT_EQ(error_of(dropped), errc::saturated);

  pool.shutdown();
  EXPECT_EQ(error_of(pool.submit(must_not_run)), errc::shut_down);
  busy.open();
  EXPECT_FALSE(error_of(queued));
  EXPECT_EQ(pool.stats().rejected, 3U);
}

TEST(DiscardOldest, EvictsTheTaskThatWaitedLongest) {
  journal<int> ran;
  test_pool pool(one_worker(2, rejection::discard_oldest()));
  blocker busy(pool);
  auto oldest = pool.submit(ran.adder(1));
  for (int id = 2; id <= 4; ++id) pool.execute(ran.adder(id));
  EXPECT_TRUE(oldest.ready());
  EXPECT_EQ(error_of(oldest), errc::evicted);
  EXPECT_EQ(pool.stats().queue_size, 2U);

  busy.open();
  pool.join();
  EXPECT_EQ(ran.entries(), (std::vector{3, 4}));
  EXPECT_EQ(pool.stats().evicted, 2U);
  EXPECT_EQ(pool.stats().rejected, 0U);
  EXPECT_TRUE(counters_balance(pool));
}

TEST(DiscardOldest, PassesOverCancelledTasksAndHandlers) {
  journal<int> ran;
  test_pool pool(one_worker(2, rejection::discard_oldest()));
  blocker busy(pool);
  pool.post(nothing);
  auto cancelled = pool.submit(ran.adder(1));
  auto oldest = pool.submit(ran.adder(2));
  ASSERT_TRUE(cancelled.cancel());
  pool.execute(ran.adder(3));
  EXPECT_FALSE(oldest.ready());
  pool.execute(ran.adder(4));
  EXPECT_EQ(error_of(oldest), errc::evicted);

  busy.open();
  pool.join();
  EXPECT_EQ(ran.entries(), (std::vector{3, 4}));
  EXPECT_EQ(pool.stats().evicted, 1U);
  EXPECT_EQ(pool.stats().handlers_completed, 1U);
}

TEST(DiscardOldest, DropsTheNewTaskIfNoneWaits) {
  const test_pool pool(one_worker(handoff, rejection::discard_oldest()));
  const blocker busy(pool);
  EXPECT_EQ(error_of(pool.submit(must_not_run)), errc::saturated);
  EXPECT_EQ(pool.stats().evicted, 0U);
}

TEST(DiscardOldest, EvictsNothingAfterShutdown) {
  test_pool pool(one_worker(1, rejection::discard_oldest()));
  blocker busy(pool);
  auto queued = pool.submit(nothing);
  pool.shutdown();
  EXPECT_EQ(error_of(pool.submit(must_not_run)), errc::shut_down);
  busy.open();
  EXPECT_FALSE(error_of(queued));
}

class Custom : public testing::Test {
 protected:
  std::vector<task> kept;
  std::vector<error_code> reasons;
  std::thread::id called_on;
  test_pool pool{one_worker(handoff, rejection::custom([this](task work, error_code reason) {
                              kept.push_back(std::move(work));
                              reasons.push_back(reason);
                              called_on = std::this_thread::get_id();
                            }))};
  blocker busy{pool};
};

TEST_F(Custom, IsCalledInTheCallerWithTheReason) {
  pool.execute(must_not_run);
  pool.shutdown();
  pool.execute(must_not_run);
  EXPECT_EQ(reasons, (std::vector<error_code>{errc::saturated, errc::shut_down}));
  EXPECT_EQ(called_on, std::this_thread::get_id());
  EXPECT_EQ(pool.stats().rejected, 2U);
}

TEST_F(Custom, MayRunTheTaskLater) {
  auto result = pool.submit([] { return 7; });
  EXPECT_FALSE(result.ready());
  std::move(kept.at(0))();
  EXPECT_EQ(result.get(), 7);
}

TEST_F(Custom, DestroyingTheTaskFailsItsFutureWithTheReason) {
  auto result = pool.submit(must_not_run);
  kept.clear();
  EXPECT_EQ(error_of(result), errc::saturated);
}

TEST_F(Custom, MayPassTheTaskToAnotherPoolWithItsFutureAndOptions) {
  const test_pool overflow(one_worker());
  auto result =
      pool.submit({.name = "resize", .priority = 3}, [&] { return overflow.running_in_this_thread(); });
  EXPECT_EQ(kept.at(0).name(), "resize");
  EXPECT_EQ(kept.at(0).priority(), 3);
  overflow.execute(std::move(kept.at(0)));
  EXPECT_TRUE(result.get());
  EXPECT_TRUE(reaches(overflow, &pool_stats::completed, 1));
}

TEST_F(Custom, AKeptTaskCanBeCancelled) {
  auto result = pool.submit(must_not_run);
  EXPECT_TRUE(result.cancel());
  EXPECT_TRUE(kept.at(0).spent());
  std::move(kept.at(0))();
  EXPECT_EQ(error_of(result), operation_aborted());
  EXPECT_EQ(pool.stats().cancelled, 0U);
}

TEST_F(Custom, WhatItThrowsReachesTheCaller) {
  pool.reconfigure({.on_full = rejection::custom([](task, error_code) { throw std::domain_error("full"); })});
  EXPECT_THROW(pool.execute(must_not_run), std::domain_error);
}

TEST(TryExecute, AppliesNoPolicy) {
  for (const auto& policy :
       {rejection::abort(), rejection::caller_runs(), rejection::discard(), rejection::discard_oldest(),
        rejection::wait(), rejection::custom([](task, error_code) { ADD_FAILURE(); })}) {
    SCOPED_TRACE(to_string(policy.kind()));
    test_pool pool(one_worker(1, policy));
    const blocker busy(pool);
    EXPECT_FALSE(pool.try_execute(nothing));
    EXPECT_EQ(pool.try_execute(must_not_run), errc::saturated);
    pool.shutdown();
    EXPECT_EQ(pool.try_execute(must_not_run), errc::shut_down);
    EXPECT_EQ(pool.stats().rejected, 2U);
    EXPECT_EQ(pool.stats().evicted, 0U);
  }
}

// NOLINTBEGIN(bugprone-use-after-move): a refusal moves nothing.
TEST(TryExecute, LeavesARefusedFunctionWithTheCaller) {
  journal<int> ran;
  test_pool pool(one_worker(handoff));
  blocker busy(pool);
  auto function = [&ran, id = std::make_unique<int>(1)] { ran.add(id ? *id : 0); };
  task erased(ran.adder(2));
  EXPECT_EQ(pool.try_execute(std::move(function)), errc::saturated);
  EXPECT_EQ(pool.try_execute({.name = "named"}, std::move(function)), errc::saturated);
  EXPECT_EQ(pool.try_execute(std::move(erased)), errc::saturated);

  pool.reconfigure({.queue_capacity = 2});
  EXPECT_FALSE(pool.try_execute(std::move(function)));
  EXPECT_FALSE(pool.try_execute(std::move(erased)));
  busy.open();
  pool.join();
  EXPECT_EQ(ran.entries(), (std::vector{1, 2}));
}
// NOLINTEND(bugprone-use-after-move)

struct fails_to_copy {
  fails_to_copy() = default;
  fails_to_copy(const fails_to_copy& /*other*/) { throw std::domain_error("no copy"); }
  void operator()() const { must_not_run(); }
};

TEST(TryExecute, AFunctionThatFailsToCopyTakesNoPlace) {
  test_pool pool(one_worker(2));
  const fails_to_copy function;
  EXPECT_THROW(std::ignore = pool.try_execute(function), std::domain_error);
  ASSERT_TRUE(pool.wait_idle(patience));
  blocker busy(pool);
  EXPECT_THROW(std::ignore = pool.try_execute(function), std::domain_error);
  EXPECT_THROW(pool.execute(function), std::domain_error);
  EXPECT_EQ(fill(pool, nothing), 2U);
  busy.open();
  pool.join();
  EXPECT_EQ(pool.stats().accepted, 3U);
  EXPECT_EQ(pool.stats().completed, 3U);
}

}  // namespace
}  // namespace millrace::test
