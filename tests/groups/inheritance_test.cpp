// The tenant and the deadline that a task takes from the coroutine task that awaits it.

#include "groups/io_threads.hpp"
#include "support/asio_harness.hpp"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace millrace::test {
namespace {

using asio::awaitable;
using maybe_deadline = std::optional<time_point>;

maybe_deadline read_deadline() { return this_task::deadline(); }

class Inheritance : public testing::Test {
 protected:
  /// How many of that tenant's tasks have run in `disk`, once it is idle.
  std::uint64_t completed_for(const std::string& tenant) {
    EXPECT_TRUE(disk.wait_idle(patience));
    const std::vector<tenant_stats> all = disk.tenants();
    return std::ranges::find(all, tenant, &tenant_stats::name)->completed;
  }

  awaitable<void> await_in_every_way() {
    const std::vector functions{read_deadline};
    seen.add(co_await disk.submit(read_deadline));
    seen.add(co_await disk.submit(read_deadline, asio::use_awaitable));
    seen.add(co_await disk.submit({.name = "named"}, read_deadline));
    seen.add(co_await disk.async_invoke_any(functions));
  }

  journal<maybe_deadline> seen;
  std::shared_ptr<manual_clock> clock = std::make_shared<manual_clock>();
  const maybe_deadline in_a_minute = clock->now() + 1min;
  io_threads io;
  thread_pool_executor disk{
      {.core_threads = 1, .queue = queues::fair({.weights = {{"gold", 1}, {"lead", 1}}}), .clock = clock}};
  thread_pool_executor pool{{.core_threads = 1, .clock = clock}};
};

TEST_F(Inheritance, ComesFromACoroutineTask) {
  pool.submit({.timeout = 1min, .tenant = "gold"}, [&] { return await_in_every_way(); }).get();
  EXPECT_EQ(seen.entries(), std::vector(4, in_a_minute));
  EXPECT_EQ(completed_for("gold"), 4U);
}

TEST_F(Inheritance, ComesFromAGroupThroughItsCoroutines) {
  task_group group(pool, {.tenant = "gold", .timeout = 1min});
  group.spawn(io.executor(), [&] { return await_in_every_way(); });
  group.execute([&] { return await_in_every_way(); });
  group.join();
  EXPECT_EQ(seen.entries(), std::vector(8, in_a_minute));
  EXPECT_EQ(completed_for("gold"), 8U);
}

TEST_F(Inheritance, PassesThroughCoroutinesAndGroups) {
  const auto grandchild = [&] { return await_in_every_way(); };
  const auto child = [&]() -> awaitable<void> {
    co_await with_group(pool, [&](task_group& group) -> awaitable<void> {
      group.execute(grandchild);
      co_return;
    });
  };
  pool.submit({.timeout = 1min, .tenant = "gold"}, [&]() -> awaitable<void> { co_await pool.submit(child); })
      .get();
  EXPECT_EQ(seen.entries(), std::vector(4, in_a_minute));
  EXPECT_EQ(completed_for("gold"), 4U);
}

TEST_F(Inheritance, ATasksOwnTenantAndEarlierDeadlineWin) {
  const auto parent = [&]() -> awaitable<void> {
    seen.add(co_await disk.submit({.timeout = 1s, .tenant = "lead"}, read_deadline));
    task_group group(disk, {.tenant = "lead"});
    seen.add(co_await group.submit({.timeout = 1h}, read_deadline));
  };
  pool.submit({.timeout = 1min, .tenant = "gold"}, parent).get();
  EXPECT_EQ(seen.entries(), (std::vector<maybe_deadline>{clock->now() + 1s, in_a_minute}));
  EXPECT_EQ(completed_for("lead"), 2U);
}

TEST_F(Inheritance, NothingGoesToATaskThatNobodyAwaitsOrComesFromAPlainTask) {
  const task_options request{.timeout = 1min, .tenant = "gold"};
  const auto parent = [&]() -> awaitable<void> {
    co_await disk.async_execute([&] { seen.add(read_deadline()); });
  };
  pool.submit(request, parent).get();
  pool.submit(request, [&] { seen.add(disk.submit(read_deadline).get()); }).get();
  EXPECT_EQ(completed_for("gold"), 0U);
  EXPECT_EQ(seen.entries(), std::vector<maybe_deadline>(2));
}

TEST_F(Inheritance, TheDeadlineCancelsNothing) {
  blocker stuck(disk);
  future<maybe_deadline> outlives_parent;
  const auto parent = [&]() -> awaitable<void> {
    outlives_parent = disk.submit(read_deadline);
    co_return;
  };
  pool.submit({.timeout = 1min}, parent).get();
  clock->advance(1h);
  stuck.open();
  EXPECT_EQ(outlives_parent.get(), in_a_minute);
}

TEST_F(Inheritance, TheDeadlineDoesNotMakeAGroupLate) {
  blocker stuck(disk);
  future<void> outlives_parent;
  const auto parent = [&]() -> awaitable<void> {
    outlives_parent = disk.submit([&] {
      task_group group(pool);
      group.execute(throw_error);
      group.join();
    });
    co_return;
  };
  pool.submit({.timeout = 1min}, parent).get();
  clock->advance(1h);
  stuck.open();
  EXPECT_EQ(message_thrown_by([&] { outlives_parent.get(); }), "the task failed");
}

TEST_F(Inheritance, TheParentsTimeoutReachesAChildThatWaitsInAFullPool) {
  const blocker stuck(disk);
  future<void> parent =
      pool.submit({.timeout = 1min}, [&]() -> awaitable<void> { co_await disk.submit(must_not_run); });
  ASSERT_TRUE(reaches(disk, &pool_stats::queue_size, 1));
  clock->advance(1min);
  EXPECT_EQ(error_of(parent), timed_out());
  EXPECT_TRUE(reaches(disk, &pool_stats::cancelled, 1));
}

TEST_F(Inheritance, ADeadlineByAnotherClockIsNotPassedOn) {
  thread_pool_executor in_real_time(1);
  const auto parent = [&]() -> awaitable<maybe_deadline> {
    co_return co_await in_real_time.submit(read_deadline);
  };
  EXPECT_EQ(pool.submit({.timeout = 1min}, parent).get(), std::nullopt);
}

TEST(InheritedTenant, ACoroutineLeavesItsPermitToTheTaskThatItWaitsFor) {
  thread_pool_executor pool({.core_threads = 2, .queue = queues::fair({.max_running = 1})});
  task_group group(pool, {.tenant = "gold"});
  future<int> blocking = group.submit([&]() -> awaitable<int> { co_return pool.submit(answer).get(); });
  future<int> coroutine = group.submit([&]() -> awaitable<int> { co_return co_await pool.submit(answer); });
  EXPECT_EQ(blocking.get() + coroutine.get(), 84);
}

}  // namespace
}  // namespace millrace::test
