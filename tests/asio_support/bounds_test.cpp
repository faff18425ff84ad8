// What may and may not pile up behind the bounded views.

#include "support/errors.hpp"
#include "support/gate.hpp"
#include "support/journal.hpp"

#include <millrace/bounded_strand.hpp>
#include <millrace/thread_pool_executor.hpp>

#include <gtest/gtest.h>
#include <atomic>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/compose.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <utility>
#include <vector>

#ifdef __GLIBC__
#include <malloc.h>
#endif

namespace millrace::test::bounds {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

class StrandCancellations : public testing::Test {
 protected:
  /// Submits a function that records `number`, with a slot that `signal` cancels.
  void submit(int number, asio::cancellation_signal& signal) {
    strand.submit(ran.adder(number),
                  asio::bind_cancellation_slot(
                      signal.slot(), asio::bind_executor(io, [this](const std::exception_ptr& error) {
                        outcomes.push_back(error_of(error));
                      })));
  }

  void submit_and_cancel(int count) {
    for (int each = 0; each < count; ++each) {
      asio::cancellation_signal signal;
      submit(-1, signal);
      signal.emit(asio::cancellation_type::terminal);
      io.restart();
      io.poll();
    }
  }

  journal<int> ran;
  std::vector<error_code> outcomes;
  asio::io_context io;
  thread_pool_executor pool{1};
  bounded_strand strand{pool, 3};
};

#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 33
// A sanitizer's allocator shows nothing here, and only the outcomes are checked.
TEST_F(StrandCancellations, DoNotPileUpBehindAStuckWorker) {
  const blocker stuck(pool);
  outcomes.reserve(21'000);
  submit_and_cancel(1'000);
  const std::size_t before = mallinfo2().uordblks;
  submit_and_cancel(20'000);
  EXPECT_LT(mallinfo2().uordblks, before + 100'000);
  EXPECT_EQ(strand.size(), 0U);
  EXPECT_EQ(outcomes, std::vector<error_code>(21'000, operation_aborted()));
}
#endif

TEST_F(StrandCancellations, LeaveTheOrderAndTheLimit) {
  blocker stuck(pool);
  strand.execute(ran.adder(1));
  submit_and_cancel(500);
  asio::post(strand.get_executor(), ran.adder(2));
  strand.execute(ran.adder(3));
  submit_and_cancel(500);
  strand.execute(ran.adder(4));
  EXPECT_EQ(strand.try_execute(ran.adder(-1)), errc::saturated);
  stuck.open();
  ASSERT_TRUE(pool.wait_idle(patience));

  blocker again(pool);
  strand.execute(ran.adder(5));
  asio::post(strand.get_executor(), ran.adder(6));
  again.open();
  pool.join();
  EXPECT_EQ(ran.entries(), (std::vector{1, 2, 3, 4, 5, 6}));
}

TEST_F(StrandCancellations, LoseNothingWhileTheStrandCatchesUp) {
  std::vector<int> expected;
  for (int round = 0; round < 50; ++round) {
    blocker stuck(pool);
    submit_and_cancel(100);
    stuck.open();
    for (int each = 0; each < 10; ++each) {
      const int number = round * 10 + each;
      if (!strand.try_execute(ran.adder(number))) expected.push_back(number);
    }
    ASSERT_TRUE(pool.wait_idle(patience));
  }
  EXPECT_EQ(ran.entries(), expected);
}

TEST(StrandCancellationsAtAStop, WhatWaitsBehindThemIsTold) {
  asio::io_context io;
  journal<error_code> outcomes;
  {
    thread_pool_executor pool(1);
    const bounded_strand strand(pool, 1);
    const blocker stuck(pool);
    for (int left = 200; left >= 0; --left) {
      asio::cancellation_signal signal;
      strand.submit([] {}, asio::bind_cancellation_slot(
                               signal.slot(), asio::bind_executor(io, [&](const std::exception_ptr& error) {
                                 outcomes.add(error_of(error));
                               })));
      if (left != 0) signal.emit(asio::cancellation_type::terminal);
    }
    pool.stop();
  }
  io.run();
  ASSERT_EQ(outcomes.size(), 201U);
  EXPECT_EQ(outcomes.entries().back(), errc::shut_down);
}

/// Posts itself to its completion's executor, as Beast's `async_read` does with a pipelined request.
template <class Token>
void async_read_buffered(asio::io_context& io, Token token) {
  asio::async_compose<Token, void(error_code)>(
      [posted = false](auto& self) mutable {
        if (std::exchange(posted, true)) return self.complete(error_code());
        asio::post(std::move(self));
      },
      token, io);
}

TEST(BoundedViews, NeverRefuseAStepOfAnOperationWhoseCompletionIsBoundToThem) {
  asio::io_context io;
  std::atomic<int> completed{0};
  const auto done = [&completed](error_code /*error*/) { ++completed; };
  thread_pool_executor pool({.core_threads = 1, .max_threads = 1, .queue_capacity = 1});
  const bounded_strand strand(pool, 1);
  blocker stuck(pool);
  pool.execute([] {});
  strand.execute([] {});

  async_read_buffered(io, asio::bind_executor(pool.bounded_executor(), done));
  async_read_buffered(io, asio::bind_executor(strand, done));
  EXPECT_THROW(asio::post(asio::bind_executor(pool.bounded_executor(), [] {})), rejected_execution);
  EXPECT_THROW(asio::post(asio::bind_executor(strand, [] {})), rejected_execution);
  stuck.open();
  pool.join();
  EXPECT_EQ(completed, 2);
}

TEST(BoundedViews, ATrackedCopyCarriesHandlers) {
  thread_pool_executor pool({.core_threads = 1, .max_threads = 1, .queue_capacity = 2});
  const blocker stuck(pool);
  const auto tracked = asio::prefer(pool.bounded_executor(), asio::execution::outstanding_work_t::tracked);
  for (int each = 0; each < 10; ++each) asio::post(tracked, [] {});
  EXPECT_EQ(pool.stats().pending_handlers, 10U);
  EXPECT_EQ(pool.stats().queue_size, 0U);
}

TEST(BoundedViews, AStrandCountsWhatItAdmits) {
  thread_pool_executor pool(1);
  const bounded_strand strand(pool, 2);
  const blocker stuck(pool);
  for (int each = 0; each < 3; ++each) static_cast<void>(strand.try_execute([] {}));
  EXPECT_EQ(pool.stats().strand_accepted, 2U);
  EXPECT_EQ(pool.stats().rejected, 1U);
}

}  // namespace
}  // namespace millrace::test::bounds
