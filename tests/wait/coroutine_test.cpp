// Waits for coroutine tasks, and what a stop or a destructor does to those.

#include "asio/harness.hpp"
#include "support/fallible_threads.hpp"
#include "support/uncaught_log.hpp"

#include <algorithm>
#include <atomic>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <ctime>
#include <future>
#include <latch>
#include <memory>
#include <mutex>
#include <stop_token>
#include <thread>
#include <tuple>
#include <vector>

namespace millrace::test {
namespace {

asio::awaitable<int> sleep_until_cancelled(journal<int>& started) {
  started.add(0);
  co_await pause(1h);
  co_return 0;
}

class WaitForACoroutine : public testing::Test {
 protected:
  auto sleeper() {
    return [this] { return sleep_until_cancelled(started); };
  }

  void expect_that_stop_ends(future<int> waiter, std::size_t coroutines = 1) {
    ASSERT_TRUE(started.await_size(coroutines));
    pool.stop();
    ASSERT_TRUE(waiter.wait_for(patience));
    EXPECT_EQ(error_of(waiter), asio::error::operation_aborted);
    EXPECT_TRUE(pool.await_termination(patience));
    EXPECT_EQ(pool.stats().abandoned, coroutines);
    EXPECT_TRUE(counters_balance(pool));
  }

  journal<int> started;
  scheduled_thread_pool_executor pool{3};
};

TEST_F(WaitForACoroutine, StopEndsGet) {
  expect_that_stop_ends(pool.submit([this] { return pool.submit(sleeper()).get(); }));
}

TEST_F(WaitForACoroutine, StopEndsGetOfAScheduledOne) {
  expect_that_stop_ends(pool.submit([this] { return pool.schedule(0s, sleeper()).get(); }));
}

TEST_F(WaitForACoroutine, StopEndsInvokeAny) {
  expect_that_stop_ends(pool.submit([this] { return pool.invoke_any(std::vector(2, sleeper())); }), 2);
}

TEST_F(WaitForACoroutine, StopFailsOneThatIsRunningOnlyOnceItSuspends) {
  gate inside;
  auto suspended = pool.submit([this, hold = inside.waiter()]() -> asio::awaitable<int> {
    co_await pause(0s);
    hold();
    co_return co_await sleep_until_cancelled(started);
  });
  gate waiting;
  waiting.open();
  auto waiter = pool.submit([&suspended, arrive = waiting.waiter()] {
    arrive();
    return suspended.get();
  });
  ASSERT_TRUE(inside.await_arrivals() && waiting.await_arrivals());
  pool.stop();
  EXPECT_FALSE(waiter.ready()) << "it may still use the waiter's variables";
  inside.open();
  ASSERT_TRUE(waiter.wait_for(patience));
  EXPECT_EQ(error_of(waiter), asio::error::operation_aborted);
}

TEST_F(WaitForACoroutine, StopFailsOneOnlyOnceTheTaskThatItAwaitsHasEnded) {
  gate inside;
  const auto child = [&]() -> asio::awaitable<void> {
    const auto hold = inside.waiter();
    co_await pool.submit(hold, asio::use_awaitable);
  };
  auto suspended = pool.submit(child);
  ASSERT_TRUE(inside.await_arrivals());
  auto waiter = pool.submit([&] { suspended.wait(); });
  pool.stop();
  EXPECT_FALSE(suspended.ready()) << "the task may still use the waiter's variables";
  inside.open();
  EXPECT_TRUE(pool.await_termination(patience));
  EXPECT_TRUE(suspended.ready() && waiter.ready());
}

TEST_F(WaitForACoroutine, StopFailsNestedOnesFromTheInsideOut) {
  journal<int> ended;
  const auto middle = [&] {
    pool.submit(sleeper()).wait();
    ended.add(1);
  };
  const auto outer = [&]() -> asio::awaitable<void> { co_await pool.submit(middle, asio::use_awaitable); };
  auto waiter = pool.submit([&] {
    pool.submit(outer).wait();
    return ended.size();
  });
  ASSERT_TRUE(started.await_size(1) && pool.wait_quiescent(patience));
  pool.stop();
  ASSERT_TRUE(waiter.wait_for(patience));
  EXPECT_EQ(waiter.get(), 1U);
  EXPECT_TRUE(pool.await_termination(patience));
}

TEST_F(WaitForACoroutine, StopFailsAWholeInnerBatchBeforeTheOuterOne) {
  journal<int> ended;
  const auto outer = [&]() -> asio::awaitable<void> {
    std::ignore = error_thrown_by([&] { pool.invoke_all(std::vector(2, sleeper())); });
    ended.add(1);
    co_return;
  };
  auto waiter = pool.submit([&] {
    pool.submit(outer).wait();
    return ended.size();
  });
  ASSERT_TRUE(started.await_size(2) && pool.wait_quiescent(patience));
  pool.stop();
  ASSERT_TRUE(waiter.wait_for(patience));
  EXPECT_EQ(waiter.get(), 1U);
}

TEST_F(WaitForACoroutine, ATaskThatDestroysTheStoppedPoolEndsTheWait) {
  auto doomed = std::make_unique<thread_pool_executor>(3);
  auto waiter = doomed->submit([this, &own = *doomed] { return own.submit(sleeper()).get(); });
  ASSERT_TRUE(started.await_size(1));
  journal<int> destroyed;
  doomed->execute([&] {
    doomed->stop();
    doomed.reset();
    destroyed.add(1);
  });
  ASSERT_TRUE(destroyed.await_size(1));
  EXPECT_EQ(error_of(waiter), asio::error::operation_aborted);
}

TEST_F(WaitForACoroutine, StopWhileOneIsStartingEndsTheWait) {
  auto waiter = pool.submit([this] {
    const auto stop_and_start = [this] {
      pool.stop();
      return sleep_until_cancelled(started);
    };
    return pool.submit(stop_and_start).get();
  });
  ASSERT_TRUE(waiter.wait_for(patience));
  EXPECT_EQ(error_of(waiter), asio::error::operation_aborted);
}

TEST(WaitAtATenantsLimit, ReachesWhatTheCoroutineAwaits) {
  thread_pool_executor pool({.core_threads = 2, .queue = queues::fair({.max_running = 1})});
  const auto child = [&pool]() -> asio::awaitable<int> { co_return co_await pool.submit(answer); };
  auto result = pool.submit([&] { return pool.submit(child).get(); });
  ASSERT_TRUE(result.wait_for(patience));
  EXPECT_EQ(result.get(), 42);
}

TEST(WaitAtATenantsLimit, InvokeAnyRunsCoroutines) {
  thread_pool_executor pool({.core_threads = 2, .queue = queues::fair({.max_running = 1})});
  const auto child = [&pool]() -> asio::awaitable<int> { co_return co_await pool.submit(answer); };
  auto result = pool.submit([&] { return pool.invoke_any(std::vector(2, child)); });
  ASSERT_TRUE(result.wait_for(patience));
  EXPECT_EQ(result.get(), 42);
}

TEST(WaitAtATenantsLimit, InvokeAnyGetsPastACoroutineThatNeverAnswers) {
  for (const std::size_t workers : {1U, 2U}) {
    scheduled_thread_pool_executor pool({.core_threads = workers, .queue = queues::fair({.max_running = 1})});
    const auto candidate = [&pool](bool answers) {
      return [&pool, answers]() -> asio::awaitable<int> {
        if (!answers) co_await pool.schedule(1h, answer, asio::use_awaitable);
        co_return co_await pool.submit(answer);
      };
    };
    auto result =
        pool.submit([&] { return pool.invoke_any(std::vector{candidate(false), candidate(true)}); });
    ASSERT_TRUE(result.wait_for(patience));
    EXPECT_EQ(result.get(), 42);
  }
}

TEST(WaitAtATenantsLimit, InvokeAnyGetsPastACoroutineThatKeepsYielding) {
  thread_pool_executor pool({.core_threads = 1, .queue = queues::fair({.max_running = 1})});
  const auto candidate = [](bool answers) {
    return [answers]() -> asio::awaitable<int> {
      if (answers) co_return 42;
      const auto own = co_await asio::this_coro::executor;
      for (;;) co_await asio::post(own, asio::use_awaitable);
    };
  };
  auto result = pool.submit([&] { return pool.invoke_any(std::vector{candidate(false), candidate(true)}); });
  ASSERT_TRUE(result.wait_for(patience));
  EXPECT_EQ(result.get(), 42);
}

TEST(WaitBelowATenantsLimit, RunsNoHandlerThatIsNotTheCoroutines) {
  thread_pool_executor pool({.core_threads = 2, .queue = queues::fair({.max_running = 8})});
  std::atomic<bool> handler_ran{false};
  asio::steady_timer never_set(pool, time_point::max());
  blocker busy(pool);
  const auto child = [&]() -> asio::awaitable<void> {
    asio::post(pool, [&] { handler_ran = true; });
    co_await never_set.async_wait(asio::use_awaitable);
  };
  auto result = pool.submit([&] {
    pool.submit({.timeout = 50ms}, child).wait();
    return handler_ran.load();
  });
  ASSERT_TRUE(result.wait_for(patience));
  EXPECT_FALSE(result.get());
  busy.open();
  pool.join();
}

/// Sets a flag when the frame that holds it is destroyed, a little late.
class frame_witness {
 public:
  explicit frame_witness(std::atomic<bool>& gone) : gone_(gone) {}
  frame_witness(const frame_witness&) = delete;
  frame_witness& operator=(const frame_witness&) = delete;
  ~frame_witness() {
    std::this_thread::sleep_for(2ms);
    gone_ = true;
  }

 private:
  std::atomic<bool>& gone_;
};

using suspension = std::function<asio::awaitable<void>(scheduled_thread_pool_executor&)>;

/// Ways to be suspended for an hour or more, all of which a cancellation ends.
std::vector<suspension> suspensions() {
  using pool_type = scheduled_thread_pool_executor;
  return {
      [](pool_type& /*pool*/) { return pause(1h); },
      [](pool_type& pool) { return asio::co_spawn(pool, pause(1h), asio::use_awaitable); },
      [](pool_type& pool) { return asio::co_spawn(asio::make_strand(pool), pause(1h), asio::use_awaitable); },
      [](pool_type& pool) -> asio::awaitable<void> {
        co_await pool.schedule(1h, answer, asio::use_awaitable);
      },
      [](pool_type& /*pool*/) -> asio::awaitable<void> {
        using namespace asio::experimental::awaitable_operators;
        co_await (pause(1h) && pause(2h));
      },
      [](pool_type& pool) -> asio::awaitable<void> {
        for (;;) co_await asio::post(pool, asio::use_awaitable);
      }};
}

TEST(Stop, TellsNobodyBeforeTheFrameIsGone) {
  enum class waiter_kind : std::uint8_t { outside, get, join };
  for (const suspension& suspend : suspensions()) {
    for (const waiter_kind waiter : {waiter_kind::outside, waiter_kind::get, waiter_kind::join}) {
      for (const int workers : {1, 2}) {
        journal<int> started;
        std::atomic<bool> gone = false;
        scheduled_thread_pool_executor pool(workers);
        const auto body = [&]() -> asio::awaitable<void> {
          const frame_witness local(gone);
          started.add(0);
          co_await suspend(pool);
        };
        const auto wait = [&] {
          task_group group(pool);
          const future<void> result = group.submit(body);
          waiter == waiter_kind::join ? static_cast<void>(error_thrown_by([&] { group.join(); }))
                                      : result.wait();
          return gone.load();
        };
        auto told = waiter == waiter_kind::outside ? std::async(std::launch::async, wait)
                                                   : pool.submit(wait, asio::use_future);
        ASSERT_TRUE(started.await_size(1));
        pool.stop();
        EXPECT_TRUE(told.get());
        EXPECT_TRUE(pool.await_termination(patience));
        EXPECT_TRUE(counters_balance(pool));
      }
    }
  }
}

TEST(Stop, UnwindsCoroutinesWithoutAReportAndRunsNothingElse) {
  uncaught_log uncaught;
  journal<int> started;
  thread_pool_executor pool({.core_threads = 1, .on_uncaught = uncaught.handler()});
  for (int count = 0; count < 100; ++count) pool.execute([&] { return sleep_until_cancelled(started); });
  ASSERT_TRUE(started.await_size(100));
  blocker busy(pool);
  asio::post(pool, must_not_run);
  asio::post(asio::make_strand(pool), must_not_run);
  pool.execute(must_not_run);
  pool.stop();
  busy.open();
  pool.join();
  EXPECT_EQ(pool.stats().abandoned, 101U);
  EXPECT_EQ(uncaught.size(), 0U);
}

TEST(Stop, LetsACoroutineCleanUpInAPoolThatHasNoWorkerLeft) {
  journal<int> started;
  thread_pool_executor pool({.core_threads = 0, .max_threads = 1, .keep_alive = 0s});
  auto result = pool.submit([&]() -> asio::awaitable<int> {
    try {
      co_await sleep_until_cancelled(started);
    } catch (const boost::system::system_error&) {
      started.add(1);
    }
    co_await asio::this_coro::reset_cancellation_state();
    co_await pause(1ms);
    co_return 42;
  });
  ASSERT_TRUE(started.await_size(1) && eventually([&] { return pool.stats().pool_size == 0; }));
  pool.stop();
  EXPECT_EQ(result.get(), 42);
}

TEST(Destructor, CancelsACoroutineAndRunsTheTasksBehindIt) {
  for (const auto length : {std::chrono::milliseconds(5), std::chrono::milliseconds(1h)}) {
    journal<int> ran;
    {
      thread_pool_executor pool(2);
      for (int round = 0; round < 4; ++round) {
        pool.execute({.key = "k"}, [length] { return pause(length); });
        for (int count = 0; count < 25; ++count) pool.execute({.key = "k"}, ran.adder(0));
      }
    }
    EXPECT_EQ(ran.size(), 100U);
  }
}

TEST(Destructor, FailsTheTasksBehindACoroutineThatIgnoresIt) {
  future<int> held;
  {
    thread_pool_executor pool(1);
    pool.execute({.key = "k"}, []() -> asio::awaitable<void> {
      co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
      co_await pause(1h);
    });
    held = pool.submit({.key = "k"}, answer);
  }
  EXPECT_EQ(error_of(held), errc::shut_down);
}

TEST(JoinOfCoroutines, AGroupOfShortOnesIsCancelledCleanlyAgainAndAgain) {
  for (const int workers : {1, 4}) {
    thread_pool_executor pool(workers);
    const auto member = []() -> asio::awaitable<void> {
      for (int step = 0; step < 3; ++step)
        co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
      co_await pause(10us);
    };
    const auto loop = [&] {
      for (int round = 0; round < 1000; ++round) {
        task_group group(pool);
        for (int count = 0; count < 4; ++count) group.submit(member);
        if (round % 2 == 0) group.submit(answer).get();
      }
    };
    EXPECT_EQ(error_of(pool.submit(loop)), success);
    EXPECT_TRUE(pool.wait_idle(patience) && counters_balance(pool));
  }
}

TEST(JoinOfCoroutines, InAStrandsHandlerLetsNothingIntoThatStrand) {
  for (const int workers : {1, 2}) {
    thread_pool_executor pool(workers);
    const auto strand = asio::make_strand(pool);
    bool joining = false;  // Belongs to the strand, as does the next.
    int intruders = 0;
    journal<int> dispatched;
    const auto intrude = [&] {
      asio::dispatch(strand, [&] {
        intruders += joining ? 1 : 0;
        dispatched.add(0);
      });
    };
    asio::post(strand, [&] {
      joining = true;
      task_group group(pool);
      group.execute(intrude);
      group.execute([&]() -> asio::awaitable<void> {
        for (int count = 0; count < 50; ++count) asio::post(pool, intrude);
        co_await pause(30ms);
        intrude();
      });
      group.join();
      joining = false;
    });
    ASSERT_TRUE(dispatched.await_size(52));
    pool.join();
    EXPECT_EQ(intruders, 0);
  }
}

TEST(JoinOfCoroutines, UnderAMutexRunsNoHandlerThatWantsIt) {
  thread_pool_executor pool(2);
  std::mutex guard;
  journal<int> order;
  blocker busy(pool);
  auto joined = pool.submit([&] {
    const std::lock_guard lock(guard);
    asio::post(pool, [&] {
      const std::lock_guard wanted(guard);
      order.add(1);
    });
    task_group group(pool);
    group.execute([] { return pause(30ms); });
    group.join();
    order.add(0);
  });
  EXPECT_EQ(error_of(joined), success);
  busy.open();
  pool.join();
  EXPECT_EQ(order.entries(), (std::vector{0, 1}));
}

TEST(JoinOfCoroutines, InManyHandlersNestsNoneInAnother) {
  for (const int workers : {1, 2}) {
    constexpr int handlers = 40'000;
    static thread_local int depth = 0;
    std::atomic<int> nested = 0, joined = 0;
    thread_pool_executor pool(workers);
    for (int number = 0; number < handlers; ++number) {
      asio::post(pool, [&, number] {
        nested += depth++;
        task_group group(pool);
        group.execute([number]() -> asio::awaitable<void> {
          if (number % 10'000 == 0) co_await pause(20ms);
          co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
        });
        group.join();
        --depth;
        ++joined;
      });
    }
    ASSERT_TRUE(pool.wait_idle(10 * patience));
    EXPECT_EQ(joined, handlers);
    EXPECT_EQ(nested, 0);
  }
}

TEST(JoinOfCoroutines, RequestsThatThrowWhileTheirMembersAwaitAnotherStrandFinish) {
  thread_pool_executor pool(8);
  const auto other = asio::make_strand(pool);
  std::vector<future<int>> requests;
  requests.reserve(16);
  gate all_workers;
  for (int count = 0; count < 16; ++count) {
    requests.push_back(pool.submit([&, arrive = all_workers.waiter()] {
      arrive();
      task_group group(pool);
      group.execute([&]() -> asio::awaitable<void> {
        co_await asio::this_coro::reset_cancellation_state(asio::disable_cancellation());
        co_await asio::co_spawn(other, pause(1ms), asio::use_awaitable);
      });
      group.execute(throw_error);
      group.join();
      return 0;
    }));
  }
  ASSERT_TRUE(all_workers.await_arrivals(8));
  all_workers.open();
  for (future<int>& request : requests) ASSERT_TRUE(request.wait_for(patience));
  pool.join();  // ThreadSanitizer cannot see the count by which a worker shares an exception.
  for (future<int>& request : requests)
    EXPECT_EQ(message_thrown_by([&] { request.get(); }), "the task failed");
}

TEST(JoinOfCoroutines, GetsAHandlerServedThoughTheOtherWorkerNeverComesBack) {
  thread_pool_executor pool(2);
  const blocker stuck(pool);
  auto joined = pool.submit([&] {
    task_group group(pool);
    group.execute([&]() -> asio::awaitable<void> {
      for (int step = 0; step < 100; ++step) {
        co_await asio::co_spawn(pool, pause(0s), asio::use_awaitable);
        co_await pool.submit(answer, asio::use_awaitable);
      }
    });
    group.join();
  });
  EXPECT_EQ(error_of(joined), success);
}

TEST(JoinOfCoroutines, GetsAHandlerServedThoughAnotherMemberKeepsWakingIt) {
  thread_pool_executor pool(1);
  auto joined = pool.submit([&] {
    bool served = false;
    task_group group(pool);
    group.execute([&] { return until([&] { return served; }); });
    group.execute([&]() -> asio::awaitable<void> {
      co_await asio::co_spawn(pool, pause(0s), asio::use_awaitable);
      served = true;
    });
    group.join();
  });
  EXPECT_EQ(error_of(joined), success);
}

#ifdef __linux__
TEST(JoinOfCoroutines, ThatSleepUsesNoProcessor) {
  journal<int> started;
  thread_pool_executor pool({.core_threads = 1, .queue_capacity = unbounded, .max_coroutines = unbounded});
  task_group group(pool);
  clockid_t worker_clock{};
  auto joined = pool.submit([&] {
    pthread_getcpuclockid(pthread_self(), &worker_clock);
    for (int count = 0; count < 10'000; ++count)
      group.execute([&] { return sleep_until_cancelled(started); });
    group.join();
  });
  ASSERT_TRUE(started.await_size(10'000) && pool.wait_quiescent(patience));
  const auto used = [&] {
    timespec time{};
    clock_gettime(worker_clock, &time);
    return std::pair(time.tv_sec, time.tv_nsec);
  };
  EXPECT_TRUE(eventually([&] {
    const auto before = used();
    std::this_thread::sleep_for(100ms);
    return used() == before;
  }));
  group.cancel();
  joined.wait();  // The group must outlive its join.
  EXPECT_EQ(error_of(joined), asio::error::operation_aborted);
}
#endif

TEST(GetOfACoroutine, OnEveryWorkerNeedsNoOtherThread) {
  for (const std::size_t workers : {1U, 4U}) {
    fallible_threads threads;
    thread_pool_executor pool({.core_threads = workers, .threads = threads.factory()});
    std::latch all_workers(static_cast<std::ptrdiff_t>(workers));
    const auto child = []() -> asio::awaitable<int> {
      co_await pause(1ms);
      co_await pause(15ms);
      co_return 42;
    };
    const auto parent = [&] {
      all_workers.arrive_and_wait();
      threads.fail();
      return pool.submit(child).get();
    };
    for (future<int>& result : pool.invoke_all(std::vector(workers, parent))) EXPECT_EQ(result.get(), 42);
    EXPECT_EQ(threads.started(), workers);
  }
}

TEST(GetOfACoroutine, InALoopLeavesNothingQueued) {
  thread_pool_executor pool(1);
  const auto child = []() -> asio::awaitable<void> {
    co_await asio::post(co_await asio::this_coro::executor, asio::use_awaitable);
  };
  auto left = pool.submit([&] {
    for (int count = 0; count < 1000; ++count) pool.submit(child).get();
    return pool.stats().pending_handlers;
  });
  EXPECT_EQ(left.get(), 0U);
}

TEST(GetOfACoroutine, ThrowsIfWhatItAwaitsCanHaveNoThread) {
  fallible_threads threads;
  thread_pool_executor pool({.core_threads = 1, .threads = threads.factory()});
  const auto child = [&]() -> asio::awaitable<void> {
    co_await pool.submit(must_not_run, asio::use_awaitable);
  };
  auto parent = pool.submit([&] {
    threads.fail();
    const auto result = pool.submit(child);
    const error_code error = error_thrown_by([&] { result.wait(); });
    EXPECT_TRUE(result.ready());
    return error;
  });
  EXPECT_EQ(parent.get(), errc::would_deadlock);
}

TEST(PoolOfOne, RunsOneThreadAtATimeAndKeepsItsHandlersInOrder) {
  thread_pool_executor pool(1);
  std::vector<int> order;  // Under no lock.
  int sum = 0;
  for (int number = 0; number < 200; ++number) {
    asio::post(pool, [&, number] {
      order.push_back(number);
      if (number % 20 != 0) return;
      const int value = pool.submit([&]() -> asio::awaitable<int> {
                              co_await asio::co_spawn(pool, pause(1ms), asio::use_awaitable);
                              co_return co_await pool.submit([&] { return ++sum, 1; }, asio::use_awaitable);
                            })
                            .get();
      sum += value;
    });
  }
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_EQ(sum, 20);
  EXPECT_EQ(order.size(), 200U);
  EXPECT_TRUE(std::ranges::is_sorted(order));
}

TEST(BlockingAlwaysBetweenPools, FinishesThoughEachOnlyWorkerWaitsForTheOther) {
  thread_pool_executor first(1), second(1);
  std::latch both(2);
  const auto call = [&both](thread_pool_executor& other) {
    return [&both, &other] {
      both.arrive_and_wait();
      int value = 0;
      asio::require(other.get_executor(), asio::execution::blocking_t::always).execute([&value] {
        value = 42;
      });
      return value;
    };
  };
  auto one = first.submit(call(second));
  auto two = second.submit(call(first));
  ASSERT_TRUE(one.wait_for(patience) && two.wait_for(patience));
  EXPECT_EQ(one.get() + two.get(), 84);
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

TEST_F(WaitForACoroutine, StopReachesAChildOnABusyStrand) {
  const auto strand = asio::make_strand(pool);
  auto parent = pool.submit([&]() -> asio::awaitable<int> {
    co_return co_await asio::co_spawn(strand, sleep_until_cancelled(started), asio::use_awaitable);
  });
  ASSERT_TRUE(started.await_size(1));
  gate busy;
  std::atomic<bool> ran_after_stop{false};
  asio::post(strand, busy.waiter());
  ASSERT_TRUE(busy.await_arrivals());
  asio::post(strand, [&] { ran_after_stop = true; });
  pool.stop();
  EXPECT_FALSE(parent.wait_for(20ms));
  busy.open();
  EXPECT_TRUE(parent.wait_for(patience));
  pool.join();
  EXPECT_FALSE(ran_after_stop);
}

TEST_F(WaitForACoroutine, StopReachesAChildOnABoundedStrand) {
  bounded_strand strand(pool, 4);
  auto parent = pool.submit(
      [&]() -> asio::awaitable<int> { co_return co_await strand.submit(sleeper(), asio::use_awaitable); });
  ASSERT_TRUE(started.await_size(1));
  pool.stop();
  EXPECT_TRUE(parent.wait_for(patience));
  pool.join();
}

TEST_F(WaitForACoroutine, ASlowShutdownCallbackLeavesItTimeToUnwind) {
  auto suspended = pool.submit(sleeper());
  ASSERT_TRUE(started.await_size(1));
  const std::stop_callback slow(pool.shutdown_token(), [] { std::this_thread::sleep_for(1200ms); });
  pool.stop();
  pool.join();
  EXPECT_TRUE(suspended.ready());
}

TEST(StoppedPool, UnwindsCoroutinesForAsLongAsTheyKeepEnding) {
  thread_pool_executor pool(1);
  journal<int> started;
  const auto slow_to_unwind = [&]() -> asio::awaitable<int> {
    const std::shared_ptr<void> cleanup(nullptr, [](void*) { std::this_thread::sleep_for(300ms); });
    co_return co_await sleep_until_cancelled(started);
  };
  std::vector<future<int>> all(6);
  for (future<int>& one : all) one = pool.submit(slow_to_unwind);
  ASSERT_TRUE(started.await_size(all.size()));
  pool.stop();
  pool.join();
  for (future<int>& one : all) EXPECT_TRUE(one.ready());
}

TEST(Destructor, LetsACoroutineFinishThatATaskWaitsFor) {
  future<int> waiter;
  {
    thread_pool_executor pool(1);
    const auto slow = []() -> asio::awaitable<int> {
      co_await pause(1200ms);
      co_return 42;
    };
    waiter = pool.submit([&pool, slow] { return pool.submit(slow).get(); });
    ASSERT_TRUE(eventually([&] { return pool.stats().accepted == 2; }));
  }
  EXPECT_EQ(waiter.get(), 42);
}

asio::awaitable<void> resume_on(thread_pool_executor& pool) {
  co_await asio::post(pool.get_executor(), asio::use_awaitable);
}

TEST(JoinOfCoroutines, GetsPastAMemberThatKeepsYielding) {
  thread_pool_executor pool(1);
  std::atomic<bool> done{false};
  const auto yields = [&]() -> asio::awaitable<void> {
    const auto own = co_await asio::this_coro::executor;
    while (!done) co_await asio::post(own, asio::use_awaitable);
  };
  const auto awaits_a_task = [&]() -> asio::awaitable<void> {
    co_await pool.submit(answer, asio::use_awaitable);
    done = true;
  };
  auto joined = pool.submit([&] {
    task_group group(pool);
    group.execute(yields);
    group.execute(awaits_a_task);
    group.join();
  });
  EXPECT_TRUE(joined.wait_for(patience));
  done = true;
  pool.join();
}

TEST(JoinOfCoroutines, EndsInMoreHandlersThanThereCanBeSpares) {
  constexpr std::size_t handlers = 300;
  thread_pool_executor pool(1);
  journal<int> steps;  // Each handler's start, and its end.
  blocker busy(pool);
  for (std::size_t count = 0; count < handlers; ++count) {
    asio::post(pool, [&] {
      steps.add(0);
      task_group group(pool);
      group.execute([&] { return resume_on(pool); });
      group.join();
      steps.add(1);
    });
  }
  busy.open();
  for (std::size_t count = 1; count <= 2 * handlers; ++count) ASSERT_TRUE(steps.await_size(count));
  pool.join();
}

TEST(PoolOfOne, StartsNoTaskWhileASpareWaitsWithAMutexHeld) {
  thread_pool_executor pool(1);
  std::mutex shared;
  journal<int> ended;
  const auto join_a_pause = [&](std::chrono::milliseconds length) {
    task_group group(pool);
    group.execute([length]() -> asio::awaitable<void> { co_await pause(length); });
    group.join();
    ended.add(0);
  };
  gate first;
  pool.execute([&, hold = first.waiter()] {
    hold();
    join_a_pause(40ms);
  });
  ASSERT_TRUE(first.await_arrivals());
  asio::post(pool, [&] {
    const std::lock_guard lock(shared);
    join_a_pause(100ms);
  });
  pool.execute([&] {
    const std::lock_guard lock(shared);
    ended.add(0);
  });
  first.open();
  EXPECT_TRUE(ended.await_size(3));
  pool.join();
}

TEST(PoolOfOne, RunsABlockingHandlerThatAMembersWaitNeeds) {
  thread_pool_executor pool(1), other(1);
  journal<int> ran;
  const auto call_back = [&] {
    asio::require(pool.get_executor(), asio::execution::blocking.always).execute([&] { ran.add(0); });
  };
  task_group group(pool);
  group.execute([&] { other.submit(call_back).get(); });
  EXPECT_TRUE(ran.await_size(1));
  group.join();
}

TEST(Timeouts, GoOnAfterASlowDestructorSetsOne) {
  thread_pool_executor pool(1);
  blocker busy(pool);
  std::promise<future<int>> later;
  std::shared_ptr<void> slow(nullptr, [&](void*) {
    std::this_thread::sleep_for(100ms);
    later.set_value(pool.submit({.timeout = 50ms}, answer));
  });
  auto first = pool.submit({.timeout = 5ms}, [slow = std::move(slow)] {});
  EXPECT_TRUE(later.get_future().get().wait_for(patience));
  busy.open();
  pool.join();
}

}  // namespace
}  // namespace millrace::test
