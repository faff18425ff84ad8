// What it takes to get work to a thread and its completion back: allocations, threads and executors.

#include "support/asio_harness.hpp"
#include "support/child_process.hpp"
#include "support/in_child.hpp"
#include "support/time_limit.hpp"
#include "support/uncaught_log.hpp"
#include "support/watched_heap.hpp"

#include <sys/resource.h>
#include <atomic>
#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/version.hpp>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <iterator>
#include <optional>

#if BOOST_VERSION >= 108600
#include <boost/asio/cancel_after.hpp>
#endif

namespace millrace::test {
namespace {

#ifdef MILLRACE_TEST_WATCHED_HEAP
TEST(Delivery, AwaitingFromAnIoContextAllocatesNothingOnceWarm) {
  constexpr std::size_t calls = 2000;
  asio::io_context io;
  thread_pool_executor pool(1);
  std::size_t allocations = 0;
  run(io, [&]() -> asio::awaitable<void> {
    for (std::size_t call = 0; call < calls; ++call) co_await pool.submit(answer, asio::use_awaitable);
    const std::size_t before = heap::allocations();
    for (std::size_t call = 0; call < calls; ++call) co_await pool.submit(answer, asio::use_awaitable);
    allocations = heap::allocations() - before;
  });
  // Either thread may be the last to hold a record, so a cache can still take one more batch.
  EXPECT_LT(allocations, calls / 10);
}
#endif

void rethrow(const std::exception_ptr& error, int /*value*/) {
  if (error) std::rethrow_exception(error);
}

TEST(Delivery, ACallbackThatRethrowsItsRefusalReachesOnUncaught) {
  expect_in_child([] {
    uncaught_log uncaught;
    full_pool full({.on_uncaught = uncaught.handler()});
    full.pool.submit(answer, rethrow);
    full.pool.submit(answer, asio::any_completion_handler<void(std::exception_ptr, int)>(&rethrow));
    if (!uncaught.await_size(2)) return false;
    full.drain();
    full.pool.submit(answer, rethrow);
    bounded_strand(full.pool, 1).submit(answer, rethrow);
    return uncaught.await_size(4);
  });
}

#ifdef __linux__
TEST(Delivery, CompletionsWithNoExecutorTakeOneThread) {
  expect_in_child([] {
    const auto threads = [] {
      return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
    };
    thread_pool_executor pool(1);
    pool.submit(answer).get();
    const auto before = threads();
    pool.async_execute(answer, asio::detached);
    pool.async_execute(answer, asio::use_future).get();
    return threads() <= before + 1;
  });
}
#endif

[[noreturn]] void exit_with_a_pending_callback(scheduled_thread_pool_executor& pool) {
  limit_process_to(60);
  pool.async_execute(answer, asio::detached);
  pool.schedule(1h, answer, [](const std::exception_ptr& error, int /*value*/) {
    if (error) static_cast<void>(std::fputs("told", stderr));
  });
  std::exit(0);  // NOLINT(concurrency-mt-unsafe)
}

TEST(Delivery, AStaticPoolTellsItsCallbacksAtExit) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto program = [] {
    static scheduled_thread_pool_executor pool(1);
    exit_with_a_pending_callback(pool);
  };
  EXPECT_EXIT(program(), testing::ExitedWithCode(0), "told");
}

// Unlike a function's static, this can outlive Asio's own globals.
std::optional<scheduled_thread_pool_executor> namespace_scope_pool;

TEST(Delivery, ANamespaceScopePoolTellsItsCallbacksAtExit) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_with_a_pending_callback(namespace_scope_pool.emplace(1U)), testing::ExitedWithCode(0),
              "told");
}

TEST(Delivery, TheDestructorWaitsForCallbacks) {
  const probe delayed;
  const probe on_strand;
  {
    scheduled_thread_pool_executor pool(1);
    const blocker stuck(pool);
    pool.schedule(1h, must_not_run, delayed);
    bounded_strand(pool, 1).submit(must_not_run, on_strand);
    pool.stop();
  }
  EXPECT_TRUE(delayed.called());
  EXPECT_TRUE(on_strand.called());
}

TEST(Delivery, ACallbackMayWaitForATimeoutAndMayDestroyThePool) {
  const probe ended;
  auto pool = std::make_unique<scheduled_thread_pool_executor>(1);
  blocker stuck(*pool);
  gate submitted;
  pool->async_execute(answer, [&, wait = submitted.waiter()](error_code /*admitted*/) {
    wait();
    auto late = pool->submit({.timeout = 1ms}, must_not_run);
    late.wait();
    stuck.open();
    pool->join();
    pool.reset();
    ended(error_of(late));
  });
  submitted.open();
  EXPECT_EQ(ended.result().code, timed_out());
}

TEST(Delivery, ACallbackMayWaitForTheFutureOfAnAdmissionOrARefusal) {
  expect_in_child([] {
    full_pool full;
    thread_pool_executor idle(1);
    const probe ended;
    full.pool.submit(answer, [&](const std::exception_ptr& /*refusal*/, int /*value*/) {
      full.pool.submit(answer, asio::use_future).wait();
#if BOOST_VERSION >= 108600  // Boost 1.81 cannot combine these two.
      full.pool.submit(answer, asio::as_tuple(asio::use_future)).wait();
#endif
      idle.async_execute(answer, [&](error_code /*admitted*/) {
        idle.async_execute(answer, asio::use_future).get();
        ended(success);
      });
    });
    return ended.result().code == success;
  });
}

#ifdef __linux__
int blocked_signals() {
  sigset_t mask{};
  pthread_sigmask(SIG_SETMASK, nullptr, &mask);
  int count = 0;
  for (int signal = 1; signal < SIGRTMIN; ++signal)
    count += static_cast<int>(sigismember(&mask, signal) == 1);
  return count;
}

TEST(Delivery, ACallbackOnTheSharedThreadHasItsPostersSignalMask) {
  future<int> ready = thread_pool_executor(1).submit(answer);
  const probe told;
  std::move(ready)(
      [told](const std::exception_ptr& error, int /*value*/) { told(error, blocked_signals()); });
  EXPECT_EQ(told.result().value, blocked_signals());
}
#endif

#if BOOST_VERSION >= 108600
TEST(Delivery, TheDestructorWaitsForACallbackOfCancelAfter) {
  std::atomic<bool> told{false};
  {
    scheduled_thread_pool_executor pool(1);
    pool.schedule(1h, answer, asio::cancel_after(1h, [&](const std::exception_ptr& /*error*/, int /*value*/) {
                    std::this_thread::sleep_for(100ms);  // The destructor has its chance to be early.
                    told = true;
                  }));
  }
  EXPECT_TRUE(told);
}

TEST(Delivery, ASlowStartHoldsUpNoOtherCancelAfterAndLosesNotItsOwn) {
  gate starting;
  const auto slowly = [wait = starting.waiter()](task body) {
    wait();
    return body;
  };
  thread_pool_executor slow({.core_threads = 1, .max_threads = 1, .decorate = slowly});
  gate stuck;
  asio::post(slow, stuck.waiter());
  ASSERT_TRUE(stuck.await_arrivals());
  const probe own;
  const probe other;
  std::thread submitter([&] { slow.submit(must_not_run, asio::cancel_after(0s, own)); });
  EXPECT_TRUE(starting.await_arrivals());
  thread_pool_executor pool(1);
  pool.submit(run_until_stopped, asio::cancel_after(1ms, other));
  EXPECT_TRUE(eventually([&] { return other.called(); }));
  starting.open();
  submitter.join();
  EXPECT_EQ(own.result().code, operation_aborted());
}

TEST(Delivery, CancelAfterWorksInAForkedChild) {
  if (!forked_child_may_start_threads) GTEST_SKIP() << "this sanitizer does not allow it";
  expect_in_child([] {
    const auto works = [] {
      thread_pool_executor pool(1);
      return pool.submit(answer, asio::cancel_after(1h, asio::use_future)).get() == 42;
    };
    return works() && holds_after_fork(works);
  });
}

#ifdef __linux__
TEST(Delivery, TheTimerThreadDoesNotKeepItsStartersNiceness) {
  expect_in_child([] {
    if (geteuid() == 0 && setuid(65534) != 0) return false;
    thread_pool_executor pool(1);
    const auto there = [&] {
      const probe told;
      const auto tell = [told](const std::exception_ptr& error, int /*value*/) {
        told(error, getpriority(PRIO_PROCESS, 0));
      };
      pool.submit(answer, asio::cancel_after(1h, tell));
      return told.result().value;
    };
    std::thread([&] {
      setpriority(PRIO_PROCESS, 0, 19);
      there();
    }).join();
    return there() == getpriority(PRIO_PROCESS, 0);
  });
}

TEST(Delivery, ACallbackOfCancelAfterHasAWorkersSignalMask) {
  thread_pool_executor pool(1);
  const int of_worker = pool.submit(blocked_signals).get();
  for (const auto limit : {0h, 1h}) {
    const probe told;
    const auto tell = [told](const std::exception_ptr& /*error*/, int /*value*/) {
      told(nullptr, blocked_signals());
    };
    pool.submit(answer, asio::cancel_after(limit, tell));
    EXPECT_EQ(told.result().value, of_worker);
  }
}
#endif

TEST(Delivery, CancelAfterCompletesOnceWithoutAStrand) {
  thread_pool_executor pool(2);
  for (int round = 0; round < 300; ++round) {
    ASSERT_EQ(pool.submit(answer, asio::cancel_after(1h, asio::use_future)).get(), 42);
    ASSERT_EQ(
        std::get<1>(pool.submit(answer, asio::as_tuple(asio::cancel_after(1h, asio::use_future))).get()), 42);
    const probe prompt;
    pool.submit(answer, asio::cancel_after(1h, prompt));
    ASSERT_EQ(prompt.result().value, 42);
  }
}

TEST(Delivery, CancelAfterThatIsAlreadyDueStillCancels) {
  thread_pool_executor pool(1);
  const blocker stuck(pool);
  for (int round = 0; round < 300; ++round) {
    const probe cancelled;
    pool.submit(must_not_run, asio::cancel_after(0s, cancelled));
    ASSERT_EQ(cancelled.result().code, operation_aborted());
  }
}
#endif

TEST(CoroutineInAFullPool, SubmittedByTheOnlyWorkerCanAwaitThePool) {
  expect_in_child([] {
    thread_pool_executor pool(
        {.core_threads = 1, .max_threads = 1, .queue_capacity = 1, .on_full = rejection::wait()});
    const auto child = [&]() -> asio::awaitable<int> {
      co_return co_await pool.submit(answer, asio::use_awaitable);
    };
    const auto parent = [&] {
      pool.execute(answer);
      return pool.submit(child);
    };
    return pool.submit(parent).get().get() == 42;
  });
}

TEST(CoroutineInAFullPool, MayReturnATimerOnItsExecutor) {
  expect_in_child([] {
    full_pool full({.on_full = rejection::caller_runs()});
    auto result = full.pool.submit([]() -> asio::awaitable<std::unique_ptr<asio::steady_timer>> {
      const asio::any_io_executor executor = co_await asio::this_coro::executor;
      co_return std::make_unique<asio::steady_timer>(executor, 0s);
    });
    full.stuck.open();
    const auto timer = result.get();
    if (timer->get_executor().target_type() != typeid(asio::strand<thread_pool_executor::executor_type>))
      return false;
    const probe fired;
    timer->async_wait(fired);
    return fired.result().code == success;
  });
}

TEST(CoroutineInAFullPool, StillWaitsUnderMaxCoroutines) {
  full_pool full({.on_full = rejection::caller_runs(), .max_coroutines = 1});
  const auto body = []() -> asio::awaitable<int> { co_return 42; };
  auto first = full.pool.submit(body);
  future<int> second;
  std::thread producer([&] { second = full.pool.submit(body); });
  EXPECT_TRUE(reaches(full.pool, &pool_stats::waiting_producers, 1));
  full.stuck.open();
  producer.join();
  EXPECT_EQ(first.get() + second.get(), 84);
}

// GCC 12 destroys an aggregate twice there.
TEST(BracedOptions, MayBeWrittenInsideACoAwait) {
  expect_in_child([] {
    asio::io_context io;
    scheduled_thread_pool_executor pool(1);
    const std::string name(40, 'n');
    int sum = 0;
    run(io, [&]() -> asio::awaitable<void> {
      sum += co_await pool.submit({.priority = 1}, answer, asio::use_awaitable);
      sum += co_await pool.submit({.name = "a literal that is too long for a small string"}, answer);
      sum += co_await pool.submit({.name = name, .timeout = 1h}, answer, asio::use_awaitable);
      sum += co_await pool.bounded_executor().submit({.name = name + "!"}, answer);
      co_await pool.async_execute({.name = name.c_str()}, answer, asio::use_awaitable);
      try {
        co_await pool.schedule_at_fixed_rate(0s, 1h, throw_error, {.name = name}).finished();
      } catch (const std::domain_error&) {
        ++sum;
      }
    });
    return sum == (4 * 42) + 1;
  });
}

}  // namespace
}  // namespace millrace::test
