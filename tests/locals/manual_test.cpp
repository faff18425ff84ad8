// The code that the manual shows for task-locals, batches and wait_quiescent().

#include <millrace/millrace.hpp>

#include <gtest/gtest.h>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/use_future.hpp>
#include <chrono>
#include <functional>
#include <iostream>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;

const millrace::task_local<std::string> request_id;

asio::awaitable<void> handle(millrace::thread_pool_executor& pool, std::string id) {
  const auto scope = request_id.set(std::move(id));
  co_await pool.submit([] { std::cout << "working on " << *request_id.get() << '\n'; });
}

TEST(ContextManual, CarriesARequestId) {
  asio::io_context io;
  millrace::thread_pool_executor pool(1);
  testing::internal::CaptureStdout();
  asio::co_spawn(millrace::with_task_locals(io.get_executor()), handle(pool, "r1"), asio::detached);
  io.run();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "working on r1\n");
}

TEST(ContextManual, AwaitsSeveralTasks) {
  millrace::thread_pool_executor pool(2);
  const std::vector<std::function<int()>> replicas(3, [] { return 7; });
  const auto ask = [&]() -> asio::awaitable<int> {
    std::vector<millrace::future<int>> all = co_await pool.async_invoke_all(replicas);
    const int fastest = co_await pool.async_invoke_any(replicas, 1min);
    co_return all.back().get() + fastest;
  };
  EXPECT_EQ(asio::co_spawn(pool, ask, asio::use_future).get(), 14);
}

TEST(ContextManual, TestsCodeThatSleeps) {
  const auto clock = std::make_shared<millrace::manual_clock>();
  millrace::thread_pool_executor pool({.clock = clock});
  millrace::future<bool> slept = pool.submit([] { return millrace::this_task::sleep_for(1min); });
  ASSERT_TRUE(pool.wait_quiescent(20s));  // The task is asleep, so its minute has begun.
  clock->advance(1min);
  ASSERT_TRUE(pool.wait_quiescent(20s));
  EXPECT_TRUE(slept.ready());
}

}  // namespace
