// How a stop or a destructor unwinds coroutine tasks.

#include "support/asio_harness.hpp"
#include "support/sleeping_coroutines.hpp"
#include "support/uncaught_log.hpp"

#include <atomic>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>
#include <future>
#include <memory>
#include <thread>
#include <vector>

namespace millrace::test {
namespace {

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

}  // namespace
}  // namespace millrace::test
