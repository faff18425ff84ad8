// task_group::spawn(): members that are coroutines on any executor.

#include "groups/io_threads.hpp"
#include "support/asio_harness.hpp"

#include "support/sleeping_coroutines.hpp"
#include "support/uncaught_log.hpp"

#include <gmock/gmock.h>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace millrace::test {
namespace {

using asio::awaitable;
using asio::use_awaitable;

const task_local<int> connection_id;

auto adding(journal<int>& ran, int entry) {
  return [&ran, entry]() -> awaitable<void> {
    co_await pause(1ns);
    ran.add(entry);
  };
}

awaitable<void> do_nothing() { co_return; }

awaitable<void> expect_own_id(int id) {
  const auto scope = connection_id.set(id);
  co_await pause(1ms);
  EXPECT_EQ(*connection_id.get(), id);
}

enum class place { io_context, pool, pool_strand, other_pool };

/// The same rules hold wherever the member runs.
class SpawnOn : public testing::TestWithParam<place> {
 protected:
  asio::any_io_executor executor() {
    switch (GetParam()) {
      case place::io_context:
        return io.executor();
      case place::pool:
        return pool.get_executor();
      case place::pool_strand:
        return asio::make_strand(pool);
      case place::other_pool:
        break;
    }
    return other.get_executor();
  }

  journal<int> ran;
  uncaught_log uncaught;
  std::shared_ptr<manual_clock> clock = std::make_shared<manual_clock>();
  io_threads io{2};
  thread_pool_executor other{2};
  thread_pool_executor pool{{.core_threads = 2, .on_uncaught = uncaught.handler(), .clock = clock}};
};

INSTANTIATE_TEST_SUITE_P(Every, SpawnOn,
                         testing::Values(place::io_context, place::pool, place::pool_strand,
                                         place::other_pool));

TEST_P(SpawnOn, TheJoinWaitsForTheCoroutineAndItsCaptures) {
  capture_watch watch;
  task_group group(pool);
  group.spawn(executor(), [this, owned = watch.capture()]() -> awaitable<void> {
    const int value = co_await pool.submit(answer);
    co_await pause(1ms);
    ran.add(value + *owned);
  });
  group.join();
  EXPECT_EQ(ran.entries(), std::vector{84});
  EXPECT_TRUE(watch.released());
  EXPECT_TRUE(counters_balance(pool));
}

TEST_P(SpawnOn, AnExceptionCancelsTheOthersAndReachesTheJoin) {
  task_group group(pool);
  group.spawn(executor(), pausing(ran, 1h));
  ASSERT_TRUE(ran.await_size(1));
  group.spawn(executor(), []() -> awaitable<void> { co_await pause(1ns * throw_error()); });
  EXPECT_EQ(message_thrown_by([&] { group.join(); }), "the task failed");
  EXPECT_EQ(uncaught.size(), 0U);
}

TEST_P(SpawnOn, CancellationFindsAMemberAtAnyMoment) {
  for (int round = 0; round < 200; ++round) {
    task_group group(pool);
    for (int member = 0; member < 3; ++member) {
      group.spawn(executor(), []() -> awaitable<void> {
        const asio::any_io_executor own = co_await asio::this_coro::executor;
        for (int step = 0; step < 3; ++step) co_await asio::post(own, use_awaitable);
        co_await pause(1h);
      });
    }
    group.cancel();
    ASSERT_EQ(error_thrown_by([&] { group.join(); }), operation_aborted());
  }
  EXPECT_EQ(uncaught.size(), 0U);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_P(SpawnOn, ItSeesItsTimeoutByThePoolsClockAndIsCancelledAtIt) {
  const time_point due = clock->now() + 1min;
  task_group group(pool);
  group.spawn({.timeout = 1min}, executor(), [&]() -> awaitable<void> {
    co_await pause(1ns);
    EXPECT_EQ(this_task::deadline(), due);
    ran.add(0);
    co_await pause(1h);
  });
  ASSERT_TRUE(ran.await_size(1));
  clock->advance(1min);
  EXPECT_EQ(error_thrown_by([&] { group.join(); }), timed_out());
}

TEST_P(SpawnOn, EachMemberHasItsOwnTaskLocals) {
  const auto scope = connection_id.set(-1);
  task_group group(pool);
  const asio::any_io_executor shared = executor();
  for (int id = 0; id < 20; ++id) {
    group.spawn(shared, [this, id]() -> awaitable<void> {
      using asio::experimental::awaitable_operators::operator&&;
      EXPECT_EQ(*connection_id.get(), -1);
      const auto own = connection_id.set(id);
      co_await (expect_own_id(100) && expect_own_id(200));
      const int seen = co_await pool.submit([] { return *connection_id.get(); });
      EXPECT_EQ(seen, id);
    });
  }
  group.join();
  EXPECT_EQ(*connection_id.get(), -1);
}

TEST_P(SpawnOn, MembersMaySpawnOnTheirOwnExecutorWithoutEnd) {
  task_group group(pool);
  int left = 20'000;
  std::function<awaitable<void>()> next = [&]() -> awaitable<void> {
    const asio::any_io_executor own = co_await asio::this_coro::executor;
    if (--left != 0) group.spawn(own, next);
  };
  group.spawn(executor(), next);
  group.join();
  EXPECT_EQ(left, 0);
}

TEST_P(SpawnOn, AWorkerMaySpawnAndJoin) {
  const auto parent = [&] {
    task_group group(pool);
    group.spawn(executor(), [&]() -> awaitable<void> { ran.add(co_await pool.submit(answer)); });
    group.join();
  };
  future<void> first = pool.submit(parent);
  future<void> second = pool.submit(parent);
  EXPECT_EQ(error_of(first), success);
  EXPECT_EQ(error_of(second), success);
  EXPECT_EQ(ran.size(), 2U);
}

TEST_P(SpawnOn, AShutdownWaitsForMembersWhichMayStillMakeGroups) {
  task_group group(pool);
  pool.shutdown();
  group.spawn(executor(), [&]() -> awaitable<void> {
    co_await pause(1ms);
    co_await with_group(
        pool, [&](task_group& request) -> awaitable<void> { ran.add(co_await request.submit(answer)); });
  });
  pool.join();
  EXPECT_EQ(ran.entries(), std::vector{42});
  group.join();
}

TEST_P(SpawnOn, AStopCancelsMembersAndRefusesNewOnes) {
  task_group group(pool);
  group.spawn(executor(), pausing(ran, 1h));
  ASSERT_TRUE(ran.await_size(1));
  pool.stop();
  EXPECT_NE(error_thrown_by([&] { group.join(); }), success);
  EXPECT_EQ(error_thrown_by([&] { group.spawn(executor(), pausing(ran, 1h)); }), errc::shut_down);
  pool.join();
  EXPECT_EQ(ran.size(), 1U);
  EXPECT_EQ(uncaught.size(), 0U);
  EXPECT_TRUE(counters_balance(pool));
}

TEST_P(SpawnOn, AKeyAndMaxRunningHoldMembersBack) {
  task_group keyed(pool);
  for (int index = 0; index < 3; ++index) keyed.spawn({.key = "a"}, executor(), adding(ran, index));
  keyed.join();
  task_group narrow(pool, {.max_running = 1});
  for (int index = 3; index < 6; ++index) narrow.spawn(executor(), adding(ran, index));
  narrow.join();
  EXPECT_EQ(ran.entries(), (std::vector{0, 1, 2, 3, 4, 5}));
}

TEST(Spawn, RunsAllOfTheFunctionOnTheExecutorWhichHasWorkMeanwhile) {
  asio::io_context io;
  thread_pool_executor pool(1);
  task_group group(pool);
  std::vector<bool> on_io;
  const auto serve = [&]() -> awaitable<void> {
    co_await pool.submit([] { this_task::sleep_for(1ms); });
    on_io.push_back(io.get_executor().running_in_this_thread());
  };
  group.spawn(io.get_executor(), [&] {
    on_io.push_back(io.get_executor().running_in_this_thread());
    return serve();
  });
  EXPECT_TRUE(on_io.empty());
  run(io);
  EXPECT_EQ(on_io, (std::vector{true, true}));
  group.join();
}

TEST(Spawn, AMemberThatIsHeldBackIsWorkForItsExecutor) {
  journal<int> ran;
  asio::io_context io;
  thread_pool_executor pool(1);
  task_group group(pool, {.max_running = 1});
  for (int member = 0; member < 3; ++member) group.spawn(io.get_executor(), adding(ran, member));
  run(io);
  EXPECT_EQ(ran.entries(), (std::vector{0, 1, 2}));
}

TEST(Spawn, CapturesAreDestroyedOnTheExecutor) {
  journal<bool> on_io;
  io_threads io;
  thread_pool_executor pool(1);
  task_group group(pool);
  for (int member = 0; member < 500; ++member) {
    std::shared_ptr<void> session(nullptr, [&](void* /*none*/) { on_io.add(io.is_running_here()); });
    group.spawn(io.executor(), [owned = std::move(session)] { return do_nothing(); });
  }
  group.join();
  EXPECT_EQ(on_io.entries(), std::vector(500, true));
}

TEST(Spawn, SharesTheStrandThatItIsGiven) {
  thread_pool_executor pool(2);
  const auto strand = asio::make_strand(pool);
  int steps = 0;
  task_group group(pool);
  for (int member = 0; member < 8; ++member) {
    group.spawn(strand, [&]() -> awaitable<void> {
      for (int step = 0; step < 100; ++step, ++steps) {
        co_await pool.submit(answer);
        EXPECT_TRUE(strand.running_in_this_thread());
      }
    });
  }
  group.join();
  EXPECT_EQ(steps, 800);
}

TEST(Spawn, NeedsNeitherAWorkerNorRoomInTheQueue) {
  for (const queue_factory& queue : {queues::fifo(), queues::fair()}) {
    journal<int> ran;
    io_threads io;
    full_pool full({.queue = queue});
    task_group group(full.pool);
    for (int member = 0; member < 10; ++member) group.spawn(io.executor(), adding(ran, member));
    group.join();
    const pool_stats stats = full.pool.stats();
    EXPECT_EQ(ran.size(), 10U);
    EXPECT_EQ(stats.accepted, 12U);
    EXPECT_EQ(stats.completed, 10U);
    EXPECT_EQ(stats.queue_size, 1U);
    EXPECT_EQ(stats.rejected, 0U);
  }
}

TEST(Spawn, PastMaxCoroutinesItThrowsAndNeverBlocks) {
  for (const rejection_policy& policy : {rejection::abort(), rejection::caller_runs(), rejection::wait()}) {
    journal<int> ran;
    capture_watch watch;
    io_threads io;
    thread_pool_executor pool({.core_threads = 1, .on_full = policy, .max_coroutines = 2});
    task_group group(pool);
    const std::stop_source first;
    group.spawn({.stop = first.get_token()}, io.executor(), pausing(ran, 1h));
    group.spawn(io.executor(), pausing(ran, 1h));
    const auto spawn_third = [&] {
      group.spawn(io.executor(), [owned = watch.capture()] { return do_nothing(); });
    };
    EXPECT_EQ(error_thrown_by(spawn_third), errc::saturated);
    EXPECT_TRUE(watch.released());
    EXPECT_EQ(pool.stats().rejected, 1U);

    std::stop_source(first).request_stop();
    EXPECT_TRUE(eventually([&] { return !error_thrown_by(spawn_third); }));
  }
}

TEST(Spawn, ACancelledGroupStartsNothing) {
  journal<int> ran;
  io_threads io;
  thread_pool_executor pool(1);
  task_group group(pool);
  group.cancel();
  group.spawn(io.executor(), pausing(ran, 1h));
  EXPECT_EQ(error_thrown_by([&] { group.join(); }), operation_aborted());
  EXPECT_EQ(ran.size(), 0U);
}

TEST(Spawn, BadArgumentsAreNamed) {
  thread_pool_executor pool(1);
  task_group group(pool);
  const auto complaint = message_thrown_by<std::invalid_argument, std::function<void()>>;
  EXPECT_THAT(complaint([&] { group.spawn(asio::any_io_executor(), do_nothing); }),
              testing::HasSubstr("executor"));
  EXPECT_THAT(complaint([&] { group.spawn(pool.get_executor(), std::function<awaitable<void>()>()); }),
              testing::HasSubstr("function"));
  EXPECT_THAT(
      complaint([&] { group.spawn({.key = std::string(2000, 'k')}, pool.get_executor(), do_nothing); }),
      testing::HasSubstr("key"));
  group.join();
}

TEST(Spawn, AContextThatIsDestroyedEndsItsMembers) {
  journal<int> ran;
  thread_pool_executor pool(1);
  task_group group(pool);
  {
    asio::io_context io;
    for (int member = 0; member < 3; ++member) group.spawn(io.get_executor(), pausing(ran, 1h));
    io.poll();
    group.spawn(io.get_executor(), pausing(ran, 1h));
  }
  EXPECT_EQ(error_thrown_by([&] { group.join(); }), operation_aborted());
  EXPECT_EQ(ran.size(), 3U);
  EXPECT_TRUE(counters_balance(pool));
}

TEST(Spawn, AMemberThatOutlivesItsPoolLosesNoException) {
  uncaught_log uncaught;
  asio::io_context io;
  std::optional<thread_pool_executor> pool(std::in_place, pool_options{.on_uncaught = uncaught.handler()});
  task_group group(*pool);
  group.spawn(io.get_executor(), []() -> awaitable<void> {
    try {
      co_await pause(1h);
    } catch (const std::exception&) {
      throw_error();
    }
  });
  io.poll();
  pool->stop();
  pool.reset();
  run(io);
  EXPECT_NE(error_thrown_by([&] { group.join(); }), success);
  EXPECT_EQ(uncaught.entries(), std::vector<std::string>{"the task failed"});
}

}  // namespace
}  // namespace millrace::test
