// Keys and tenants with coroutines and completion tokens.

#include "support/asio_harness.hpp"
#include "support/sleeping_coroutines.hpp"

#include <atomic>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <string>
#include <vector>

namespace millrace::test {
namespace {

using asio::awaitable;

TEST(KeyedCoroutine, KeepsItsTurnAcrossSuspensions) {
  thread_pool_executor pool(2);
  int balance = 0;
  for (int count = 0; count < 50; ++count) {
    pool.execute({.key = "account"}, [&balance]() -> awaitable<void> {
      const int before = balance;
      co_await pause(50us);
      balance = before + 1;
    });
  }
  pool.join();
  EXPECT_EQ(balance, 50);
  EXPECT_TRUE(counters_balance(pool));
}

TEST(KeyedCoroutine, ManyThatEachSubmitAChildFinishOnEitherQueue) {
  for (const queue_factory& queue : {queues::fifo(), queues::fair()}) {
    std::atomic<int> children = 0;
    thread_pool_executor pool({.core_threads = 2, .queue = queue});
    const auto child = [&children] { ++children; };
    const auto parent = [&]() -> awaitable<void> { co_await pool.async_execute(child, asio::use_awaitable); };
    asio::io_context io;
    run(io, [&]() -> awaitable<void> {
      for (int count = 0; count < 2000; ++count)
        co_await pool.async_execute({.key = "connection"}, parent, asio::use_awaitable);
    });
    EXPECT_TRUE(eventually([&] { return children == 2000; }));
  }
}

TEST(KeyedToken, ProducersOfManyBusyKeysEnterAsTheirTenantHasRoom) {
  constexpr int keys = 300;
  std::atomic<int> ran = 0;
  gate busy;
  thread_pool_executor pool({.core_threads = 1, .queue_capacity = 2 * keys, .queue = queues::fair()});
  pool.execute(busy.waiter());
  ASSERT_TRUE(busy.await_arrivals());
  asio::io_context io;
  const auto admitted = [](boost::system::error_code refusal) { EXPECT_FALSE(refusal); };
  // The first round fills the tenant's share, and the others wait for that room and for their keys.
  for (int count = 0; count < 4 * keys; ++count) {
    pool.async_execute(
        {.key = std::to_string(count % keys)}, [&ran] { ++ran; }, asio::bind_executor(io, admitted));
  }
  busy.open();
  run(io);
  pool.join();
  EXPECT_EQ(ran, 4 * keys);
}

TEST(KeyedToken, HeldTaskIsCancelledThroughItsSlot) {
  thread_pool_executor pool(1);
  const gate busy;
  pool.execute({.key = "a"}, busy.waiter());
  asio::cancellation_signal signal;
  const probe done;
  pool.submit({.key = "a"}, answer, asio::bind_cancellation_slot(signal.slot(), done));
  signal.emit(asio::cancellation_type::terminal);
  EXPECT_EQ(done.result().code, asio::error::operation_aborted);
  EXPECT_EQ(pool.stats().held_back, 0U);
}

TEST(KeyedCoroutine, OnlyWorkerThatWaitsBehindOneRunsItToItsEnd) {
  thread_pool_executor pool(1);
  int first = 0;
  auto result = pool.submit([&] {
    pool.execute({.key = "a"}, [&]() -> awaitable<void> { first = co_await pool.submit(answer); });
    return pool.submit({.key = "a"}, [&] { return first; }).get();
  });
  ASSERT_TRUE(result.wait_for(patience));
  EXPECT_EQ(result.get(), 42);
}

TEST(TenantsCoroutine, ThatWaitsForAPermitHoldsUpNoFunction) {
  journal<int> started;
  thread_pool_executor pool(
      {.core_threads = 1, .queue = queues::fair({.max_queued = 1}), .max_coroutines = 1});
  auto suspended = pool.submit(pausing(started, 1h));
  ASSERT_TRUE(started.await_size(1));
  blocker busy(pool);
  auto filler = pool.submit(answer);
  for (int count = 0; count < 5; ++count) pool.async_execute(pausing(started, 0s), probe());
  const probe admitted;
  pool.async_execute(answer, admitted);
  filler.cancel();
  EXPECT_EQ(admitted.result().code, success);
  suspended.cancel();
}

// The code of docs/guide/requests.md.
// clang-format off

TEST(RequestsPage, Keys) {
  millrace::thread_pool_executor pool({.core_threads = 4, .max_per_key = 100});
  int balance = 0;  // Needs no mutex.
  pool.execute({.key = "alice"}, [&balance] { balance += 50; });
  pool.execute({.key = "alice"}, [&balance] { balance -= 20; });
  millrace::future<int> left = pool.submit({.key = "alice"}, [&balance] { return balance; });
  EXPECT_EQ(left.get(), 30);
}

TEST(RequestsPage, TenantsGroupsAndShutdown) {
  millrace::thread_pool_executor pool({.queue = millrace::queues::fair({.weights = {{"gold", 4}}})});
  millrace::future<int> report = pool.submit({.tenant = "gold"}, answer);
  EXPECT_EQ(report.get(), 42);

  {
    millrace::task_group request(pool);
    request.submit(answer).get();
    pool.shutdown();               // New tasks and new groups are refused.
    request.submit(answer).get();  // This request goes on.
  }
  pool.join();
  EXPECT_EQ(pool.stats().completed, 3U);
}

// clang-format on

}  // namespace
}  // namespace millrace::test
