// What a program written for asio::thread_pool may use.

#include "support/asio_harness.hpp"
#include "support/fallible_threads.hpp"
#include "support/uncaught_log.hpp"

#include <array>
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/defer.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/execution.hpp>
#include <boost/asio/executor.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/experimental/parallel_group.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/version.hpp>
#include <future>
#include <latch>
#include <type_traits>
#include <vector>

#if __has_include(<boost/asio/config.hpp>)
#include <boost/asio/config.hpp>
#endif

namespace millrace::test {
namespace {

namespace execution = asio::execution;
using executor = thread_pool_executor::executor_type;
using events = std::vector<std::string>;

template <class Executor, class Property>
using required_t = std::decay_t<decltype(asio::require(std::declval<Executor>(), Property()))>;
using always_executor = required_t<executor, execution::blocking_t::always_t>;

static_assert(execution::is_executor<always_executor>::value);
static_assert(sizeof(always_executor) == sizeof(void*));
static_assert(std::is_same_v<required_t<executor, execution::blocking_t::never_t>, executor>);
static_assert(std::is_same_v<required_t<executor, execution::outstanding_work_t::tracked_t>, executor>);
static_assert(std::is_same_v<required_t<executor, execution::allocator_t<void>>, executor>);
static_assert(std::is_same_v<required_t<always_executor, execution::blocking_t::possibly_t>, executor>);
static_assert(std::is_same_v<required_t<always_executor, execution::blocking_t::never_t>, executor>);
static_assert(!asio::can_require_v<executor, execution::allocator_t<std::allocator<void>>>);
static_assert(
    !asio::can_require_v<thread_pool_executor::bounded_executor_type, execution::blocking_t::always_t>);
static_assert(!asio::can_require_v<bounded_strand, execution::blocking_t::always_t>);
// Or a work guard would use the Networking TS's members.
static_assert(!asio::is_executor<executor>::value);

always_executor always(thread_pool_executor& pool) {
  return asio::require(pool.executor(), execution::blocking.always);
}

/// Calls `function` with `blocking.always` from a new thread. Gives the error that came out, or success.
std::future<error_code> call_from_outside(thread_pool_executor& pool, std::function<void()> function) {
  return std::async(std::launch::async, [target = always(pool), function = std::move(function)] {
    return error_thrown_by([&] { target.execute(function); });
  });
}

TEST(ThreadPool, ExecutorAndWaitAreGetExecutorAndJoin) {
  journal<std::string> log;
  scheduled_thread_pool_executor pool{1};
  EXPECT_TRUE(pool.executor() == pool.get_executor());
  EXPECT_EQ(error_of(pool.submit([&] { pool.wait(); })), errc::would_deadlock);
  pool.executor().execute([&] {
    asio::post(pool.executor(), log.adder("second"));
    log.add("first");
  });
  pool.wait();
  EXPECT_TRUE(pool.is_terminated());
  EXPECT_EQ(log.entries(), (events{"first", "second"}));
  pool.wait();
}

TEST(ThreadPool, HandlersAreMappedToThreads) {
  thread_pool_executor pool(1);
  EXPECT_TRUE(asio::query(pool.executor(), execution::mapping) == execution::mapping.thread);
  EXPECT_TRUE(asio::query(always(pool), execution::mapping) == execution::mapping.thread);
  EXPECT_TRUE(asio::require(pool.executor(), execution::mapping.thread) == pool.executor());
}

/// Calls `check` with each kind of executor, in a coroutine task.
void with_each_executor(auto check) {
  thread_pool_executor pool({.core_threads = 1});
  const auto check_all = [&]() -> asio::awaitable<void> {
    const asio::any_io_executor own = co_await asio::this_coro::executor;
    check(own);
    check(pool.executor());
    check(always(pool));
    check(pool.bounded_executor());
    check(asio::make_strand(pool));
    check(with_task_locals(pool.executor()));
  };
  pool.submit(check_all).get();
}

#if BOOST_VERSION >= 109100
TEST(ThreadPool, InlineExceptionHandlingIsPropagateWhereAsiosPoolSaysTerminate) {
  using handling = execution::inline_exception_handling_t;
  with_each_executor([]<class Executor>(const Executor& target) {
    EXPECT_TRUE(asio::query(target, handling()) == handling::propagate);
    static_assert(asio::can_require_v<Executor, handling::propagate_t>);
    static_assert(!asio::can_require_v<Executor, handling::capture_t>);
    static_assert(!asio::can_require_v<Executor, handling::terminate_t>);
  });
  EXPECT_TRUE(asio::query(asio::thread_pool(1).executor(), handling()) == handling::terminate);
}
#endif

#if BOOST_VERSION < 108400 && !defined(BOOST_ASIO_NO_DEPRECATED)
TEST(ThreadPool, BulkGuaranteeIsUnsequencedWhereAsiosPoolSaysParallel) {
  using guarantee = execution::bulk_guarantee_t;
  with_each_executor([]<class Executor>(const Executor& target) {
    EXPECT_TRUE(asio::query(target, guarantee()) == guarantee::unsequenced);
    static_assert(asio::can_require_v<Executor, guarantee::unsequenced_t>);
    static_assert(!asio::can_require_v<Executor, guarantee::sequenced_t>);
    static_assert(!asio::can_require_v<Executor, guarantee::parallel_t>);
  });
  EXPECT_TRUE(asio::query(asio::thread_pool(1).executor(), guarantee()) == guarantee::parallel);
}
#endif

TEST(ThreadPool, AFunctionThatRunsInlineThrowsToTheCallerOfExecute) {
  with_each_executor([]<class Executor>(const Executor& target) {
    if constexpr (!std::is_same_v<Executor, thread_pool_executor::bounded_executor_type>) {
      EXPECT_THROW(target.execute(std::function<void()>(throw_error)), std::domain_error);
    }
  });
  full_pool full({.on_full = rejection::caller_runs()});
  EXPECT_THROW(full.pool.bounded_executor().execute(std::function<void()>(throw_error)), std::domain_error);
}

TEST(ThreadPool, OccupancyIsHowManyHandlersCanBlockAtOnce) {
  const auto check = [](pool_options options, std::size_t expected) {
    thread_pool_executor pool(std::move(options));
    gate held;
    EXPECT_EQ(asio::query(pool.executor(), execution::occupancy), expected);
    for (std::size_t count = 0; count < expected; ++count) pool.executor().execute(held.waiter());
    EXPECT_TRUE(held.await_arrivals(expected));
  };
  check({.core_threads = 3}, 3);
  check({.core_threads = 2, .max_threads = 4}, 2);
  check({.core_threads = 0, .max_threads = 4}, 1);
  check({.core_threads = 1, .max_threads = 4, .grow = growth::eager}, 4);
  check({.core_threads = 0, .max_threads = 4, .queue_capacity = handoff}, 4);
}

TEST(ThreadPool, OccupancyFollowsResizingAndPassesThroughAStrand) {
  thread_pool_executor pool(1);
  const auto strand = asio::make_strand(pool);
  pool.reconfigure({.core_threads = 5, .max_threads = 5});
  EXPECT_EQ(asio::query(strand, execution::occupancy), 5U);
}

TEST(ThreadPool, WaitFollowsAResultThatAnotherThreadBringsBack) {
  thread_pool_executor pool;
  bool on_pool = false;
  auto handler = asio::bind_executor(pool, [&] { on_pool = pool.executor().running_in_this_thread(); });
  const std::jthread elsewhere([&, work = asio::make_work_guard(handler)]() mutable {
    EXPECT_TRUE(eventually([&] { return pool.is_shutdown(); }));
    asio::dispatch(work.get_executor(), handler);
    work.reset();
  });
  pool.wait();
  EXPECT_TRUE(on_pool);
}

TEST(ThreadPool, DerivedPoolsPassAMessageBetweenErasedStrands) {
  struct pool_of_one : thread_pool_executor {
    pool_of_one() : thread_pool_executor(1) {}
  };
  std::promise<void> arrived;
  std::function<void(std::size_t)> pass;
  std::array<pool_of_one, 2> pools;
  const std::array<asio::strand<asio::any_io_executor>, 2> strands{
      asio::strand<asio::any_io_executor>(pools[0].executor()),
      asio::strand<asio::any_io_executor>(pools[1].executor())};
  pass = [&](std::size_t hops) {
    if (hops == 0) return arrived.set_value();
    asio::defer(strands.at(hops % 2), [&, hops] {
      EXPECT_TRUE(pools.at(hops % 2).executor().running_in_this_thread());
      pass(hops - 1);
    });
  };
  pass(100);
  EXPECT_EQ(arrived.get_future().wait_for(patience), std::future_status::ready);
  for (auto& pool : pools) pool.wait();
}

TEST(ThreadPool, RunsPackagedFunctionsAndParallelGroups) {
  thread_pool_executor pool(2);
  EXPECT_EQ(asio::post(pool.executor(), asio::use_future(answer)).get(), 42);

  std::latch both(2);
  const auto half = [&] {
    return asio::post(pool.executor(), asio::deferred([&] {
                        both.arrive_and_wait();
                        return asio::deferred.values();
                      }));
  };
  auto ended = asio::experimental::make_parallel_group(half(), half())
                   .async_wait(asio::experimental::wait_for_all(), asio::use_future);
  EXPECT_EQ(ended.wait_for(patience), std::future_status::ready);
  pool.wait();
}

#if __has_include(<boost/asio/config.hpp>)
TEST(ThreadPool, ServiceMakerConfiguresTheContext) {
  const asio::config_from_string settings("test.value=42");
  const auto check = [](thread_pool_executor&& pool) {
    EXPECT_EQ(asio::config(pool).get("test", "value", 0), 42);
    EXPECT_EQ(pool.config().max_threads, 3U);
    asio::steady_timer timer(pool, 0s);
    EXPECT_EQ(timer.async_wait(asio::use_future).wait_for(patience), std::future_status::ready);
  };
  check(thread_pool_executor(3, settings));
  check(thread_pool_executor({.max_threads = 3}, settings));
  check(scheduled_thread_pool_executor(3, settings));
  check(scheduled_thread_pool_executor({.max_threads = 3}, {}, settings));
}
#endif

TEST(BlockingAlways, KeepsTheOtherPropertiesBothWays) {
  thread_pool_executor pool(1);
  const executor before =
      asio::require(pool.executor(), execution::blocking.never, execution::relationship.continuation);
  const always_executor blocking = asio::require(before, execution::blocking.always);
  EXPECT_TRUE(asio::query(blocking, execution::blocking) == execution::blocking.always);
  EXPECT_EQ(&asio::query(blocking, execution::context), &pool);
  EXPECT_TRUE(asio::require(blocking, execution::relationship.fork) == always(pool));
  EXPECT_TRUE(asio::require(blocking, execution::blocking.never) == before);
  EXPECT_TRUE(asio::require(always(pool), execution::blocking.possibly) == pool.executor());

  always_executor tracked = asio::require(blocking, execution::outstanding_work.tracked);
  pool.shutdown();
  EXPECT_FALSE(pool.await_termination(10ms));
  tracked = blocking;
  EXPECT_TRUE(pool.await_termination(patience));
}

TEST(BlockingAlways, ReturnsOnceAWorkerHasRunAndDestroyedTheHandler) {
  thread_pool_executor pool(2);
  const asio::any_io_executor erased = always(pool);
  EXPECT_TRUE(asio::query(erased, execution::blocking) == execution::blocking.always);
  int calls = 0;
  const auto count = [&] { calls += pool.executor().running_in_this_thread() ? 1 : 0; };
  for (int round = 1; round <= 200; ++round) {
    capture_watch watch;
    always(pool).execute([&, owned = std::make_unique<std::shared_ptr<int>>(watch.capture())] { count(); });
    ASSERT_TRUE(watch.released());
    erased.execute(count);
    ASSERT_EQ(calls, 2 * round);
  }
  EXPECT_TRUE(reaches(pool, &pool_stats::handlers_completed, 400));
  EXPECT_EQ(pool.stats().accepted, 0U);
}

TEST(BlockingAlways, RunsInlineOnAWorkerButPostStillDoesNot) {
  journal<std::string> log;
  thread_pool_executor pool(1);
  always(pool).execute([&] {
    asio::post(always(pool), log.adder("posted"));
    always(pool).execute(log.adder("nested"));
    log.add("returned");
  });
  pool.wait();
  EXPECT_EQ(log.entries(), (events{"nested", "returned", "posted"}));
}

TEST(BlockingAlways, ExceptionGoesToTheCallerAlone) {
  uncaught_log uncaught;
  thread_pool_executor pool({.max_threads = 1, .on_uncaught = uncaught.handler()});
  const auto message = [&] {
    return message_thrown_by<std::domain_error>([&] { always(pool).execute(throw_error); });
  };
  EXPECT_EQ(message(), "the task failed");
  EXPECT_EQ(pool.submit(message).get(), "the task failed");
  pool.wait();
  EXPECT_EQ(uncaught.entries(), events{});
}

TEST(BlockingAlways, WaitsItsTurnOnAFullPoolAndThroughAShutdown) {
  journal<std::string> log;
  full_pool full;
  auto before = call_from_outside(full.pool, log.adder("before"));
  EXPECT_TRUE(reaches(full.pool, &pool_stats::pending_handlers, 1));
  full.pool.shutdown();
  auto after = call_from_outside(full.pool, log.adder("after"));
  EXPECT_TRUE(reaches(full.pool, &pool_stats::pending_handlers, 2));
  full.drain();
  EXPECT_EQ(before.get(), success);
  EXPECT_EQ(after.get(), success);
  EXPECT_EQ(log.entries(), (events{"before", "after"}));
  EXPECT_EQ(full.pool.stats().rejected, 0U);
}

TEST(BlockingAlways, StopReleasesTheCallerWhileTheWorkerIsStuck) {
  for (const bool shut_down_first : {false, true}) {
    full_pool full;
    if (shut_down_first) full.pool.shutdown();
    auto call = call_from_outside(full.pool, must_not_run);
    EXPECT_TRUE(reaches(full.pool, &pool_stats::pending_handlers, 1));
    full.pool.stop();
    EXPECT_EQ(call.get(), errc::shut_down);
  }
}

TEST(BlockingAlways, StopDoesNotReleaseTheCallerOfAHandlerThatHasStarted) {
  thread_pool_executor pool(1);
  gate held;
  auto call = call_from_outside(pool, held.waiter());
  EXPECT_TRUE(held.await_arrivals());
  pool.stop();
  EXPECT_EQ(call.wait_for(20ms), std::future_status::timeout);
  held.open();
  EXPECT_EQ(call.get(), success);
}

TEST(BlockingAlways, ThrowsOnAWorkerOfAStoppedPoolAndAfterTermination) {
  thread_pool_executor stopped(1);
  EXPECT_EQ(error_of(stopped.submit([&] {
              stopped.stop();
              always(stopped).execute(must_not_run);
            })),
            errc::shut_down);

  thread_pool_executor joined(1);
  joined.wait();
  EXPECT_THROW(always(joined).execute(must_not_run), rejected_execution);
  EXPECT_EQ(joined.stats().pending_handlers, 0U);
}

TEST(BlockingAlways, ThrowsWhenTheDestructorDropsTheHandler) {
  uncaught_log uncaught;
  fallible_threads threads;
  threads.fail();
  std::future<error_code> call;
  {
    thread_pool_executor pool({.threads = threads.factory(), .on_uncaught = uncaught.handler()});
    call = std::async(std::launch::async, [target = always(pool)] {
      return error_thrown_by([&] { target.execute(must_not_run); });
    });
    EXPECT_TRUE(uncaught.await_size(1));
  }
  EXPECT_EQ(call.get(), errc::shut_down);
}

TEST(BlockingAlways, EitherRunsOrThrowsWhenItRacesTheEndOfThePool) {
  for (int round = 0; round < 200; ++round) {
    thread_pool_executor pool(1);
    std::latch began(1);
    int ran = 0;
    int returned = 0;
    std::jthread caller([&] {
      began.count_down();
      while (returned < 100 && !error_thrown_by([&] { always(pool).execute([&] { ++ran; }); })) ++returned;
    });
    began.wait();
    if (round % 2 == 0) pool.stop();
    pool.wait();
    caller.join();
    ASSERT_EQ(ran, returned) << "round " << round;
  }
}

#ifndef BOOST_ASIO_NO_TS_EXECUTORS
TEST(NetworkingTs, OnlyDispatchRunsInlineWhateverTheBlockingProperty) {
  const auto check = [](auto property) {
    journal<std::string> log;
    thread_pool_executor pool(1);
    const auto target = asio::require(pool.executor(), property);
    const std::allocator<void> allocator;
    EXPECT_EQ(&target.context(), &pool);
    target.dispatch(
        [&] {
          EXPECT_TRUE(target.running_in_this_thread());
          target.post(log.adder("post"), allocator);
          target.defer(log.adder("defer"), allocator);
          target.dispatch(log.adder("dispatch"), allocator);
          log.add("returned");
        },
        allocator);
    pool.wait();
    EXPECT_EQ(log.entries(), (events{"dispatch", "returned", "post", "defer"}));
  };
  check(execution::blocking.possibly);
  check(execution::blocking.never);
  check(execution::blocking.always);
}

TEST(NetworkingTs, PolymorphicExecutorServesStrandsAndTimers) {
  // Outlives the pool's threads, since ThreadSanitizer cannot see the fence in its reference count.
  asio::executor erased;
  thread_pool_executor pool(2);
  erased = pool.executor();
  EXPECT_EQ(&erased.context(), &pool);
  EXPECT_TRUE(erased == asio::executor(pool.executor()));

  const asio::strand<asio::executor> strand(erased);
  using clock = std::chrono::steady_clock;
  asio::basic_waitable_timer<clock, asio::wait_traits<clock>, asio::executor> timer(erased, 1ms);
  int calls = 0;
  const auto count = [&](auto... /*error*/) { calls += strand.running_in_this_thread() ? 1 : 0; };
  timer.async_wait(asio::bind_executor(strand, count));
  for (int round = 0; round < 100; ++round) asio::post(strand, count);
  pool.wait();
  EXPECT_EQ(calls, 101);
}

TEST(NetworkingTs, WorkHoldsOffTermination) {
  thread_pool_executor pool(1);
  pool.executor().on_work_started();
  auto on_strand = asio::make_work_guard(asio::make_strand(pool));
  pool.shutdown();
  pool.executor().on_work_finished();
  EXPECT_FALSE(pool.await_termination(10ms));
  on_strand.reset();
  EXPECT_TRUE(pool.await_termination(patience));
}
#endif

}  // namespace
}  // namespace millrace::test
