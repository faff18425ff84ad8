// Tasks whose function returns an asio::awaitable.

#include "support/asio_harness.hpp"
#include "support/recording_observer.hpp"
#include "support/uncaught_log.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>
#include <optional>
#include <stop_token>
#include <type_traits>
#include <vector>

namespace millrace::test {
namespace {

using coroutine = std::function<asio::awaitable<int>()>;
using messages = std::vector<std::string>;

static_assert(
    std::is_same_v<decltype(std::declval<thread_pool_executor&>().submit(coroutine())), future<int>>);

asio::awaitable<int> answer_later() {
  co_await pause(0s);
  co_return 42;
}

asio::awaitable<int> fail_later() {
  co_await pause(0s);
  co_return throw_error();
}

/// Suspends coroutines until it is opened. Declare it before the pool.
class barrier {
 public:
  /// A task that waits here and then returns 42. Cancellation ends it with `operation_aborted`.
  [[nodiscard]] coroutine waiter() {
    return [this]() -> asio::awaitable<int> {
      ++arrivals_;
      auto opened = until([this] { return open_.load(); });
      co_await std::move(opened);
      co_return 42;
    };
  }

  void open() { open_ = true; }
  [[nodiscard]] int arrivals() const { return arrivals_; }
  [[nodiscard]] bool await_arrivals(int count = 1) const {
    return eventually([&] { return arrivals_ >= count; });
  }

 private:
  std::atomic<int> arrivals_ = 0;
  std::atomic<bool> open_ = false;
};

/// One worker, a manual clock, and room for three coroutines.
class CoroutineTask : public testing::Test {
 protected:
  void TearDown() override {
    suspended.open();
    EXPECT_TRUE(counters_balance(pool));
  }

  /// A task that no cancellation wakes.
  coroutine deaf_sleeper() {
    return [this, owned = captures.capture()]() -> asio::awaitable<int> {
      const auto local = frame.capture();
      co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
      asleep = true;
      co_await pause(1h);
      co_return 0;
    };
  }

  [[nodiscard]] bool await_sleeper() const {
    return eventually([this] { return asleep.load(); });
  }

  barrier suspended;
  std::atomic<bool> asleep = false;
  capture_watch captures;
  capture_watch frame;
  probe done;
  uncaught_log uncaught;
  std::shared_ptr<recording_observer> hooks = std::make_shared<recording_observer>();
  std::shared_ptr<manual_clock> clock = std::make_shared<manual_clock>();
  scheduled_thread_pool_executor pool{{.max_threads = 1,
                                       .on_uncaught = uncaught.handler(),
                                       .observers = {hooks},
                                       .clock = clock,
                                       .max_coroutines = 3}};
};

TEST_F(CoroutineTask, GoesWhereverAFunctionGoes) {
  std::atomic<int> runs = 0;
  const coroutine counted = [&]() -> asio::awaitable<int> {
    co_await pause(0s);
    co_return ++runs;
  };
  const bounded_strand strand(pool, 1);
  const std::vector<std::function<void()>> entrances{[&] { pool.execute(counted); },
                                                     [&] { pool.execute({.name = "named"}, counted); },
                                                     [&] { pool.execute(task(counted)); },
                                                     [&] { EXPECT_EQ(pool.try_execute(counted), success); },
                                                     [&] { pool.async_execute(counted, probe()); },
                                                     [&] { pool.submit(counted); },
                                                     [&] { pool.submit(counted, probe()); },
                                                     [&] { pool.bounded_executor().execute(counted); },
                                                     [&] { pool.schedule(0s, counted); },
                                                     [&] { pool.schedule(0s, counted, probe()); },
                                                     [&] { strand.execute(counted); },
                                                     [&] { strand.submit(counted, probe()); }};
  int expected = 0;
  for (const auto& enter : entrances) {
    enter();
    ++expected;
    ASSERT_TRUE(eventually([&] { return runs == expected; })) << "entrance " << expected;
  }
  pool.join();
  EXPECT_EQ(uncaught.entries(), messages{});
}

// asio::post wraps its argument in a function that returns nothing, which would drop the coroutine unstarted.
TEST_F(CoroutineTask, PostedToABoundedViewRuns) {
  asio::post(pool.bounded_executor(), suspended.waiter());
  asio::post(bounded_strand(pool, 1), suspended.waiter());
  suspended.open();
  pool.join();
  EXPECT_EQ(suspended.arrivals(), 2);
}

TEST_F(CoroutineTask, ResultIsWhatItReturnsOrThrows) {
  auto move_only = pool.submit([]() -> asio::awaitable<std::unique_ptr<int>> {
    co_await pause(0s);
    co_return std::make_unique<int>(42);
  });
  EXPECT_EQ(*move_only.get(), 42);
  EXPECT_EQ(error_of(pool.submit([] { return pause(0s); })), success);

  pool.submit(coroutine(fail_later), done);
  EXPECT_EQ(done.result().message, "the task failed");
  pool.join();
  EXPECT_EQ(pool.stats().failed, 1U);
  EXPECT_EQ(uncaught.entries(), messages{});
}

TEST_F(CoroutineTask, FunctionThatThrowsBeforeMakingItsCoroutineFails) {
  for (int round = 0; round < 5; ++round) {
    const probe ended;
    pool.submit(coroutine([]() -> asio::awaitable<int> { throw std::domain_error("no coroutine"); }), ended);
    EXPECT_EQ(ended.result().message, "no coroutine");
  }
}

TEST_F(CoroutineTask, ExceptionWithNoFutureIsUncaught) {
  pool.execute(coroutine(fail_later));
  pool.join();
  EXPECT_EQ(uncaught.entries(), messages{"the task failed"});
  EXPECT_EQ(pool.stats().failed, 1U);
}

TEST_F(CoroutineTask, InvokeAllAndInvokeAny) {
  auto all = pool.invoke_all(std::vector<coroutine>{answer_later, answer_later});
  EXPECT_EQ(all.at(0).get() + all.at(1).get(), 84);
  EXPECT_EQ(pool.invoke_any(std::vector<coroutine>{suspended.waiter(), answer_later}), 42);
}

TEST_F(CoroutineTask, FreesTheWorkerWhileSuspendedAndEndsAtCoReturn) {
  auto result = pool.submit({.name = "sleeper"}, suspended.waiter());
  ASSERT_TRUE(suspended.await_arrivals());
  EXPECT_EQ(pool.submit(answer).get(), 42);
  const auto ends = [&] {
    return std::ranges::count_if(hooks->calls(hook::after_execute), [](const hook_call& call) {
      return call.name == "sleeper" && !call.is_handler;
    });
  };
  EXPECT_TRUE(reaches(pool, &pool_stats::completed, 1));
  EXPECT_FALSE(result.ready());
  EXPECT_EQ(ends(), 0);

  suspended.open();
  EXPECT_EQ(result.get(), 42);
  pool.join();
  EXPECT_EQ(ends(), 1);
  EXPECT_EQ(pool.stats().completed, 2U);
}

TEST_F(CoroutineTask, KeepsItsFunctionAliveUntilItEnds) {
  auto result = pool.submit(
      coroutine([owned = captures.capture(), wait = suspended.waiter()]() -> asio::awaitable<int> {
        co_await wait();
        co_return *owned;
      }));
  ASSERT_TRUE(suspended.await_arrivals());
  EXPECT_FALSE(captures.released());
  suspended.open();
  EXPECT_EQ(result.get(), 42);
  EXPECT_TRUE(captures.released());
}

TEST_F(CoroutineTask, RunsOnAStrandOfItsOwn) {
  using strand = asio::strand<thread_pool_executor::executor_type>;
  pool.reconfigure({.core_threads = 2, .max_threads = 2});
  journal<asio::any_io_executor> executors;
  const coroutine report = [&]() -> asio::awaitable<int> {
    const asio::any_io_executor own = co_await asio::this_coro::executor;
    executors.add(own);
    co_await pause(0s);
    co_return own.target_type() == typeid(strand) && own.target<strand>()->running_in_this_thread();
  };
  EXPECT_EQ(pool.submit(report).get(), 1);
  EXPECT_EQ(pool.submit(report).get(), 1);
  EXPECT_FALSE(executors.entries().at(0) == executors.entries().at(1));
}

TEST_F(CoroutineTask, AwaitsChildrenOnItsOwnSingleWorker) {
  auto sum = pool.submit(coroutine([&]() -> asio::awaitable<int> {
    const int plain = co_await pool.submit(answer);
    const int nested = co_await pool.submit(answer_later, asio::use_awaitable);
    co_return plain + nested;
  }));
  EXPECT_EQ(sum.get(), 84);
}

TEST_F(CoroutineTask, AWorkerThatWaitsForOneRunsIt) {
  pool.reconfigure({.core_threads = 2, .max_threads = 2});
  blocker other(pool);
  auto parent = pool.submit([&] {
    auto child =
        pool.submit([]() -> asio::awaitable<std::thread::id> { co_return std::this_thread::get_id(); });
    return child.get() == std::this_thread::get_id();
  });
  EXPECT_TRUE(parent.get());
}

TEST_F(CoroutineTask, IsAdmittedLikeAnyTask) {
  full_pool full;
  EXPECT_THROW(full.pool.execute(suspended.waiter()), rejected_execution);
  EXPECT_EQ(full.pool.try_execute(suspended.waiter()), errc::saturated);
  full.oldest.cancel();
  auto queued = full.pool.submit(suspended.waiter());
  EXPECT_EQ(full.pool.stats().queue_size, 1U);
  EXPECT_TRUE(queued.cancel());
  full.drain();
  EXPECT_EQ(suspended.arrivals(), 0);
}

TEST_F(CoroutineTask, MaxCoroutinesBoundsThoseInFlight) {
  std::array flying{pool.submit(suspended.waiter()), pool.submit(suspended.waiter()),
                    pool.submit(suspended.waiter())};
  ASSERT_TRUE(suspended.await_arrivals(3));
  EXPECT_EQ(error_thrown_by([&] { pool.execute(suspended.waiter()); }), errc::saturated);
  EXPECT_EQ(pool.try_execute(suspended.waiter()), errc::saturated);
  pool.submit(suspended.waiter(), done);
  EXPECT_EQ(done.result().code, errc::saturated);
  EXPECT_EQ(pool.submit(answer).get(), 42);

  flying[0].cancel();
  flying[0].wait();
  EXPECT_EQ(pool.submit(coroutine(answer_later)).get(), 42);
}

TEST_F(CoroutineTask, OneThatNeverStartsGivesItsPlaceBack) {
  const blocker stuck(pool);
  for (int round = 0; round < 5; ++round) {
    EXPECT_TRUE(pool.submit(suspended.waiter()).cancel());
    EXPECT_TRUE(pool.schedule(1h, suspended.waiter()).cancel());
    auto expiring = pool.submit({.max_wait = 1s}, suspended.waiter());
    clock->advance(1s);
    EXPECT_EQ(error_of(expiring), errc::expired);
  }
}

TEST_F(CoroutineTask, AsyncExecuteWaitsForOneToEnd) {
  for (int i = 0; i < 3; ++i) pool.execute(suspended.waiter());
  pool.async_execute(suspended.waiter(), done);
  EXPECT_EQ(pool.stats().waiting_producers, 1U);
  suspended.open();
  EXPECT_EQ(done.result().code, success);
  EXPECT_TRUE(suspended.await_arrivals(4));
}

TEST_F(CoroutineTask, ThoseWaitingUnderMaxCoroutinesHoldUpNoPlainTask) {
  pool.reconfigure({.queue_capacity = 8, .on_full = rejection::wait()});
  blocker stuck(pool);
  const coroutine parent = [this] { return pool.submit(answer, asio::use_awaitable); };
  const std::vector<probe> parents(20);
  for (const probe& each : parents) pool.submit(parent, each);
  EXPECT_EQ(pool.stats().waiting_producers, 17U);
  EXPECT_EQ(pool.try_execute(answer), success);
  stuck.open();
  for (const probe& each : parents) EXPECT_EQ(each.result().value, 42);
}

TEST_F(CoroutineTask, StopRequestArrivesAsAsioCancellation) {
  asio::cancellation_signal signal;
  auto by_future = pool.submit(suspended.waiter());
  pool.submit(suspended.waiter(), asio::bind_cancellation_slot(signal.slot(), done));
  ASSERT_TRUE(suspended.await_arrivals(2));
  EXPECT_FALSE(by_future.cancel());
  signal.emit(asio::cancellation_type::total);
  EXPECT_EQ(error_of(by_future), operation_aborted());
  EXPECT_EQ(done.result().code, operation_aborted());
}

TEST_F(CoroutineTask, MayCatchTheCancellationAndReturnAValue) {
  auto result = pool.submit([wait = suspended.waiter()](std::stop_token stop) -> asio::awaitable<int> {
    try {
      co_return co_await wait();
    } catch (const boost::system::system_error&) {
      co_return stop.stop_requested() ? 7 : -1;
    }
  });
  ASSERT_TRUE(suspended.await_arrivals());
  result.cancel();
  EXPECT_EQ(result.get(), 7);
}

TEST_F(CoroutineTask, CancellationIsNotLostWheneverItComes) {
  for (int round = 0; round < 300; ++round) {
    auto result = pool.submit([] { return pause(1h); });
    for (int turn = 0; turn < round % 4; ++turn) std::this_thread::yield();
    result.cancel();
    ASSERT_EQ(error_of(result), operation_aborted());
  }
}

TEST_F(CoroutineTask, TimeoutAnswersAndCancelsIt) {
  auto result = pool.submit({.timeout = 1s}, suspended.waiter());
  ASSERT_TRUE(suspended.await_arrivals());
  clock->advance(1s);
  EXPECT_EQ(error_of(result), timed_out());
  EXPECT_TRUE(pool.shutdown_gracefully(patience));
}

TEST_F(CoroutineTask, CallerRunsStartsItOnThePoolsStrandPastTheQueue) {
  uncaught_log escaped;
  full_pool full({.on_full = rejection::caller_runs(), .on_uncaught = escaped.handler()});
  auto result = full.pool.submit(coroutine([&]() -> asio::awaitable<int> {
    co_await pause(1ms);
    co_return full.pool.get_executor().running_in_this_thread() ? 42 : -1;
  }));
  full.pool.execute(coroutine(fail_later));
  EXPECT_EQ(full.pool.stats().queue_size, 1U);
  full.drain();
  EXPECT_EQ(result.get(), 42);
  EXPECT_EQ(escaped.size(), 1U);
  EXPECT_EQ(full.pool.stats().rejected, 0U);
  EXPECT_TRUE(counters_balance(full.pool));
}

TEST_F(CoroutineTask, IsDecoratedAndStillEndsAtCoReturn) {
  std::atomic<int> wrapped = 0;
  thread_pool_executor decorated({.max_threads = 1, .decorate = [&](task body) -> task {
                                    return [&wrapped, inner = std::move(body)]() mutable {
                                      ++wrapped;
                                      inner();
                                    };
                                  }});
  auto result = decorated.submit(suspended.waiter());
  ASSERT_TRUE(suspended.await_arrivals());
  EXPECT_EQ(decorated.submit(answer).get(), 42);
  EXPECT_FALSE(result.ready());
  suspended.open();
  EXPECT_EQ(result.get(), 42);
  EXPECT_EQ(wrapped, 2);
}

TEST_F(CoroutineTask, DecorationEnclosesItUpToItsFirstSuspension) {
  bool inside = false;
  thread_pool_executor decorated({.max_threads = 1, .decorate = [&](task body) -> task {
                                    return [&inside, inner = std::move(body)]() mutable {
                                      inside = true;
                                      inner();
                                      inside = false;
                                    };
                                  }});
  const coroutine body = [&]() -> asio::awaitable<int> {
    EXPECT_TRUE(inside);
    co_await pause(0s);
    EXPECT_FALSE(inside);
    co_return 42;
  };
  EXPECT_EQ(decorated.submit(body).get(), 42);
}

TEST_F(CoroutineTask, ShutdownWaitsForIt) {
  auto result = pool.submit(suspended.waiter());
  pool.shutdown();
  ASSERT_TRUE(suspended.await_arrivals());
  EXPECT_FALSE(pool.await_termination(10ms));
  suspended.open();
  pool.join();
  EXPECT_EQ(result.get(), 42);
}

TEST_F(CoroutineTask, ReturnedByShutdownNowCanBeCalledResubmittedOrDropped) {
  const blocker stuck(pool);
  const coroutine body = answer_later;
  std::array results{pool.submit(body), pool.submit(body), pool.submit(body)};
  auto unstarted = pool.shutdown_now();
  ASSERT_EQ(unstarted.size(), 3U);
  thread_pool_executor other(1);
  unstarted[0]();
  other.execute(std::move(unstarted[1]));
  unstarted.clear();
  EXPECT_EQ(results[0].get(), 42);
  EXPECT_EQ(results[1].get(), 42);
  EXPECT_EQ(error_of(results[2]), errc::shut_down);
}

TEST_F(CoroutineTask, OneThatIgnoresAStopIsCountedAtTerminationAndEndsWithItsPool) {
  future<int> result;
  {
    thread_pool_executor brief(2);
    result = brief.submit(deaf_sleeper());
    ASSERT_TRUE(await_sleeper());
    brief.stop();
    ASSERT_TRUE(brief.await_termination(patience));
    EXPECT_EQ(brief.stats().abandoned, 1U);
    EXPECT_TRUE(counters_balance(brief));
    EXPECT_FALSE(result.ready()) << "its frame may still use the waiter's variables";
  }
  EXPECT_TRUE(frame.released());
  EXPECT_EQ(error_of(result), operation_aborted());
}

TEST_F(CoroutineTask, DestructorUnwindsOneThatWaitsForIoAndItsFutureLivesOn) {
  future<int> result;
  {
    thread_pool_executor brief(2);
    result = brief.submit(deaf_sleeper());
    ASSERT_TRUE(await_sleeper());
  }
  EXPECT_TRUE(frame.released());
  EXPECT_TRUE(captures.released());
  EXPECT_FALSE(result.cancel());
  EXPECT_EQ(error_of(result), operation_aborted());
}

TEST_F(CoroutineTask, StopRacingItsStartEndsItExactlyOnce) {
  for (int round = 0; round < 200; ++round) {
    const probe ended;
    {
      thread_pool_executor brief(2);
      brief.submit([] { return pause(1h); }, ended);
      for (int turn = 0; turn < round % 4; ++turn) std::this_thread::yield();
      brief.stop();
      ASSERT_TRUE(brief.await_termination(patience));
      ASSERT_TRUE(counters_balance(brief));
    }
    const error_code code = ended.result().code;
    ASSERT_TRUE(code == operation_aborted() || code == errc::shut_down) << code;
  }
}

TEST_F(CoroutineTask, OnABoundedStrandResumesOnThatStrand) {
  const bounded_strand strand(pool, 1);
  strand.submit(coroutine([&]() -> asio::awaitable<int> {
                  co_await pause(0s);
                  co_return strand.running_in_this_thread() ? 42 : -1;
                }),
                done);
  EXPECT_EQ(done.result().value, 42);
}

TEST_F(CoroutineTask, OnABoundedStrandIsCancelledByItsSlot) {
  asio::cancellation_signal signal;
  bounded_strand(pool, 1).submit(suspended.waiter(), asio::bind_cancellation_slot(signal.slot(), done));
  ASSERT_TRUE(suspended.await_arrivals());
  signal.emit(asio::cancellation_type::terminal);
  EXPECT_EQ(done.result().code, operation_aborted());
}

TEST_F(CoroutineTask, OnABoundedStrandEndsOnceWhenCancellationRacesItsStart) {
  const bounded_strand strand(pool, 2);
  for (int round = 0; round < 500; ++round) {
    asio::cancellation_signal signal;
    const probe ended;
    strand.submit(suspended.waiter(), asio::bind_cancellation_slot(signal.slot(), ended));
    if (round % 2 == 0) std::this_thread::yield();
    signal.emit(asio::cancellation_type::terminal);
    ASSERT_EQ(ended.result().code, operation_aborted()) << "round " << round;
  }
}

TEST_F(CoroutineTask, OnABoundedStrandIsAbortedByTheDestructorAtTheLatest) {
  {
    thread_pool_executor brief(2);
    bounded_strand(brief, 1).submit(deaf_sleeper(), done);
    ASSERT_TRUE(await_sleeper());
  }
  EXPECT_EQ(done.result().code, operation_aborted());
  EXPECT_TRUE(frame.released());
  EXPECT_TRUE(captures.released());
}

TEST_F(CoroutineTask, PeriodicRunsNeverOverlap) {
  const periodic series = pool.schedule_at_fixed_rate(0s, 1s, suspended.waiter());
  ASSERT_TRUE(suspended.await_arrivals());
  clock->advance(3s);
  EXPECT_EQ(pool.submit(answer).get(), 42);
  EXPECT_EQ(suspended.arrivals(), 1);
  EXPECT_EQ(series.runs(), 0U);
  suspended.open();
  EXPECT_TRUE(eventually([&] { return series.runs() == 4; }));
}

TEST_F(CoroutineTask, FixedDelayCountsFromCoReturn) {
  const periodic series = pool.schedule_with_fixed_delay(0s, 1s, suspended.waiter());
  ASSERT_TRUE(suspended.await_arrivals());
  clock->advance(5s);
  suspended.open();
  ASSERT_TRUE(eventually([&] { return series.next_run().has_value(); }));
  EXPECT_EQ(series.next_run(), clock->now() + 1s);
}

TEST_F(CoroutineTask, PeriodicFailureEndsTheSeriesOrNotAsConfigured) {
  const coroutine body = fail_later;
  const periodic ending = pool.schedule_at_fixed_rate(0s, 1s, body);
  const periodic lasting = pool.schedule_at_fixed_rate(0s, 1s, body, {.continue_after_error = true});
  clock->advance(1s);
  ASSERT_TRUE(uncaught.await_size(3));
  pool.join();
  EXPECT_THROW(ending.finished().get(), std::domain_error);
  EXPECT_EQ(ending.runs(), 1U);
  EXPECT_EQ(lasting.runs(), 2U);
}

TEST_F(CoroutineTask, ScopedPeriodicCancelsASuspendedRunAndWaitsForIt) {
  {
    const scoped_periodic series = pool.schedule_at_fixed_rate(
        0s, 1s, coroutine([this, wait = suspended.waiter()]() -> asio::awaitable<int> {
          const auto local = frame.capture();
          co_return co_await wait();
        }));
    ASSERT_TRUE(suspended.await_arrivals());
  }
  EXPECT_TRUE(frame.released());
  EXPECT_EQ(pool.stats().scheduled, 0U);
}

TEST_F(CoroutineTask, ScopedPeriodicMayBeDestroyedInsideAResumedRun) {
  std::optional<scoped_periodic> series;
  series = pool.schedule_at_fixed_rate(1s, 1s, coroutine([&]() -> asio::awaitable<int> {
                                         co_await pause(0s);
                                         series.reset();
                                         co_return 0;
                                       }));
  const periodic handle = *series;
  clock->advance(5s);
  ASSERT_TRUE(handle.finished().wait_for(patience));
  EXPECT_EQ(handle.runs(), 1U);
}

TEST_F(CoroutineTask, StopEndsASuspendedSeries) {
  const periodic series = pool.schedule_at_fixed_rate(0s, 1s, [this]() -> asio::awaitable<void> {
    asleep = true;
    co_await pause(1h);
  });
  ASSERT_TRUE(await_sleeper());
  pool.stop();
  EXPECT_TRUE(pool.await_termination(patience));
  EXPECT_EQ(error_of(series.finished()), success);
}

TEST(CoroutineIdentity, SurvivesASuspensionOnItsOwnStrandAndOnABoundedOne) {
  thread_pool_executor pool(2);
  const auto body = [](std::stop_token given) -> asio::awaitable<bool> {
    co_await pause(0s);
    co_return this_task::stop_token() == given;
  };
  EXPECT_TRUE(pool.submit(body).get());
  EXPECT_TRUE(bounded_strand(pool, 1).submit(body, asio::use_future).get());
}

// This program has no task_group, which must make no difference.
TEST(CoroutineStop, TheTokenIsTheTasksOwnAfterASuspension) {
  journal<int> resumed;
  thread_pool_executor pool(2);
  auto result = pool.submit([&](std::stop_token own) -> asio::awaitable<bool> {
    co_await pause(10us);
    resumed.add(0);
    co_return this_task::stop_token() == own && !this_task::sleep_for(patience);
  });
  ASSERT_TRUE(resumed.await_size(1));
  result.cancel();
  EXPECT_TRUE(result.get());
}

TEST(CoroutineStop, APlainCancellationIsNoError) {
  using asio::experimental::awaitable_operators::operator&&;
  journal<int> started;
  uncaught_log uncaught;
  scheduled_thread_pool_executor pool({.core_threads = 1, .on_uncaught = uncaught.handler()});
  const auto sleep = [&]() -> asio::awaitable<void> {
    started.add(0);
    co_await (pause(1h) && pause(2h));
  };
  periodic series = pool.schedule_at_fixed_rate(0s, 1h, sleep);
  std::stop_source source;  // NOLINT(misc-const-correctness): libc++'s request_stop() is not const.
  pool.execute({.stop = source.get_token()}, sleep);
  ASSERT_TRUE(started.await_size(2));
  series.cancel();
  source.request_stop();
  EXPECT_EQ(error_of(series.finished()), success);
  pool.join();
  EXPECT_EQ(uncaught.entries(), std::vector<std::string>{});
  EXPECT_EQ(pool.stats().failed, 0U);
}

}  // namespace
}  // namespace millrace::test
