// The pool's strand. Whatever Asio's own also does is checked on both.

#include "support/asio_harness.hpp"
#include "support/latch.hpp"
#include "support/uncaught_log.hpp"

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/defer.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>

#include <algorithm>
#include <array>
#include <memory>
#include <thread>
#include <type_traits>
#include <vector>

namespace millrace::test {
namespace {

namespace execution = asio::execution;
using pool_strand = asio::strand<thread_pool_executor::executor_type>;
using erased_strand = asio::strand<asio::any_io_executor>;

static_assert(
    std::is_same_v<decltype(asio::make_strand(std::declval<thread_pool_executor&>())), pool_strand>);
static_assert(sizeof(pool_strand) == 3 * sizeof(void*));
static_assert(!asio::can_require_v<pool_strand, execution::blocking_t::always_t>);

template <class Strand>
class AnyStrand : public testing::Test {
 protected:
  uncaught_log uncaught;
  thread_pool_executor pool{{.core_threads = 4, .on_uncaught = uncaught.handler()}};
  Strand serial{pool.get_executor()};
};

using strand_types = testing::Types<pool_strand, erased_strand>;
TYPED_TEST_SUITE(AnyStrand, strand_types);

TYPED_TEST(AnyStrand, RunsOneAtATimeInEachPostersOrder) {
  constexpr std::size_t posters = 3, each = 3000;
  std::array<std::size_t, 2 * posters> counts{};
  std::size_t out_of_order = 0;
  std::vector<std::thread> threads;
  for (std::size_t poster = 0; poster < counts.size(); ++poster) {
    const auto post_all = [&, poster] {
      for (std::size_t number = 0; number < each; ++number) {
        const auto handler = [&, poster, number] { out_of_order += counts[poster]++ != number ? 1U : 0U; };
        number % 3 == 0 ? asio::dispatch(this->serial, handler) : asio::post(this->serial, handler);
      }
    };
    if (poster < posters) {
      threads.emplace_back(post_all);
    } else {
      this->pool.execute(post_all);
    }
  }
  for (std::thread& thread : threads) thread.join();
  this->pool.join();
  EXPECT_EQ(out_of_order, 0U);
  EXPECT_EQ(std::ranges::count(counts, each), std::ssize(counts));
}

TYPED_TEST(AnyStrand, APostFromInsideFollowsAnEarlierOneFromOutside) {
  std::vector<int> order;
  gate inside;
  asio::post(this->serial, [&, wait = inside.waiter()] {
    asio::post(this->serial, [&] { order.push_back(0); });
    wait();
    asio::defer(this->serial, [&] { order.push_back(2); });
  });
  ASSERT_TRUE(inside.await_arrivals());
  asio::post(this->serial, [&] { order.push_back(1); });
  inside.open();
  this->pool.join();
  EXPECT_EQ(order, (std::vector{0, 1, 2}));
}

TYPED_TEST(AnyStrand, DispatchesInlineOnlyOnThePoolAndKnowsWhereItRuns) {
  const TypeParam other(this->pool.get_executor());
  EXPECT_FALSE(this->serial.running_in_this_thread());
  const auto thread =
      asio::dispatch(this->serial, asio::use_future([] { return std::this_thread::get_id(); })).get();
  EXPECT_NE(thread, std::this_thread::get_id());
  ASSERT_TRUE(this->pool.wait_idle(patience));
  const auto nest = [&] {
    int depth = 0;
    asio::dispatch(this->serial, [&] {
      asio::dispatch(other, [&] {
        asio::dispatch(this->serial, [&] {
          depth += this->serial.running_in_this_thread() && other.running_in_this_thread() ? 1 : 0;
        });
      });
      asio::post(this->serial, [] {});
      depth += other.running_in_this_thread() ? 0 : 1;
    });
    return depth;
  };
  EXPECT_EQ(this->pool.submit(nest).get(), 2);
  this->pool.join();
}

TYPED_TEST(AnyStrand, GoesOnAfterAHandlerThrows) {
  journal<int> ran;
  asio::post(this->serial, [&] {
    asio::post(this->serial, throw_error);
    asio::post(this->serial, ran.adder(0));
  });
  this->pool.join();
  EXPECT_EQ(ran.size(), 1U);
  EXPECT_EQ(this->uncaught.size(), 1U);
}

TYPED_TEST(AnyStrand, KeepsItsIdentityThroughCopiesAndProperties) {
  const TypeParam& strand = this->serial;
  TypeParam copy(this->pool.get_executor());
  EXPECT_TRUE(copy != strand);
  copy = strand;
  EXPECT_TRUE(copy == strand);
  const auto never = asio::require(strand, execution::blocking_t::never);
  EXPECT_TRUE(never == strand);
  EXPECT_TRUE(asio::query(never, execution::blocking) == execution::blocking_t::never);
  EXPECT_TRUE(asio::query(strand, execution::blocking) == execution::blocking_t::possibly);
  EXPECT_TRUE(asio::any_io_executor(copy) == asio::any_io_executor(strand));
  const asio::execution_context& context = asio::query(strand, execution::context);
  EXPECT_EQ(&context, &this->pool);
  EXPECT_TRUE(strand.get_inner_executor() ==
              typename TypeParam::inner_executor_type(this->pool.get_executor()));
}

TYPED_TEST(AnyStrand, ATrackedCopyHoldsOffTermination) {
  auto work = std::make_optional(asio::prefer(this->serial, execution::outstanding_work_t::tracked));
  this->pool.shutdown();
  EXPECT_FALSE(this->pool.await_termination(5ms));
  work.reset();
  EXPECT_TRUE(this->pool.await_termination(patience));
}

TYPED_TEST(AnyStrand, ItsHandlersOutliveItAndAreDestroyedWithAStoppedPool) {
  capture_watch queued, late, frame;
  {
    thread_pool_executor brief(1);
    const TypeParam strand(brief.get_executor());
    journal<int> started;
    const auto sleeper = [&]() -> asio::awaitable<void> {
      const auto local = frame.capture();
      started.add(0);
      co_await pause(1h);
    };
    asio::co_spawn(strand, sleeper, asio::detached);
    ASSERT_TRUE(started.await_size(1));
    blocker busy(brief);
    asio::post(strand, [strand, doomed = queued.doomed()] { doomed(); });
    brief.stop();
    busy.open();
    brief.join();
    asio::post(strand, [strand, doomed = late.doomed()] { doomed(); });
  }
  EXPECT_TRUE(queued.released() && late.released() && frame.released());
}

TYPED_TEST(AnyStrand, ThatPostsToItselfForEverLetsOthersRun) {
  thread_pool_executor one(1);
  const TypeParam strand(one.get_executor());
  bool done = false;
  std::function<void()> again = [&] {
    if (!done) asio::post(strand, again);
  };
  asio::post(strand, again);
  one.submit(answer).get();
  asio::post(one, [&] { done = true; });
  one.join();
  EXPECT_TRUE(done);
}

TEST(PoolStrand, CopiesMadeInsideMayBeDestroyedAnywhere) {
  thread_pool_executor pool(2);
  for (int round = 0; round < 500; ++round) {
    latch done(3);
    auto strand = std::make_shared<pool_strand>(pool.get_executor());
    asio::post(*strand, [&, strand] {
      for (int count = 0; count < 3; ++count) {
        asio::post(pool, [&done, copy = *strand] { asio::post(copy, [&done] { done.count_down(); }); });
      }
    });
    strand.reset();
    done.wait();
    ASSERT_TRUE(pool.wait_idle(patience));
  }
}

TEST(PoolStrand, ConvertsToAnErasedStrandThatItExcludes) {
  thread_pool_executor pool(4);
  const pool_strand strand = asio::make_strand(pool);
  const erased_strand copied = strand;
  const erased_strand moved = pool_strand(strand);
  erased_strand assigned(pool.get_executor()), move_assigned(pool.get_executor());
  assigned = strand;
  move_assigned = pool_strand(strand);
  int inside = 0;
  const auto count = [&] { inside += strand.running_in_this_thread() ? 1 : 0; };
  for (int round = 0; round < 1000; ++round) {
    asio::post(strand, count);
    for (const erased_strand& erased : {copied, moved, assigned, move_assigned}) asio::post(erased, count);
  }
  pool.join();
  EXPECT_EQ(inside, 5000);
}

TEST(PoolStrand, CanBeMadeFromAnExecutorThatAlwaysBlocks) {
  thread_pool_executor pool(1);
  const auto strand = asio::make_strand(asio::require(pool.get_executor(), execution::blocking_t::always));
  EXPECT_TRUE(asio::post(strand, asio::use_future([&] { return strand.running_in_this_thread(); })).get());
}

TEST(StrandOfAStrand, RunsInsideTheInnerOne) {
  thread_pool_executor pool(2);
  const auto inner = asio::make_strand(pool);
  journal<bool> inside;
  asio::post(asio::make_strand(inner), [&] { inside.add(inner.running_in_this_thread()); });
  pool.join();
  EXPECT_EQ(inside.entries(), std::vector{true});
}

}  // namespace
}  // namespace millrace::test
