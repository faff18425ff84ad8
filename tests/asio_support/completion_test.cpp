// How an outcome reaches a completion token or an awaiting coroutine, and how cancellation goes the other
// way.

#include "support/asio_harness.hpp"
#include "support/uncaught_log.hpp"

#include <array>
#include <atomic>
#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/compose.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/experimental/parallel_group.hpp>
#include <boost/asio/io_context_strand.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/version.hpp>
#include <future>
#include <latch>
#include <optional>
#include <stop_token>
#include <tuple>
#include <type_traits>
#include <vector>

#if BOOST_VERSION >= 108600
#include <boost/asio/cancel_after.hpp>
#endif

namespace millrace::test {
namespace {

using asio::use_awaitable;
using namespace asio::experimental::awaitable_operators;

constexpr auto awaited_tuple = asio::as_tuple(use_awaitable);

struct no_default {
  explicit no_default(int from) : number(from) {}
  int number;
};

template <class T>
using awaited =
    decltype(std::declval<thread_pool_executor&>().submit(std::declval<T (*)()>(), use_awaitable));

static_assert(std::is_same_v<awaited<void>, asio::awaitable<void>>);
static_assert(std::is_same_v<awaited<const int&>, asio::awaitable<int>>);
static_assert(std::is_same_v<awaited<no_default>, asio::awaitable<std::optional<no_default>>>);

template <class F, class Token>
constexpr bool submittable =
    requires(thread_pool_executor& pool, F function, Token token) { pool.submit(function, token); };

static_assert(submittable<int (*)(), void (*)(std::exception_ptr, int)>);
static_assert(submittable<int (*)(std::stop_token), void (*)(std::exception_ptr, int)>);
static_assert(!submittable<int (*)(int), void (*)(std::exception_ptr, int)>,
              "the function needs an argument");
static_assert(!std::is_invocable_v<future<int>&, probe>, "awaiting a future consumes it");

std::thread::id this_thread() { return std::this_thread::get_id(); }

template <class T>
struct counting_allocator {
  using value_type = T;

  explicit counting_allocator(std::atomic<int>& blocks) noexcept : live(&blocks) {}
  template <class U>
  counting_allocator(const counting_allocator<U>& other) noexcept : live(other.live) {}

  T* allocate(std::size_t count) {
    ++*live;
    return std::allocator<T>().allocate(count);
  }
  void deallocate(T* block, std::size_t count) noexcept {
    --*live;
    std::allocator<T>().deallocate(block, count);
  }
  bool operator==(const counting_allocator&) const = default;

  std::atomic<int>* live;
};

/// One worker and a manual clock.
class Completion : public testing::Test {
 protected:
  auto cancellable() { return asio::bind_cancellation_slot(signal.slot(), done); }

  std::thread::id worker() { return pool.submit(this_thread).get(); }

  asio::io_context io;
  asio::cancellation_signal signal;
  probe done;
  uncaught_log uncaught;
  std::shared_ptr<manual_clock> clock = std::make_shared<manual_clock>();
  scheduled_thread_pool_executor pool{{.max_threads = 1, .on_uncaught = uncaught.handler(), .clock = clock}};
};

using Await = Completion;
using Cancellation = Completion;
using Schedule = Completion;

TEST_F(Completion, HandlerWithNoExecutorGetsTheOutcomeOnTheWorker) {
  const probe failed;
  pool.submit(answer, done);
  pool.submit(throw_error, failed);
  EXPECT_EQ(done.result().value, 42);
  EXPECT_EQ(done.result().message, "");
  EXPECT_EQ(failed.result().message, "the task failed");
  EXPECT_EQ(done.result().thread, worker());
  EXPECT_EQ(failed.result().thread, worker());
  EXPECT_EQ(uncaught.size(), 0U);
}

TEST_F(Completion, BadNewsDoesNotWaitBehindTheOverloadItReports) {
  pool.reconfigure({.queue_capacity = 3});
  const blocker stuck(pool);
  const probe expired;
  const probe late;
  const probe refused;
  pool.submit(must_not_run, cancellable());
  pool.submit({.max_wait = 1s}, must_not_run, expired);
  pool.submit({.timeout = 1s}, must_not_run, late);
  pool.submit(must_not_run, refused);
  signal.emit(asio::cancellation_type::terminal);
  clock->advance(1s);

  EXPECT_EQ(done.result().code, operation_aborted());
  EXPECT_EQ(expired.result().code, errc::expired);
  EXPECT_EQ(late.result().code, timed_out());
  EXPECT_EQ(refused.result().code, errc::saturated);
  for (const probe& each : {done, expired, late, refused}) EXPECT_NE(each.result().thread, this_thread());
}

TEST_F(Completion, KeepsTheHandlersExecutorBusyAndCompletesThere) {
  blocker stuck(pool);
  pool.submit(answer, asio::bind_executor(io, done));
  io.poll();
  EXPECT_FALSE(io.stopped());
  stuck.open();
  run(io);
  EXPECT_EQ(done.result().value, 42);
  EXPECT_EQ(done.result().thread, this_thread());
}

TEST_F(Completion, KeepsAnotherPoolFromTerminating) {
  thread_pool_executor home(1);
  blocker stuck(pool);
  pool.submit(answer, asio::bind_executor(home, done));
  home.shutdown();
  EXPECT_FALSE(home.await_termination(10ms));
  stuck.open();
  home.join();
  EXPECT_TRUE(done.called());
  EXPECT_NE(done.result().thread, worker());
}

TEST_F(Completion, UsesTheHandlersAllocatorAndFreesItBeforeTheCall) {
  std::atomic<int> live = 0;
  const auto handler = [&](const std::exception_ptr& error, int value) {
    EXPECT_EQ(live, 0);
    done(error, value);
  };
  pool.submit(answer,
              asio::bind_allocator(counting_allocator<void*>(live), asio::bind_executor(io, handler)));
  pool.join();
  EXPECT_GT(live, 0);
  run(io);
  EXPECT_EQ(done.result().value, 42);
}

TEST_F(Completion, IsNeverInlineOnTheHandlersOwnExecutor) {
  auto finished = pool.submit(answer);
  pool.join();
  const probe refused;
  asio::post(io, [&] {
    std::move(finished)(asio::bind_executor(io, done));
    pool.submit(answer, asio::bind_executor(io, refused));
    EXPECT_FALSE(done.called());
    EXPECT_FALSE(refused.called());
  });
  run(io);
  EXPECT_EQ(done.result().value, 42);
  EXPECT_EQ(refused.result().code, errc::shut_down);
}

TEST_F(Completion, IsNeverInlineOnAWorkerOfAFullPool) {
  pool.reconfigure({.queue_capacity = handoff, .on_full = rejection::wait()});
  pool.execute([&] {
    pool.submit(answer, done);
    EXPECT_FALSE(done.called());
  });
  EXPECT_EQ(done.result().value, 42);
}

TEST_F(Completion, CarriesMoveOnlyFunctionsResultsAndHandlers) {
  pool.submit([owned = std::make_unique<int>(40)]() mutable { return std::move(owned); },
              [this, extra = std::make_unique<int>(2)](std::exception_ptr error, std::unique_ptr<int> value) {
                done(error, *value + *extra);
              });
  EXPECT_EQ(done.result().value, 42);
}

TEST_F(Completion, ResultWithNoDefaultArrivesInAnOptional) {
  const auto into = [](const probe& target) {
    return [target](const std::exception_ptr& error, std::optional<no_default> value) {
      target(error, value ? value->number : -1);
    };
  };
  const probe failed;
  pool.submit(+[] { return no_default(answer()); }, into(done));
  pool.submit(+[] { return no_default(throw_error()); }, into(failed));
  EXPECT_EQ(done.result().value, 42);
  EXPECT_EQ(failed.result().value, -1);
  EXPECT_EQ(failed.result().message, "the task failed");
}

TEST_F(Completion, ResultWhoseMoveThrowsBecomesTheError) {
  struct brittle {
    brittle() = default;
    explicit brittle(int moves) : moves_left(moves) {}
    // NOLINTNEXTLINE(performance-noexcept-move-constructor)
    brittle(brittle&& other) : moves_left(other.moves_left - 1) {
      if (moves_left == 0) throw_error();
    }
    int moves_left = -1;
  };
  // Whichever move throws, the handler is called. The last move is into the handler, which takes a reference.
  for (int moves = 1; moves <= 6; ++moves) {
    const probe ended;
    pool.submit(
        [moves] { return brittle(moves); },
        [ended](const std::exception_ptr& error, const brittle& value) { ended(error, value.moves_left); });
    EXPECT_EQ(ended.result().message, ended.result().value > 0 ? "" : "the task failed");
  }
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(Completion, CapturesAreGoneBeforeTheHandlerRuns) {
  capture_watch watch;
  blocker stuck(pool);
  pool.submit([owned = watch.capture()] {},
              [&](const std::exception_ptr& error) { done(error, watch.released() ? 1 : 0); });
  stuck.open();
  EXPECT_EQ(done.result().value, 1);
}

TEST_F(Completion, ExceptionFromAHandlerOnTheWorkerIsUncaughtAndLosesNothing) {
  pool.submit(answer, [](const std::exception_ptr&, int) { throw_error(); });
  pool.submit(answer, done);
  pool.join();
  EXPECT_EQ(uncaught.entries(), std::vector<std::string>{"the task failed"});
  EXPECT_EQ(done.result().value, 42);
  EXPECT_EQ(pool.stats().completed, 2U);
}

TEST_F(Completion, UseFutureAndDetached) {
  auto value = pool.submit(answer, asio::use_future);
  auto error = pool.submit(throw_error, asio::use_future);
  auto from_future = pool.submit(answer)(asio::use_future);
  pool.submit(throw_error, asio::detached);
  pool.join();
  EXPECT_EQ(value.get(), 42);
  EXPECT_THROW(error.get(), std::domain_error);
  EXPECT_EQ(from_future.get(), 42);
  EXPECT_EQ(pool.stats().failed, 2U);
  EXPECT_THROW(pool.submit(answer, asio::use_future).get(), rejected_execution);
}

// Its executor has no `blocking` property, so nothing can be posted to it.
TEST_F(Completion, TypeErasedHandlerKeepsItsExecutorAndItsSlot) {
  using erased = asio::any_completion_handler<void(std::exception_ptr, int)>;
  blocker stuck(pool);
  const probe finished;
  const probe admitted;
  asio::post(io, [&] {
    pool.submit(answer, erased(asio::bind_executor(io, cancellable())));
    pool.submit(answer, erased(asio::bind_executor(io, finished)));
    pool.async_execute(answer,
                       asio::any_completion_handler<void(error_code)>(asio::bind_executor(io, admitted)));
    signal.emit(asio::cancellation_type::terminal);
    EXPECT_FALSE(done.called() || admitted.called());
    stuck.open();
  });
  run(io);
  EXPECT_EQ(done.result().code, operation_aborted());
  EXPECT_EQ(finished.result().value, 42);
  EXPECT_EQ(admitted.result().code, success);
  for (const probe& each : {done, finished, admitted}) EXPECT_EQ(each.result().thread, this_thread());
}

#ifndef BOOST_ASIO_NO_TS_EXECUTORS
TEST_F(Completion, ReachesAnExecutorThatHasNoProperties) {
  const asio::io_context::strand strand(io);
  const auto on_strand = [&](const probe& target) {
    return asio::bind_executor(strand, [&, target](const std::exception_ptr& error, int value) {
      EXPECT_TRUE(strand.running_in_this_thread());
      target(error, value);
    });
  };
  const probe refused;
  pool.submit(answer, on_strand(done));
  pool.shutdown();
  pool.submit(answer, on_strand(refused));
  run(io);
  EXPECT_EQ(done.result().value, 42);
  EXPECT_EQ(refused.result().code, errc::shut_down);
}
#endif

TEST_F(Completion, IsAStepOfAComposedOperation) {
  auto sum_twice = [this, sum = 0, steps = 0](auto& self, const std::exception_ptr& error = nullptr,
                                              int value = 0) mutable {
    sum += value;
    if (error || ++steps > 2) return self.complete(error, sum);
    pool.submit(answer, std::move(self));
  };
  probe token = done;
  asio::async_compose<probe, void(std::exception_ptr, int)>(std::move(sum_twice), token, io);
  run(io);
  EXPECT_EQ(done.result().value, 84);
  EXPECT_EQ(done.result().thread, this_thread());
}

TEST_F(Completion, DeferredSubmitsNothingUntilItIsLaunched) {
  capture_watch watch;
  std::ignore = pool.submit(watch.doomed(), asio::deferred);
  EXPECT_TRUE(watch.released());

  auto operation = pool.submit({.max_wait = 1s}, answer, asio::deferred);
  clock->advance(2s);
  EXPECT_EQ(pool.stats().accepted, 0U);
  std::move(operation)(done);
  EXPECT_EQ(done.result().value, 42);
}

TEST_F(Completion, TimeoutAnswersWhileTheTaskStillRuns) {
  gate body;
  pool.submit({.timeout = 1s}, body.waiter(), done);
  ASSERT_TRUE(body.await_arrivals());
  clock->advance(1s);
  EXPECT_EQ(done.result().code, timed_out());
  body.open();
  pool.join();
  EXPECT_EQ(done.result().code, timed_out());
}

TEST_F(Completion, TaskReturnedByShutdownNowStillCompletesItsToken) {
  const blocker stuck(pool);
  const probe dropped;
  pool.submit(answer, done);
  pool.submit(must_not_run, dropped);
  auto unstarted = pool.shutdown_now();
  ASSERT_EQ(unstarted.size(), 2U);
  unstarted[0]();
  EXPECT_EQ(done.result().value, 42);
  EXPECT_FALSE(dropped.called());
  unstarted.clear();
  EXPECT_EQ(dropped.result().code, errc::shut_down);
}

TEST_F(Completion, FutureIsAnOperationAfterItsPoolIsGone) {
  future<int> result = thread_pool_executor(1).submit(answer);
  std::move(result)(done);
  EXPECT_EQ(done.result().value, 42);
  EXPECT_THROW(future<int>()(done), std::future_error);
}

TEST_F(Await, BothFormsRunOnThePoolAndResumeOnTheCallersStrand) {
  const auto strand = asio::make_strand(io);
  const auto on_pool = [&] { return pool.get_executor().running_in_this_thread(); };
  const auto caller = [&]() -> asio::awaitable<void> {
    const bool first = co_await pool.submit(on_pool);
    EXPECT_TRUE(first && strand.running_in_this_thread());
    const bool second = co_await pool.submit(on_pool, use_awaitable);
    EXPECT_TRUE(second && strand.running_in_this_thread());
  };
  asio::co_spawn(strand, caller(), done);
  run(io);
  EXPECT_EQ(done.result().message, "");
}

TEST_F(Await, CoroutineOnTheOnlyWorkerAwaitsItsOwnPool) {
  const auto strand = asio::make_strand(pool);
  const auto caller = [&]() -> asio::awaitable<int> {
    int sum = 0;
    for (int round = 0; round < 1000; ++round) {
      sum += co_await pool.submit([&] { return strand.running_in_this_thread() ? 0 : 1; });
      EXPECT_TRUE(strand.running_in_this_thread());
    }
    co_return sum;
  };
  asio::co_spawn(strand, caller(), done);
  EXPECT_EQ(done.result().value, 1000);
}

TEST_F(Await, CarriesEveryKindOfResult) {
  run(io, [&]() -> asio::awaitable<void> {
    int effect = 0;
    co_await pool.submit([&effect] { effect = 1; });
    EXPECT_EQ(effect, 1);

    auto owning = [owned = std::make_unique<int>(2)]() mutable { return std::move(owned); };
    const auto pointer = co_await pool.submit(std::move(owning));
    EXPECT_EQ(*pointer, 2);

    const std::optional<no_default> wrapped = co_await pool.submit([] { return no_default(3); });
    EXPECT_EQ(wrapped->number, 3);

    const int deferred = co_await pool.submit(answer, asio::deferred);
    EXPECT_EQ(deferred, 42);
  });
}

// The first case is the one that Boost 1.81 cannot compile unaided.
TEST_F(Await, RethrowsTheTasksOwnException) {
  const std::array<std::function<asio::awaitable<void>()>, 3> callers{
      [&]() -> asio::awaitable<void> { co_await pool.submit(throw_error); },
      [&]() -> asio::awaitable<void> { co_await pool.submit([] { throw_error(); }); },
      [&]() -> asio::awaitable<void> { co_await pool.submit(throw_error, use_awaitable); }};
  for (const auto& caller : callers) {
    const probe ended;
    asio::co_spawn(io, caller(), ended);
    run(io);
    EXPECT_EQ(ended.result().message, "the task failed");
  }
}

TEST_F(Await, AsTupleYieldsARefusalAndRedirectErrorDoesNot) {
  pool.shutdown();
  run(io, [&]() -> asio::awaitable<void> {
    const auto outcome = co_await pool.submit(answer, awaited_tuple);
    EXPECT_EQ(error_of(std::get<0>(outcome)), errc::shut_down);

    error_code redirected;
    error_code caught;
    try {
      co_await pool.submit(answer, asio::redirect_error(use_awaitable, redirected));
    } catch (const rejected_execution& refusal) {
      caught = refusal.code();
    }
    EXPECT_EQ(redirected, success);
    EXPECT_EQ(caught, errc::shut_down);
  });
}

TEST_F(Await, BlockedJobLeavesTheIoThreadsTimersFiring) {
  gate job;
  int ticks = 0;
  pool.submit(job.waiter(), asio::bind_executor(io, done));
  run(io, [&]() -> asio::awaitable<void> {
    for (; ticks < 5; ++ticks) co_await pause(1ms);
    EXPECT_FALSE(done.called());
    job.open();
  });
  EXPECT_EQ(ticks, 5);
  EXPECT_TRUE(done.called());
}

TEST_F(Await, SubmissionsJoinedWithAndRunSideBySide) {
  pool.reconfigure({.core_threads = 3, .max_threads = 3});
  std::latch meeting(3);
  const auto meet = [&meeting] {
    meeting.count_down();
    return eventually([&] { return meeting.try_wait(); });
  };
  run(io, [&]() -> asio::awaitable<void> {
    const auto met = co_await (pool.submit(meet, use_awaitable) && pool.submit(meet, use_awaitable) &&
                               pool.submit(meet, use_awaitable));
    EXPECT_EQ(met, std::tuple(true, true, true));
  });
}

TEST_F(Cancellation, AnyTypeEndsAWaitingTaskAtOnceAndFreesItsPlace) {
  using enum asio::cancellation_type;
  pool.reconfigure({.queue_capacity = 1});
  const blocker stuck(pool);
  for (const auto type : {terminal, partial, total}) {
    done = probe();
    capture_watch watch;
    pool.submit(watch.doomed(), cancellable());
    signal.emit(none);
    EXPECT_EQ(pool.stats().queue_size, 1U);
    signal.emit(type);
    EXPECT_TRUE(watch.released());
    EXPECT_EQ(pool.stats().queue_size, 0U);
    EXPECT_EQ(done.result().code, error_code(asio::error::operation_aborted));
  }
  EXPECT_EQ(pool.stats().cancelled, 3U);
}

TEST_F(Cancellation, RunningTaskGetsAStopRequestAndCompletesWithWhatItReturns) {
  gate body;
  pool.submit(
      [wait = body.waiter()](const std::stop_token& stop) {
        wait();
        return stop.stop_requested() ? 7 : -1;
      },
      asio::bind_executor(io, cancellable()));
  ASSERT_TRUE(body.await_arrivals());
  signal.emit(asio::cancellation_type::terminal);
  EXPECT_EQ(io.poll(), 0U);
  body.open();
  run(io);
  EXPECT_EQ(done.result().code, success);
  EXPECT_EQ(done.result().value, 7);
}

TEST_F(Cancellation, SignalAfterTheEndDoesNothingEvenWithoutThePool) {
  thread_pool_executor(1).submit(answer, cancellable());
  signal.emit(asio::cancellation_type::terminal);
  EXPECT_EQ(done.result().value, 42);
}

TEST_F(Cancellation, OfACoroutineReachesTheFutureItAwaits) {
  const blocker stuck(pool);
  const auto caller = [&]() -> asio::awaitable<void> { co_await pool.submit(must_not_run); };
  asio::co_spawn(io, caller(), cancellable());
  io.poll();
  ASSERT_EQ(pool.stats().queue_size, 1U);
  signal.emit(asio::cancellation_type::terminal);
  run(io);
  EXPECT_EQ(done.result().code, operation_aborted());
  EXPECT_EQ(pool.stats().cancelled, 1U);
}

// Asio throws at the co_await, by when the future's task is already in the pool.
TEST_F(Cancellation, CancelledCoroutineLeavesNoTaskBehindWithOrWithoutAToken) {
  blocker stuck(pool);
  std::atomic<int> runs = 0;
  const auto body = [&runs] { ++runs; };
  const auto caller = [&]() -> asio::awaitable<void> {
    co_await pause(0s);  // Boost 1.81 throws out of run() for a cancelled coroutine that never suspended.
    signal.emit(asio::cancellation_type::terminal);
    EXPECT_THROW(co_await pool.submit(body, use_awaitable), boost::system::system_error);
    EXPECT_EQ(pool.stats().queue_size, 0U);
    co_await pool.submit(body);
  };
  asio::co_spawn(io, caller(), cancellable());
  run(io);
  EXPECT_EQ(done.result().code, operation_aborted());
  stuck.open();
  pool.join();
  EXPECT_EQ(runs, 0);
}

TEST_F(Cancellation, ParallelGroupCancelsTheLoser) {
  asio::experimental::make_parallel_group(pool.schedule(1h, must_not_run, asio::deferred),
                                          pool.submit(answer, asio::deferred))
      .async_wait(asio::experimental::wait_for_one(),
                  asio::bind_executor(
                      io, [&](std::array<std::size_t, 2> /*order*/, const std::exception_ptr& loser,
                              const std::exception_ptr& /*winner*/, int value) { done(loser, value); }));
  run(io);
  EXPECT_EQ(done.result().code, operation_aborted());
  EXPECT_EQ(done.result().value, 42);
}

TEST_F(Cancellation, RacingTheWorkerHasExactlyOneWinner) {
  std::size_t cancelled = 0;
  for (int round = 0; round < 1000; ++round) {
    done = probe();
    bool ran = false;
    pool.submit([&ran] { ran = true; }, asio::bind_executor(io, cancellable()));
    if (round % 2 == 0) std::this_thread::yield();
    signal.emit(asio::cancellation_type::terminal);
    run(io);
    ASSERT_EQ(done.result().code, ran ? success : operation_aborted());
    if (!ran) ++cancelled;
  }
  EXPECT_TRUE(reaches(pool, &pool_stats::cancelled, cancelled));
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(Cancellation, OrCancelsAWaitingTask) {
  const blocker stuck(pool);
  run(io, [&]() -> asio::awaitable<void> {
    auto queued = until([&] { return pool.stats().queue_size == 1; });
    const auto winner = co_await (pool.submit(answer, use_awaitable) || std::move(queued));
    EXPECT_EQ(winner.index(), 1U);
  });
  EXPECT_EQ(pool.stats().cancelled, 1U);
}

TEST_F(Cancellation, OrWaitsForARunningTaskToReturn) {
  std::atomic<bool> started = false;
  bool returned = false;
  const auto body = [&] {
    started = true;
    const int value = run_until_stopped();
    returned = true;
    return value;
  };
  run(io, [&]() -> asio::awaitable<void> {
    auto running = until([&] { return started.load(); });
    const auto winner = co_await (pool.submit(body, use_awaitable) || std::move(running));
    EXPECT_EQ(winner.index(), 1U);
    EXPECT_TRUE(returned);
  });
}

TEST_F(Cancellation, OrShowsARefusalAsATimeoutUnlessItIsATuple) {
  pool.shutdown();
  run(io, [&]() -> asio::awaitable<void> {
    const auto hidden = co_await (pool.submit(answer, use_awaitable) || pause(1ms));
    EXPECT_EQ(hidden.index(), 1U);
    const auto shown = co_await (pool.submit(answer, awaited_tuple) || pause(1h));
    EXPECT_EQ(error_of(std::get<0>(std::get<0>(shown))), errc::shut_down);
  });
}

TEST_F(Cancellation, AndCancelsTheOtherSideWhenOneFails) {
  const auto both = [&]() -> asio::awaitable<void> {
    co_await (pool.schedule(1h, answer, use_awaitable) && pool.submit(throw_error, use_awaitable));
  };
  asio::co_spawn(io, both(), done);
  run(io);
  EXPECT_NE(done.result().message, "");
  EXPECT_EQ(pool.stats().cancelled, 1U);
}

#if BOOST_VERSION >= 108600
TEST_F(Cancellation, CancelAfterEndsEachKindOfWaitWhileEveryWorkerIsStuck) {
  pool.reconfigure({.queue_capacity = 2});
  const blocker stuck(pool);
  run(io, [&]() -> asio::awaitable<void> {
    const auto queued = co_await pool.submit(answer, asio::cancel_after(1ms, awaited_tuple));
    EXPECT_EQ(error_of(std::get<0>(queued)), operation_aborted());
    const auto awaited_future = co_await pool.submit(answer)(asio::cancel_after(1ms, awaited_tuple));
    EXPECT_EQ(error_of(std::get<0>(awaited_future)), operation_aborted());
    const auto delayed = co_await pool.schedule(1h, answer, asio::cancel_after(1ms, awaited_tuple));
    EXPECT_EQ(error_of(std::get<0>(delayed)), operation_aborted());

    pool.reconfigure({.queue_capacity = handoff});
    const auto waiting = co_await pool.async_execute(answer, asio::cancel_after(1ms, awaited_tuple));
    EXPECT_EQ(std::get<0>(waiting), operation_aborted());
  });
}

TEST_F(Cancellation, CancelAfterLeavesAPromptTaskAlone) {
  pool.submit(answer, asio::cancel_after(1h, asio::bind_executor(io, done)));
  run(io);
  EXPECT_EQ(done.result().value, 42);
}
#endif

TEST_F(Schedule, TokenCompletesWhenDueAndNotBefore) {
  const probe at_time;
  pool.schedule(2s, answer, done);
  pool.schedule(clock->now() + 1s, throw_error, at_time);
  clock->advance(2s - 1ns);
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_EQ(at_time.result().message, "the task failed");
  EXPECT_FALSE(done.called());
  clock->advance(1ns);
  EXPECT_EQ(done.result().value, 42);
  EXPECT_EQ(done.result().thread, worker());
}

TEST_F(Schedule, IsAwaitedInBothForms) {
  run(io, [&]() -> asio::awaitable<void> {
    asio::post(io, [&] { clock->advance(1s); });
    const int first = co_await pool.schedule(1s, answer);
    asio::post(io, [&] { clock->advance(1s); });
    const auto second = co_await pool.schedule(1s, [] { return std::make_unique<int>(1); }, use_awaitable);
    EXPECT_EQ(first + *second, 43);
  });
}

TEST_F(Schedule, DeferredDelayCountsFromItsLaunch) {
  auto operation = pool.schedule(1s, answer, asio::deferred);
  clock->advance(5s);
  auto result = std::move(operation)(asio::use_future);
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_EQ(pool.stats().scheduled, 1U);
  clock->advance(1s);
  EXPECT_EQ(result.get(), 42);
}

TEST_F(Schedule, SlotFreesTheEntryAtOnce) {
  capture_watch watch;
  pool.schedule(std::chrono::hours::max(), watch.doomed(), cancellable());
  signal.emit(asio::cancellation_type::partial);
  EXPECT_TRUE(watch.released());
  EXPECT_EQ(pool.stats().scheduled, 0U);
  EXPECT_EQ(done.result().code, operation_aborted());
}

TEST_F(Schedule, CancellationAgainstTheDeadlineHasExactlyOneWinner) {
  for (int round = 0; round < 300; ++round) {
    done = probe();
    bool ran = false;
    pool.schedule(1s, [&ran] { ran = true; }, asio::bind_executor(io, cancellable()));
    clock->advance(1s);
    if (round % 2 == 0) std::this_thread::yield();
    signal.emit(asio::cancellation_type::terminal);
    run(io);
    ASSERT_EQ(done.result().code, ran ? success : operation_aborted());
  }
  EXPECT_TRUE(counters_balance(pool));
}

TEST_F(Schedule, RefusalGoesToTheTokenWhateverThePolicy) {
  scheduled_thread_pool_executor small({.on_full = rejection::wait()},
                                       {.max_scheduled = 1, .run_delayed_after_shutdown = false});
  const probe excess;
  const probe late;
  small.schedule(1h, must_not_run, done);
  small.schedule(1h, must_not_run, excess);
  EXPECT_EQ(excess.result().code, errc::saturated);
  small.shutdown();
  small.schedule(0s, must_not_run, late);
  EXPECT_EQ(done.result().code, errc::shut_down);
  EXPECT_EQ(late.result().code, errc::shut_down);
}

TEST_F(Schedule, EndOfASeriesCanBeAwaited) {
  const periodic series = pool.schedule_at_fixed_rate(1s, 1s, throw_error);
  const probe second_listener;
  series.finished()(done);
  series.finished()(second_listener);
  clock->advance(1s);
  EXPECT_EQ(done.result().message, "the task failed");
  EXPECT_EQ(second_listener.result().message, "the task failed");
}

}  // namespace
}  // namespace millrace::test
