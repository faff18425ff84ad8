// Runs the code of docs/ecosystem.md. check_manual.py keeps the page and this file the same.

#include <boost/version.hpp>

#if BOOST_VERSION >= 109100  // clang-tidy reads every source, with an older Boost.

#include <millrace/millrace.hpp>

#include "support/gate.hpp"

#include <gtest/gtest.h>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancel_after.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/experimental/concurrent_channel.hpp>
#include <boost/asio/experimental/parallel_group.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/spawn.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>
#include <boost/cobalt/op.hpp>
#include <boost/cobalt/spawn.hpp>
#include <boost/cobalt/task.hpp>
#include <chrono>
#include <future>
#include <utility>

namespace {

namespace asio = boost::asio;
namespace cobalt = boost::cobalt;
using namespace std::chrono_literals;
using boost::system::error_code;
using millrace::test::blocker;

int answer() { return 42; }

template <class T>
T run(asio::io_context& io, std::future<T> outcome) {
  io.restart();
  io.run();
  return outcome.get();
}

TEST(Ecosystem, Deferred) {
  asio::io_context io;
  millrace::thread_pool_executor pool(1);

  const auto coroutine = [&]() -> asio::awaitable<int> {
    auto operation = pool.submit(answer, asio::deferred);  // Nothing is submitted yet.
    const int value = co_await std::move(operation);
    co_return value;
  };

  static_cast<void>(pool.submit(answer, asio::deferred));
  EXPECT_EQ(pool.stats().accepted, 0U);
  EXPECT_EQ(run(io, asio::co_spawn(io, coroutine(), asio::use_future)), 42);
  pool.shutdown();
  EXPECT_THROW(run(io, asio::co_spawn(io, coroutine(), asio::use_future)), millrace::rejected_execution);
}

TEST(Ecosystem, ParallelGroup) {
  const auto ask_cache = answer;
  const auto ask_database = [] { return millrace::this_task::sleep_for(1h) ? 1 : -1; };
  asio::io_context io;
  millrace::thread_pool_executor pool(2);

  const auto race = [&]() -> asio::awaitable<int> {
    auto group = asio::experimental::make_parallel_group(pool.submit(ask_cache, asio::deferred),
                                                         pool.submit(ask_database, asio::deferred));
    const auto outcome =
        co_await group.async_wait(asio::experimental::wait_for_one_success(), asio::use_awaitable);
    const auto& [order, cache_error, from_cache, database_error, from_database] = outcome;

    EXPECT_EQ(order[0], 0U);
    EXPECT_FALSE(cache_error);
    EXPECT_TRUE(database_error || from_database == -1);  // Cancelled in the queue, or stopped as it ran.
    co_return from_cache;
  };

  EXPECT_EQ(run(io, asio::co_spawn(io, race(), asio::use_future)), 42);
}

TEST(Ecosystem, Channel) {
  asio::io_context io;
  millrace::thread_pool_executor pool(1);

  asio::experimental::concurrent_channel<void(error_code, int)> squares(io, 4);
  pool.execute([&squares]() -> asio::awaitable<void> {
    for (int n = 1; n <= 100; ++n) co_await squares.async_send(error_code(), n * n, asio::use_awaitable);
  });

  EXPECT_EQ(pool.submit(answer).get(), 42);  // The sender cannot finish yet, but holds no worker.
  const auto add_up = [&]() -> asio::awaitable<int> {
    int sum = 0;
    for (int n = 1; n <= 100; ++n) sum += co_await squares.async_receive(asio::use_awaitable);
    co_return sum;
  };
  EXPECT_EQ(run(io, asio::co_spawn(io, add_up(), asio::use_future)), 338'350);
  pool.join();
}

TEST(Ecosystem, YieldContext) {
  asio::io_context io;
  millrace::thread_pool_executor pool({.max_threads = 1, .queue_capacity = millrace::handoff});

  const auto request = [&pool](asio::yield_context yield) {
    try {
      return pool.submit(answer, yield);
    } catch (const millrace::rejected_execution&) {
      return -1;
    }
  };
  std::future<int> result = asio::spawn(io, request, asio::use_future);

  EXPECT_EQ(run(io, std::move(result)), 42);
  ASSERT_TRUE(pool.wait_idle(millrace::test::patience));
  pool.shutdown();
  EXPECT_EQ(run(io, asio::spawn(io, request, asio::use_future)), -1);
}

TEST(Ecosystem, YieldContextOnThePool) {
  millrace::thread_pool_executor pool(1);
  const auto request = [&pool](asio::yield_context yield) { return pool.submit(answer, yield); };
  EXPECT_EQ(asio::spawn(asio::make_strand(pool), request, asio::use_future).get(), 42);
  pool.join();
}

cobalt::task<int> twice_the_answer(millrace::thread_pool_executor& pool) {
  const int value = co_await pool.submit(answer, cobalt::use_op);
  co_return 2 * value;
}

TEST(Ecosystem, CobaltAwaitsATask) {
  asio::io_context io;
  millrace::thread_pool_executor pool({.max_threads = 1, .queue_capacity = 1});
  EXPECT_EQ(run(io, cobalt::spawn(io, twice_the_answer(pool), asio::use_future)), 84);

  const blocker stuck(pool);
  pool.execute(answer);
  EXPECT_THROW(run(io, cobalt::spawn(io, twice_the_answer(pool), asio::use_future)),
               millrace::rejected_execution);
}

TEST(Ecosystem, CobaltTaskRunsOnThePool) {
  millrace::thread_pool_executor pool(2);

  millrace::future<int> result = pool.submit([&pool]() -> asio::awaitable<int> {
    const auto strand = co_await asio::this_coro::executor;
    co_return co_await cobalt::spawn(strand, twice_the_answer(pool), asio::use_awaitable);
  });

  EXPECT_EQ(result.get(), 84);
  pool.join();
}

TEST(Ecosystem, SubmitReturnsACobaltTaskUnstarted) {
  asio::io_context io;
  millrace::thread_pool_executor pool(1);
  cobalt::task<int> unstarted = pool.submit([&pool] { return twice_the_answer(pool); }).get();
  EXPECT_EQ(pool.stats().accepted, 1U);
  EXPECT_EQ(run(io, cobalt::spawn(io, std::move(unstarted), asio::use_future)), 84);
}

// What docs/guide/tasks.md says of cancel_after. Its timer cannot fire before io.run().
TEST(Ecosystem, CancelAfterDeliversWhatAStoppedTaskReturnsOrThrows) {
  asio::io_context io;
  millrace::thread_pool_executor pool(1);
  const auto outcome_of = [&](auto on_stop) {
    std::promise<void> started;
    const auto work = [&] {
      started.set_value();
      return millrace::this_task::sleep_for(1h) ? 42 : on_stop();
    };
    auto outcome = pool.submit(work, asio::cancel_after(1ms, asio::bind_executor(io, asio::use_future)));
    started.get_future().wait();
    return run(io, std::move(outcome));
  };

  EXPECT_EQ(outcome_of([] { return 7; }), 7);
  EXPECT_THROW(outcome_of([]() -> int { throw boost::system::system_error(asio::error::operation_aborted); }),
               boost::system::system_error);
}

}  // namespace

#endif
