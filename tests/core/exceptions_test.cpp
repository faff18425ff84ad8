#include "support/fallible_threads.hpp"
#include "support/load.hpp"
#include "support/uncaught_log.hpp"

#include <algorithm>
#include <stdexcept>

namespace millrace::test {
namespace {

void run_out_of_paper() { throw std::domain_error("out of paper"); }

/// Unlike a `std::thread::id`, this is not reused by the next thread.
int calls_on_this_thread() {
  thread_local int calls = 0;
  return ++calls;
}

class Exceptions : public testing::Test {
 protected:
  uncaught_log uncaught;
  fallible_threads threads;
  test_pool pool{{.core_threads = 1, .threads = threads.factory(), .on_uncaught = uncaught.handler()}};
  const std::vector<std::string> one_report{"out of paper"};
};

TEST_F(Exceptions, FromAnExecutedTaskAreReportedAndReplaceTheWorker) {
  pool.execute(calls_on_this_thread);
  pool.execute(run_out_of_paper);
  EXPECT_EQ(pool.submit(calls_on_this_thread).get(), 1);
  pool.join();
  EXPECT_EQ(uncaught.entries(), one_report);
  EXPECT_EQ(threads.started(), 2U);
  EXPECT_EQ(pool.stats().largest_pool_size, 1U);
  EXPECT_EQ(pool.stats().completed, 3U);
  EXPECT_EQ(pool.stats().failed, 1U);
}

TEST_F(Exceptions, FromATaskWithOptionsButNoFutureAreReported) {
  pool.execute({.name = "print"}, run_out_of_paper);
  EXPECT_TRUE(eventually([&] { return threads.started() == 2; }));
  EXPECT_EQ(uncaught.entries(), one_report);
}

TEST_F(Exceptions, FromAHandlerAreReportedAndReplaceTheWorker) {
  pool.post(run_out_of_paper);
  EXPECT_TRUE(eventually([&] { return threads.started() == 2; }));
  pool.join();
  EXPECT_EQ(uncaught.entries(), one_report);
  EXPECT_EQ(pool.stats().handlers_completed, 1U);
  EXPECT_EQ(pool.stats().failed, 0U);
}

TEST_F(Exceptions, FromASubmittedTaskGoToItsFutureAndKeepTheWorker) {
  pool.execute(calls_on_this_thread);
  EXPECT_THROW(pool.submit(run_out_of_paper).get(), std::domain_error);
  EXPECT_EQ(pool.submit(calls_on_this_thread).get(), 2);
  pool.join();
  EXPECT_EQ(uncaught.size(), 0U);
  EXPECT_EQ(pool.stats().failed, 1U);
}

TEST_F(Exceptions, TheOldWorkerCarriesOnIfNoneCanBeStarted) {
  pool.submit(calls_on_this_thread).get();
  threads.fail();
  pool.execute(run_out_of_paper);
  EXPECT_EQ(pool.submit(calls_on_this_thread).get(), 2);
  EXPECT_EQ(pool.stats().pool_size, 1U);
  EXPECT_EQ(uncaught.entries().at(0), "out of paper");
}

TEST_F(Exceptions, DoNotKeepAShutDownPoolFromDraining) {
  blocker busy(pool);
  for (int count = 0; count < 50; ++count) pool.execute(run_out_of_paper);
  auto last = pool.submit(nothing);
  pool.shutdown();
  busy.open();
  ASSERT_TRUE(pool.await_termination(patience));
  EXPECT_FALSE(error_of(last));
  EXPECT_EQ(uncaught.size(), 50U);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(Exceptions, StartNoWorkerInAStoppedPool) {
  pool.execute([&] {
    pool.stop();
    run_out_of_paper();
  });
  ASSERT_TRUE(pool.await_termination(patience));
  EXPECT_EQ(uncaught.entries(), one_report);
  EXPECT_EQ(threads.started(), 1U);
}

/// What a pool writes to stderr when `work` throws in it.
std::string log_of(pool_options options, task work) {
  testing::internal::CaptureStderr();
  {
    const test_pool pool(std::move(options));
    pool.execute(std::move(work));
    EXPECT_FALSE(error_of(pool.submit(nothing)));
  }
  return testing::internal::GetCapturedStderr();
}

TEST(OnUncaught, ByDefaultWritesOneLineWithTheThreadsName) {
  const std::string log =
      log_of({.name = "printer", .core_threads = 1}, [] { throw std::domain_error("out of\npaper"); });
  EXPECT_TRUE(mentions(log, "printer-1"));
  EXPECT_TRUE(mentions(log, "paper"));
  EXPECT_EQ(std::ranges::count(log, '\n'), 1);
}

TEST(OnUncaught, ByDefaultReportsAnExceptionOfAnyType) {
  EXPECT_TRUE(mentions(log_of({.name = "printer", .core_threads = 1}, [] { throw 7; }), "printer-1"));
}

TEST(OnUncaught, MayItselfThrow) {
  const auto complain = [](const std::exception_ptr&) { throw std::domain_error("out of ink"); };
  EXPECT_TRUE(mentions(log_of({.core_threads = 1, .on_uncaught = complain}, run_out_of_paper), "out of ink"));
}

}  // namespace
}  // namespace millrace::test
