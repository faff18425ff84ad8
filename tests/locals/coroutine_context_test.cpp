#include "locals/request_id.hpp"
#include "support/asio_harness.hpp"

#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <optional>
#include <vector>

namespace millrace::test {
namespace {

/// Sets `id`, and counts the times that it or a task of its own then sees another.
asio::awaitable<int> count_strays(thread_pool_executor& pool, std::string id) {
  const auto scope = request_id.set(id);
  int strays = 0;
  for (int round = 0; round < 20; ++round) {
    co_await pause(10us);
    const std::string tasks = co_await pool.submit(current_id, asio::use_awaitable);
    strays += static_cast<int>(tasks != id) + static_cast<int>(current_id() != id);
  }
  co_return strays;
}

TEST(CoroutineLocals, ACoroutineTaskKeepsItsSubmittersValueAcrossEachAwait) {
  thread_pool_executor pool(2);
  const auto late_id = []() -> asio::awaitable<std::string> {
    co_await pause(10us);
    co_return current_id();
  };
  const auto scope = request_id.set("a");
  EXPECT_EQ(pool.submit(late_id).get(), "a");
  const bounded_strand strand(pool, 2);
  EXPECT_EQ(strand.submit(late_id, asio::use_future).get(), "a");
  EXPECT_EQ(strand.submit(current_id, asio::use_future).get(), "a");
}

TEST(CoroutineLocals, CoroutineTasksKeepWhatTheySetApart) {
  thread_pool_executor pool(3);
  std::vector<future<int>> strays(16);
  for (std::size_t index = 0; index < strays.size(); ++index) {
    strays[index] = pool.submit([&pool, index] { return count_strays(pool, std::to_string(index)); });
  }
  for (auto& count : strays) EXPECT_EQ(count.get(), 0);
}

TEST(CoroutineLocals, SoDoCoroutinesOnOtherExecutors) {
  asio::io_context io;
  thread_pool_executor pool(2);
  const std::vector<probe> ended(9);
  for (std::size_t index = 0; index < ended.size(); ++index) {
    const auto spawn_on = [&](const auto& executor) {
      asio::co_spawn(with_task_locals(executor), count_strays(pool, std::to_string(index)), ended[index]);
    };
    if (index % 3 == 0) spawn_on(io.get_executor());
    if (index % 3 == 1) spawn_on(pool.get_executor());
    if (index % 3 == 2) spawn_on(asio::any_io_executor(asio::make_strand(io)));
  }
  run(io);
  for (const probe& end : ended) {
    EXPECT_EQ(end.result().message, "");
    EXPECT_EQ(end.result().value, 0);
  }
  EXPECT_EQ(current_id(), "none");
}

TEST(CoroutineLocals, AnExecutorStartsWithItsMakersValuesAndKeepsItsProperties) {
  asio::io_context io;
  const auto executor = [&] {
    const auto scope = request_id.set("maker");
    return with_task_locals(io.get_executor());
  }();
  EXPECT_EQ(&asio::query(executor, asio::execution::context), &io);
  EXPECT_FALSE(executor == with_task_locals(io.get_executor()));
  std::vector<std::string> seen;
  asio::post(executor, [&] { seen.push_back(current_id()); });
  asio::post(io, [&] { seen.push_back(current_id()); });
  run(io);
  EXPECT_EQ(seen, (std::vector<std::string>{"maker", "none"}));
}

TEST(CoroutineLocals, ACoroutineDestroyedWhileSuspendedLeavesTheDestroyersValueAlone) {
  std::optional<thread_pool_executor> pool(std::in_place, 1);
  pool->execute([]() -> asio::awaitable<void> {
    const auto scope = request_id.set("suspended");
    co_await pause(1h);
  });
  ASSERT_TRUE(pool->wait_quiescent(patience));
  EXPECT_FALSE(pool->wait_idle(0s));
  EXPECT_EQ(pool->submit(current_id).get(), "none");
  const auto scope = request_id.set("destroyer");
  pool.reset();
  EXPECT_EQ(current_id(), "destroyer");
}

TEST(CoroutineQuiescence, FollowsACoroutineFromOneDelayToTheNext) {
  const auto clock = std::make_shared<manual_clock>();
  journal<int> steps;
  scheduled_thread_pool_executor pool({.core_threads = 2, .clock = clock});
  pool.execute([&]() -> asio::awaitable<void> {
    for (int step = 0; step < 100; ++step) steps.add(co_await pool.schedule(1s, answer));
  });
  for (std::size_t step = 0; step <= 100; ++step, clock->advance(1s)) {
    ASSERT_TRUE(pool.wait_quiescent(patience));
    ASSERT_EQ(steps.size(), step);
  }
}

}  // namespace
}  // namespace millrace::test
