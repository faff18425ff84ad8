#include "locals/request_id.hpp"
#include "support/asio_harness.hpp"

#include <string>
#include <vector>

namespace millrace::test {
namespace {

TEST(GroupContext, EveryOperationOfAGroupCanBeAwaitedWithoutATokenAfterShutdown) {
  asio::io_context io;
  journal<int> ran;
  thread_pool_executor pool(1);
  const std::vector twice{answer, answer};
  const auto add_one = ran.adder(1);
  run(io, [&]() -> asio::awaitable<void> {
    task_group group(pool);
    pool.shutdown();
    co_await group.async_execute(add_one);
    co_await group.async_execute({.key = "a key that is too long to be inline"}, add_one);
    co_await group.async_join();
    ran.add(co_await group.submit(answer));
    ran.add(co_await group.async_invoke_any(twice));
    auto all = co_await group.async_invoke_all(twice);
    ran.add(all.at(1).get());
  });
  EXPECT_EQ(ran.entries(), (std::vector{1, 1, 42, 42, 42}));
}

TEST(GroupContext, CancellingAGroupEndsItsBatch) {
  thread_pool_executor pool(1);
  const blocker stuck(pool);
  task_group group(pool);
  const probe ended;
  group.async_invoke_any(std::vector{answer, answer}, ended);
  group.cancel();
  EXPECT_EQ(ended.result().code, operation_aborted());
}

TEST(GroupContext, AHeldBackMemberHasItsOwnSubmittersValueAndNotThatOfWhoeverRunsIt) {
  journal<std::string> seen;
  thread_pool_executor pool({.core_threads = 1, .queue = queues::fair()});
  const auto note = [&] { seen.add(current_id()); };
  const auto parent = [&] {
    task_group group(pool, {.tenant = "t", .max_running = 1});
    for (const char* id : {"a", "b"}) {
      const auto scope = request_id.set(id);
      group.execute({.key = "k"}, note);
    }
    group.execute({.key = "k"}, note);
    const auto scope = request_id.set("joiner");
    group.join();
  };
  pool.submit(parent).get();
  EXPECT_EQ(seen.entries(), (std::vector<std::string>{"a", "b", "none"}));
}

TEST(GroupContext, ACoroutineTaskKeepsBothItsValuesAndItsDeadline) {
  thread_pool_executor pool(2);
  const auto scope = request_id.set("a");
  auto later = pool.submit({.timeout = 1h}, []() -> asio::awaitable<std::string> {
    co_await pause(10us);
    co_return this_task::deadline() ? current_id() : "no deadline";
  });
  EXPECT_EQ(later.get(), "a");
}

TEST(GroupQuiescence, AJoinerAndHeldBackTasksRestWithTheMemberThatSleeps) {
  for (const std::size_t workers : {2U, 4U}) {
    const auto clock = std::make_shared<manual_clock>();
    journal<int> steps;
    thread_pool_executor pool({.core_threads = workers, .clock = clock});
    const auto sleep = [&] { steps.add(static_cast<int>(this_task::sleep_for(1s))); };
    const auto suspend = [&]() -> asio::awaitable<void> {
      task_group inner(pool);
      co_await inner.async_execute(sleep);
      co_await inner.async_join();
    };
    auto joined = pool.submit([&] {
      task_group group(pool);
      for (int pair = 0; pair < 10; ++pair) {
        group.execute({.key = "k"}, sleep);
        group.execute({.key = "k"}, suspend);
      }
      group.join();
    });
    for (std::size_t step = 0; step <= 20 && !HasFailure(); ++step, clock->advance(1s)) {
      EXPECT_TRUE(pool.wait_quiescent(patience)) << workers << " workers, step " << step;
      EXPECT_EQ(steps.size(), step) << workers << " workers";
    }
    EXPECT_TRUE(joined.ready());
    pool.stop();
  }
}

}  // namespace
}  // namespace millrace::test
