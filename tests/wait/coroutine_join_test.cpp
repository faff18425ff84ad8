// Joins of groups whose members are coroutines, and what runs meanwhile.

#include "support/asio_harness.hpp"
#include "support/sleeping_coroutines.hpp"

#include <algorithm>
#include <atomic>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <ctime>
#include <mutex>
#include <thread>
#include <vector>

namespace millrace::test {
namespace {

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

}  // namespace
}  // namespace millrace::test
