// get_executor(), and the life cycle as Asio's own work sees it.

#include "support/asio_harness.hpp"
#include "support/new_entries.hpp"
#include "support/recording_observer.hpp"
#include "support/uncaught_log.hpp"

#include <array>
#include <atomic>
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/defer.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/recycling_allocator.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/write.hpp>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <vector>

namespace millrace::test {
namespace {

namespace execution = asio::execution;
using executor = thread_pool_executor::executor_type;
using stream = asio::local::stream_protocol::socket;
using events = std::vector<std::string>;

static_assert(execution::is_executor<executor>::value);
static_assert(sizeof(executor) == sizeof(void*));
static_assert(std::is_nothrow_copy_constructible_v<executor>);
static_assert(std::is_convertible_v<executor, asio::any_io_executor>);
static_assert(std::is_convertible_v<scheduled_thread_pool_executor&, asio::execution_context&>);
static_assert(std::has_virtual_destructor_v<thread_pool_executor>);
static_assert(!std::is_move_constructible_v<thread_pool_executor>);

/// An owner that calls `action` when its last copy goes.
std::shared_ptr<void> on_release(std::function<void()> action) {
  return {nullptr, [action = std::move(action)](void* /*nothing*/) { action(); }};
}

TEST(Executor, AnswersAsiosQueries) {
  thread_pool_executor pool(1);
  const executor plain = pool.get_executor();
  EXPECT_EQ(&asio::query(plain, execution::context), &pool);
  EXPECT_TRUE(asio::query(plain, execution::blocking) == execution::blocking.possibly);
  EXPECT_TRUE(asio::query(plain, execution::relationship) == execution::relationship.fork);
  EXPECT_TRUE(asio::query(plain, execution::outstanding_work) == execution::outstanding_work.untracked);

  const auto changed = asio::require(plain, execution::blocking.never, execution::relationship.continuation,
                                     execution::outstanding_work.tracked);
  EXPECT_EQ(&asio::query(changed, execution::context), &pool);
  EXPECT_TRUE(asio::query(changed, execution::blocking) == execution::blocking.never);
  EXPECT_TRUE(asio::query(changed, execution::relationship) == execution::relationship.continuation);
  EXPECT_TRUE(asio::query(changed, execution::outstanding_work) == execution::outstanding_work.tracked);
}

TEST(Executor, EmptyBracesMakeADefaultPool) {
  static_assert(!std::is_copy_constructible_v<thread_pool_executor>);
  thread_pool_executor pool({});
  scheduled_thread_pool_executor scheduled({});
  EXPECT_EQ(pool.submit(answer).get(), scheduled.submit(answer).get());
}

TEST(Executor, KnowsItsOwnPoolAndWorkers) {
  thread_pool_executor pool(1);
  thread_pool_executor other(1);
  EXPECT_TRUE(pool.get_executor() == pool.get_executor());
  EXPECT_FALSE(pool.get_executor() == other.get_executor());

  const auto on_pool = [&] { return pool.get_executor().running_in_this_thread(); };
  EXPECT_FALSE(on_pool());
  EXPECT_TRUE(pool.submit(on_pool).get());
  EXPECT_FALSE(other.submit(on_pool).get());
}

TEST(Executor, TypeErasedStrandNeedsNoAllocation) {
  thread_pool_executor pool(1);
  const asio::any_io_executor erased = asio::make_strand(pool);
  const auto target = reinterpret_cast<std::uintptr_t>(erased.target<asio::strand<executor>>());
  EXPECT_LT(target - reinterpret_cast<std::uintptr_t>(&erased), sizeof erased);
}

TEST(Executor, OnAWorkerOnlyDispatchRunsInline) {
  journal<std::string> log;
  thread_pool_executor pool(1);
  pool.execute([&] {
    asio::post(pool, log.adder("post"));
    asio::defer(pool, log.adder("defer"));
    asio::dispatch(pool, log.adder("dispatch"));
    log.add("returned");
  });
  pool.join();
  EXPECT_EQ(log.entries(), (events{"dispatch", "returned", "post", "defer"}));
}

TEST(Executor, SelfPostingChainNeverNests) {
  thread_pool_executor pool(
      {.max_threads = 1, .queue_capacity = handoff, .on_full = rejection::caller_runs()});
  int links = 0;
  bool inside = false;
  std::function<void()> link = [&] {
    ASSERT_FALSE(std::exchange(inside, true));
    if (++links < 50'000) asio::post(pool, link);
    inside = false;
  };
  asio::post(pool, link);
  pool.join();
  EXPECT_EQ(links, 50'000);
}

TEST(Executor, ACountOfThreadsSetsBothLimitsAndMustBePositive) {
  const pool_config config = scheduled_thread_pool_executor(3U).config();
  EXPECT_EQ(config.core_threads, 3U);
  EXPECT_EQ(config.max_threads, 3U);
  EXPECT_EQ(config.queue_capacity, pool_options().queue_capacity);
  for (const int threads : {0, -1, 65'537}) {
    const auto message = message_thrown_by<std::invalid_argument>([&] { thread_pool_executor{threads}; });
    EXPECT_NE(message.find("threads"), std::string::npos) << threads;
  }
}

TEST(Executor, StrandKeepsEachProducersOrderAndNeverOverlaps) {
  constexpr int each = 25'000;
  std::array<int, 4> next{};
  std::atomic<bool> inside = false;
  std::atomic<int> faults = 0;
  thread_pool_executor pool({.core_threads = 4, .queue_capacity = 1});
  const auto strand = asio::make_strand(pool);

  std::vector<std::thread> producers;
  producers.reserve(next.size());
  for (int& own : next) {
    producers.emplace_back([&, expected = &own] {
      for (int number = 0; number < each; ++number) {
        asio::post(strand, [&, expected, number] {
          if (inside.exchange(true, std::memory_order_relaxed) || (*expected)++ != number) ++faults;
          inside.store(false, std::memory_order_relaxed);  // Relaxed: only the strand may order the handlers.
        });
      }
    });
  }
  for (auto& producer : producers) producer.join();
  pool.join();
  EXPECT_EQ(faults, 0);
  EXPECT_EQ(next, (std::array{each, each, each, each}));
}

TEST(Executor, StrandIsOneHandlerHoweverMuchWaitsInIt) {
  int ran = 0;
  full_pool full;
  const auto strand = asio::make_strand(full.pool);
  for (int i = 0; i < 1000; ++i) asio::post(strand, [&ran] { ++ran; });
  EXPECT_EQ(full.pool.stats().pending_handlers, 1U);
  full.drain();
  EXPECT_EQ(ran, 1000);
}

TEST(Executor, ExceptionFromAStrandsHandlerIsReportedAndTheStrandGoesOn) {
  uncaught_log uncaught;
  journal<std::string> log;
  thread_pool_executor pool({.max_threads = 1, .on_uncaught = uncaught.handler()});
  const auto strand = asio::make_strand(pool);
  asio::post(strand, [] { throw_error(); });
  asio::post(strand, log.adder("next"));
  pool.join();
  EXPECT_EQ(uncaught.entries(), events{"the task failed"});
  EXPECT_EQ(log.entries(), events{"next"});
}

TEST(Executor, WorkersRecycleAsiosSmallAllocations) {
  thread_pool_executor pool(1);
  auto reused = pool.submit([] {
    // The heap would not serve these two sizes from one block.
    asio::recycling_allocator<char> allocator;
    char* const large = allocator.allocate(900);
    const auto address = reinterpret_cast<std::uintptr_t>(large);
    allocator.deallocate(large, 900);
    char* const small = allocator.allocate(500);
    const bool same = reinterpret_cast<std::uintptr_t>(small) == address;
    allocator.deallocate(small, 500);
    return same;
  });
  EXPECT_TRUE(reused.get());
}

TEST(Executor, HandlersAndCompletionsNeedNoThreadButTheWorker) {
  const new_entries threads("/proc/self/task");
  thread_pool_executor pool(1);
  const probe done;
  asio::post(asio::make_strand(pool), [&] { pool.submit(answer, done); });
  EXPECT_EQ(done.result().value, 42);
  EXPECT_EQ(threads.get().size(), 1U);
}

// An Asio timer would open the reactor's descriptors.
TEST(Executor, WorkersAndDelaysOpenNoDescriptor) {
  const new_entries descriptors("/proc/self/fd");
  scheduled_thread_pool_executor pool(1);
  EXPECT_EQ(pool.schedule(1ms, answer).get(), 42);
  EXPECT_EQ(descriptors.get().size(), 0U);
}

struct refusing_state {
  const char* name;
  rejection_policy policy;
  bool shut_down = false;

  friend void PrintTo(const refusing_state& state, std::ostream* out) { *out << state.name; }
};

/// A pool that would refuse any task.
class NeverRefused : public testing::TestWithParam<refusing_state> {
 protected:
  void SetUp() override {
    if (GetParam().shut_down) pool.shutdown();
  }

  /// A handler that logs its name, and must run on a worker.
  std::function<void()> step(std::string name) {
    return [this, name = std::move(name)] {
      EXPECT_TRUE(pool.get_executor().running_in_this_thread()) << name;
      log.add(name);
    };
  }

  events drain() {
    EXPECT_EQ(log.size(), 0U) << "a handler ran while the only worker was stuck";
    full.drain();
    EXPECT_EQ(full.oldest.get(), 42);
    EXPECT_EQ(pool.stats().rejected, 0U);
    EXPECT_EQ(pool.stats().accepted, 2U);
    return log.entries();
  }

  journal<std::string> log;
  asio::io_context io;
  full_pool full{{.on_full = GetParam().policy}};
  thread_pool_executor& pool = full.pool;
};

INSTANTIATE_TEST_SUITE_P(Executor, NeverRefused,
                         testing::Values(refusing_state{"abort", rejection::abort()},
                                         refusing_state{"caller_runs", rejection::caller_runs()},
                                         refusing_state{"discard", rejection::discard()},
                                         refusing_state{"discard_oldest", rejection::discard_oldest()},
                                         refusing_state{"wait", rejection::wait()},
                                         refusing_state{"custom", rejection::custom([](task, error_code) {
                                                          must_not_run();
                                                        })},
                                         refusing_state{"shut_down", rejection::abort(), true}));

TEST_P(NeverRefused, PostDispatchAndDefer) {
  asio::post(pool, step("post"));
  asio::dispatch(pool, step("dispatch"));
  asio::defer(pool, step("defer"));
  asio::post(asio::any_io_executor(pool.get_executor()), step("erased"));
  asio::post(pool, [owned = std::make_unique<std::function<void()>>(step("move-only"))] { (*owned)(); });
  EXPECT_EQ(pool.stats().pending_handlers, 5U);
  EXPECT_EQ(drain(), (events{"post", "dispatch", "defer", "erased", "move-only"}));
  EXPECT_EQ(pool.stats().handlers_completed, 5U);
}

TEST_P(NeverRefused, StrandsFirstScheduleAndReschedule) {
  const auto strand = asio::make_strand(pool);
  asio::post(strand, [&] {
    step("first")();
    asio::post(strand, step("second"));
  });
  EXPECT_EQ(drain(), (events{"first", "second"}));
}

TEST_P(NeverRefused, BoundSocketAndTimerCompletions) {
  stream sender(io);
  stream receiver(io);
  asio::local::connect_pair(sender, receiver);
  asio::write(sender, asio::buffer("bytes", 5));
  std::string received(5, ' ');
  asio::async_read(receiver, asio::buffer(received),
                   asio::bind_executor(pool, [&](error_code, std::size_t) { step(received)(); }));
  run(io);

  asio::steady_timer timer(io, 0s);
  timer.async_wait(asio::bind_executor(asio::make_strand(pool), [&](error_code) { step("timer")(); }));
  run(io);
  EXPECT_EQ(drain(), (events{"bytes", "timer"}));
}

TEST_P(NeverRefused, CoroutineAndItsResumptions) {
  const auto body = [this]() -> asio::awaitable<int> {
    step("started")();
    co_await asio::post(pool, asio::use_awaitable);
    step("resumed")();
    co_await pause(1ms);
    step("woken")();
    co_return 42;
  };
  const probe ended;
  asio::co_spawn(pool, body(), ended);
  EXPECT_EQ(drain(), (events{"started", "resumed", "woken"}));
  EXPECT_EQ(ended.result().value, 42);
}

TEST(Termination, FirstWorkersStartRacesJoin) {
  for (int round = 0; round < 10'000; ++round) {
    bool ran = false;
    thread_pool_executor pool(1);
    asio::post(pool, [&ran] { ran = true; });
    pool.join();
    ASSERT_TRUE(ran && pool.is_terminated()) << "round " << round;
  }
}

TEST(Termination, SubmissionRunsAfterWaitIdleAndFailsAfterTermination) {
  thread_pool_executor pool(1);
  asio::post(pool, [] {});
  ASSERT_TRUE(pool.wait_idle(patience));
  const probe after_idle;
  pool.submit(answer, after_idle);
  EXPECT_EQ(after_idle.result().value, 42);

  pool.join();
  const probe after_end;
  pool.submit(must_not_run, after_end);
  EXPECT_EQ(after_end.result().code, errc::shut_down);
  EXPECT_EQ(error_thrown_by([&] { asio::post(pool.bounded_executor(), must_not_run); }), errc::shut_down);
}

TEST(Termination, WaitsForEveryCopyOfAWorkGuard) {
  journal<std::string> log;
  thread_pool_executor pool(2);
  auto guard = asio::make_work_guard(pool);
  auto copy = guard;
  pool.shutdown();
  guard.reset();
  asio::post(pool, log.adder("late"));
  ASSERT_TRUE(log.await_size(1));
  EXPECT_FALSE(pool.await_termination(10ms));
  copy.reset();
  EXPECT_TRUE(pool.await_termination(patience));
}

TEST(Termination, TrackedExecutorCountsOnceThroughMovesAndAssignments) {
  thread_pool_executor pool(1);
  auto first = asio::require(pool.get_executor(), execution::outstanding_work.tracked);
  auto second = std::move(first);
  first = second;
  asio::any_io_executor erased = second;
  first = second = pool.get_executor();
  pool.shutdown();
  EXPECT_FALSE(pool.await_termination(10ms));
  erased = asio::prefer(erased, execution::outstanding_work.untracked);
  EXPECT_TRUE(pool.await_termination(patience));
}

TEST(Termination, WaitsForACoroutineSuspendedOnASocket) {
  asio::io_context io;
  thread_pool_executor pool(2);
  stream sender(io);
  stream receiver(pool);
  asio::local::connect_pair(sender, receiver);
  const auto read_byte = [&]() -> asio::awaitable<int> {
    char byte = 0;
    co_await asio::async_read(receiver, asio::buffer(&byte, 1), asio::use_awaitable);
    co_return byte;
  };
  const probe ended;
  asio::co_spawn(asio::make_strand(pool), read_byte(), ended);
  ASSERT_TRUE(pool.wait_idle(patience));

  pool.shutdown();
  EXPECT_FALSE(pool.await_termination(10ms));
  asio::write(sender, asio::buffer("x", 1));
  pool.join();
  EXPECT_EQ(ended.result().value, 'x');
}

TEST(Termination, ShutdownTokenLetsALoopEndItself) {
  thread_pool_executor pool(1);
  const probe ended;
  asio::co_spawn(pool, until([token = pool.shutdown_token()] { return token.stop_requested(); }), ended);
  EXPECT_TRUE(pool.shutdown_gracefully(patience));
  EXPECT_EQ(ended.result().message, "");
}

TEST(Termination, StopIgnoresTrackedWorkAndNeverRunsAnotherHandler) {
  std::array<capture_watch, 4> watches;
  {
    full_pool full;
    const auto guard = asio::make_work_guard(full.pool);
    asio::post(full.pool, watches[0].doomed());
    asio::post(asio::make_strand(full.pool), watches[1].doomed());
    full.oldest.cancel();
    full.pool.submit(must_not_run,
                     asio::bind_executor(
                         full.pool, [doomed = watches[2].doomed()](const std::exception_ptr&) { doomed(); }));
    full.pool.stop();
    asio::post(full.pool, watches[3].doomed());
    full.stuck.open();
    EXPECT_TRUE(full.pool.await_termination(patience));
  }
  for (const auto& watch : watches) EXPECT_TRUE(watch.released());
}

TEST(Termination, DispatchOnAWorkerOfAStoppedPoolDoesNotRun) {
  thread_pool_executor pool(1);
  auto stopped = pool.submit([&] {
    pool.stop();
    asio::dispatch(pool, must_not_run);
  });
  EXPECT_EQ(error_of(stopped), success);
}

TEST(AsyncShutdown, CompletesOnTheHandlersExecutorOnceThePoolHasDrained) {
  asio::io_context io;
  const auto hooks = std::make_shared<recording_observer>();
  full_pool full({.observers = {hooks}});
  const probe done;
  full.pool.async_shutdown(std::chrono::hours::max(), asio::bind_executor(io, done));
  EXPECT_TRUE(full.pool.is_shutdown());
  io.poll();
  EXPECT_FALSE(done.called());

  full.stuck.open();
  run(io);
  EXPECT_EQ(done.result().code, success);
  EXPECT_EQ(done.result().thread, std::this_thread::get_id());
  EXPECT_TRUE(full.pool.is_terminated());
  EXPECT_EQ(hooks->count(hook::terminated), 1U);
  EXPECT_EQ(full.oldest.get(), 42);
}

TEST(AsyncShutdown, StopsThePoolAtTheDeadlineWithoutWaitingForAStuckTask) {
  full_pool full;
  const probe done;
  full.pool.async_shutdown(1ms, done);
  EXPECT_EQ(done.result().code, timed_out());
  EXPECT_EQ(full.pool.stats().state, run_state::stop);
  EXPECT_EQ(error_of(full.oldest), errc::shut_down);
}

TEST(AsyncShutdown, NeverCompletesInline) {
  asio::io_context io;
  thread_pool_executor pool(1);
  pool.join();
  const probe done;
  asio::post(io, [&] {
    pool.async_shutdown(0s, asio::bind_executor(io, done));
    EXPECT_FALSE(done.called());
  });
  run(io);
  EXPECT_EQ(done.result().code, success);
}

TEST(AsyncShutdown, TellsEveryCallerAndMayStartOnAWorker) {
  thread_pool_executor pool(1);
  const probe inner;
  const probe outer;
  pool.execute([&] { pool.async_shutdown(1h, inner); });
  pool.async_shutdown(1h, outer);
  EXPECT_EQ(inner.result().code, success);
  EXPECT_EQ(outer.result().code, success);
}

TEST(AsyncShutdown, CoroutineMayDestroyThePoolWhenItResumes) {
  asio::io_context io;
  run(io, []() -> asio::awaitable<void> {
    for (int round = 0; round < 50; ++round) {
      thread_pool_executor pool(2);
      auto result = pool.submit(answer);
      co_await pool.async_shutdown(1h, asio::use_awaitable);
      EXPECT_TRUE(result.ready());
    }
  });
}

TEST(AsyncShutdown, CompletesWhenThePoolIsDestroyedFirst) {
  const probe done;
  {
    scheduled_thread_pool_executor pool(1);
    pool.schedule(1h, must_not_run);
    pool.async_shutdown(2h, done);
  }
  EXPECT_EQ(done.result().code, success);
}

TEST(Destructor, DrainsIntoTheCallersContext) {
  asio::io_context io;
  const std::array<probe, 20> results;
  {
    thread_pool_executor pool(1);
    for (const probe& result : results) pool.submit(answer, asio::bind_executor(io, result));
  }
  run(io);
  for (const probe& result : results) EXPECT_EQ(result.result().value, 42);
}

/// Posts a handler as it shuts down, whose destructor posts another. Sockets and coroutines do as much.
class posting_service : public asio::execution_context::service {
 public:
  static inline asio::execution_context::id id;

  explicit posting_service(asio::execution_context& owner) : service(owner) {}
  ~posting_service() override { log->add("service destroyed"); }

  journal<std::string>* log = nullptr;
  std::optional<executor> target;

 private:
  void shutdown() override {
    log->add("service shut down");
    post_owner(on_release([this] {
      log->add("handler destroyed");
      post_owner(on_release(log->adder("its handler destroyed")));
    }));
  }

  void post_owner(std::shared_ptr<void> owner) {
    asio::post(*target, [owned = std::move(owner)] { must_not_run(); });
  }
};

TEST(Destructor, JoinsThenShutsServicesDownThenDropsHandlersThenDestroysServices) {
  journal<std::string> log;
  {
    thread_pool_executor pool(1);
    auto& service = asio::use_service<posting_service>(pool);
    service.log = &log;
    service.target = pool.get_executor();
    pool.execute([&] {
      EXPECT_TRUE(eventually([&] { return pool.is_shutdown(); }));
      log.add("task");
    });
  }
  EXPECT_EQ(log.entries(), (events{"task", "service shut down", "handler destroyed", "its handler destroyed",
                                   "service destroyed"}));
}

TEST(Destructor, LeavesNoThreadAfterATimerOnThePool) {
  const new_entries threads("/proc/self/task");
  const probe fired;
  {
    thread_pool_executor pool(2);
    asio::steady_timer timer(pool, 1ms);
    timer.async_wait(fired);
    pool.join();
    EXPECT_TRUE(fired.called());
  }
  EXPECT_EQ(fired.result().code, success);
  EXPECT_TRUE(eventually([&] { return threads.get().empty(); }));
}

TEST(Destructor, UnwindsACoroutineThatWaitsForIo) {
  capture_watch frame;
  const probe ended;
  const auto sleeper = [&]() -> asio::awaitable<void> {
    const auto local = frame.capture();
    co_await pause(1h);
  };
  {
    thread_pool_executor pool(2);
    asio::co_spawn(asio::make_strand(pool), sleeper(), ended);
    ASSERT_TRUE(pool.wait_idle(patience));
    EXPECT_FALSE(frame.released());
  }
  EXPECT_TRUE(frame.released());
  EXPECT_FALSE(ended.called());
}

TEST(Destructor, UnwindsACoroutineThatAwaitsThePoolsOwnDelayedTask) {
  capture_watch frame;
  const auto waiter = [&](scheduled_thread_pool_executor& pool) -> asio::awaitable<void> {
    const auto local = frame.capture();
    co_await pool.schedule(1h, must_not_run);
  };
  {
    scheduled_thread_pool_executor pool(1);
    asio::co_spawn(asio::make_strand(pool), waiter(pool), probe());
    ASSERT_TRUE(reaches(pool, &pool_stats::scheduled, 1));
  }
  EXPECT_TRUE(frame.released());
}

struct watching_service final : asio::execution_context::service {
  static inline asio::execution_context::id id;

  explicit watching_service(asio::execution_context& owner) : service(owner) {}
  void shutdown() override { EXPECT_TRUE(result.released()); }

  capture_watch result;
};

// The child that its parent ran stays in such a queue, as the last owner of its result.
TEST(Destructor, FreesResultsLeftInAPriorityQueueBeforeItsServices) {
  thread_pool_executor pool({.max_threads = 1, .queue = queues::priority()});
  capture_watch& result = asio::use_service<watching_service>(pool).result;
  pool.submit([&] {
        pool.submit([&] { return std::pair(asio::make_strand(pool), result.capture()); }).wait();
        pool.stop();  // So that the worker does not look into the queue again.
      })
      .get();
}

TEST(Destructor, MayRunInThePoolsOwnTask) {
  const new_entries threads("/proc/self/task");
  auto pool = std::make_unique<thread_pool_executor>(2);
  gate submitted;
  const probe done;
  pool->submit(
      [&pool, wait = submitted.waiter()] {
        wait();
        pool.reset();
        return 42;
      },
      done);
  submitted.open();
  EXPECT_EQ(done.result().value, 42);
  EXPECT_TRUE(eventually([&] { return threads.get().empty(); }));
}

TEST(Destructor, ScheduledPoolIsUsedAndDestroyedAsItsBase) {
  auto scheduled = std::make_unique<scheduled_thread_pool_executor>(2);
  capture_watch delayed;
  capture_watch repeated;
  auto later = scheduled->schedule(1h, delayed.doomed());
  const periodic series = scheduled->schedule_at_fixed_rate(1h, 1h, repeated.doomed());

  std::unique_ptr<thread_pool_executor> base = std::move(scheduled);
  EXPECT_EQ(&asio::query(base->get_executor(), execution::context), base.get());
  const probe done;
  asio::post(asio::make_strand(*base), [&] { base->submit(answer, done); });
  EXPECT_EQ(done.result().value, 42);
  ASSERT_TRUE(base->wait_idle(patience));

  base.reset();
  EXPECT_EQ(error_of(later), errc::shut_down);
  EXPECT_TRUE(series.finished().ready());
  EXPECT_TRUE(delayed.released());
  EXPECT_TRUE(repeated.released());
}

}  // namespace
}  // namespace millrace::test
