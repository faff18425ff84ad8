// What a dump and the watchdog say of coroutines, keys and waits.

#include "core/task/identity.hpp"
#include "core/task/weak_record.hpp"
#include "support/asio_harness.hpp"
#include "support/mentions.hpp"
#include "support/nothing.hpp"

#include <algorithm>
#include <atomic>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/detached.hpp>
#include <functional>
#include <set>
#include <string>
#include <thread>
#include <vector>

namespace millrace::test {
namespace {

using words = std::vector<std::string>;

asio::awaitable<void> lost() { return pause(1h); }

/// Each link as its reason, its limit and the name of its task.
words words_of(const wait_chain& chain) {
  words all;
  for (const wait_link& link : chain) {
    all.emplace_back(to_string(link.reason));
    if (!link.limit.empty()) all.back() += " " + link.limit;
    if (link.task) all.back() += " " + link.task->name;
  }
  return all;
}

std::size_t suspended_in(const pool_dump& dump) {
  std::size_t count = dump.other_suspended;
  for (const coroutine_group& group : dump.suspended) count += group.count;
  return count;
}

class Stalls : public testing::Test {
 protected:
  pool_options watched(watchdog_options checks = {.long_task = {}, .stalled_backlog = {}}) {
    checks.on_report = [this](const watchdog_report& report) { reports.add(report); };
    return {.name = "db",
            .core_threads = 1,
            .queue_capacity = unbounded,
            .clock = clock,
            .watchdog = std::move(checks)};
  }

  /// Waits until `count` coroutines are suspended, and the pool has nothing to run.
  static pool_dump settled(const pool_control& pool, std::size_t count) {
    pool_dump dump;
    EXPECT_TRUE(eventually([&] {
      dump = pool.dump();
      const pool_stats& stats = dump.stats;
      return stats.active_threads + stats.pending_handlers == 0 && stats.queue_size == stats.held_back &&
             suspended_in(dump) == count;
    }));
    return dump;
  }

  /// Moves the clock, and waits until the watchdog has looked. One thread serves it and the deadlines.
  void pass(thread_pool_executor& pool, std::chrono::seconds time) {
    gate never_reached;
    pool.execute({.key = "witness"}, never_reached.waiter());
    ASSERT_TRUE(never_reached.await_arrivals());
    auto first = pool.submit({.max_wait = time, .key = "witness"}, nothing);
    clock->advance(time);
    EXPECT_EQ(error_of(first), errc::expired);
    auto second = pool.submit({.max_wait = 0s, .key = "witness"}, nothing);
    EXPECT_EQ(error_of(second), errc::expired);
  }

  /// Holds `own` in `home` and, once `go` is set, awaits a task that needs `other` in `away`.
  void transfer(thread_pool_executor& home, const std::string& own, thread_pool_executor& away,
                task_options other) {
    other.name = "credit " + other.key;
    home.execute({.name = "from " + own, .key = own}, [this, &away, other]() -> asio::awaitable<void> {
      const std::function<bool()> may_go = [this] { return go.load(); };
      co_await until(may_go);
      co_await away.submit(other, nothing, asio::as_tuple(asio::use_awaitable));
    });
  }

  void start_transfers(std::initializer_list<const thread_pool_executor*> pools, std::size_t held_in_each) {
    go = true;
    for (const auto* pool : pools) {
      EXPECT_TRUE(eventually([&] { return pool->stats().held_back == held_in_each; }));
      settled(*pool, held_in_each);
    }
  }

  std::shared_ptr<manual_clock> clock = std::make_shared<manual_clock>();
  journal<watchdog_report> reports;
  std::atomic<bool> go{false};
};

TEST_F(Stalls, SuspendedCoroutinesAreGroupedWithTheOldestsAge) {
  thread_pool_executor pool(watched());
  const auto start = [&](const char* name, int count) {
    while (count-- > 0) pool.execute({.name = name}, lost);
  };
  start("call", 1);
  settled(pool, 1);
  clock->advance(3s);
  start("call", 299);
  start("read", 2);
  settled(pool, 302);
  clock->advance(1s);

  const pool_dump dump = pool.dump();
  ASSERT_EQ(dump.suspended.size(), 2U);
  EXPECT_EQ(dump.suspended[0].count, 300U);
  EXPECT_EQ(dump.suspended[0].oldest.name, "call");
  EXPECT_EQ(dump.suspended[0].oldest.elapsed, 4s);
  EXPECT_EQ(words_of(dump.suspended[0].waits_for), words{"outside"});
  EXPECT_EQ(dump.suspended[1].oldest.elapsed, 1s);
  EXPECT_EQ(dump.stats.coroutines, 302U);
  EXPECT_GE(dump.stats.outstanding_work, 302U);
  EXPECT_TRUE(mentions(to_string(dump), "300 suspended; the oldest is task \"call\" from "));
  pool.stop();
}

TEST_F(Stalls, NamesFromClientsStayFewShortAndOnTheirLines) {
  thread_pool_executor pool(watched());
  std::string euros;
  while (euros.size() < 900) euros += "€";
  for (int client = 0; client < 500; ++client) {
    const std::string text = std::to_string(client) + "\nforged " + euros;
    for (int task = 0; task < 2; ++task) pool.execute({.name = text, .key = text, .tenant = text}, lost);
  }
  const pool_dump dump = settled(pool, 500);
  EXPECT_EQ(dump.suspended.size(), 20U);
  EXPECT_TRUE(dump.suspended.at(0).has_other_names);
  EXPECT_EQ(dump.suspended.at(0).count, 469U);
  ASSERT_EQ(dump.busiest_keys.size(), 10U);
  EXPECT_LE(dump.busiest_keys[0].key.size(), shown_text_limit);
  EXPECT_TRUE(dump.busiest_keys[0].key.ends_with("€..."));
  const std::string text = to_string(dump);
  EXPECT_FALSE(mentions(text, "\nforged"));
  EXPECT_LT(std::ranges::count(text, '\n'), 80);
  pool.stop();
}

TEST_F(Stalls, TheBusiestKeyShowsItsHolderAndWhatThatWaitsFor) {
  limiter memory({.name = "memory", .capacity = 1});
  const auto taken = memory.try_acquire(1);
  thread_pool_executor pool(watched());
  const auto upload = [&]() -> asio::awaitable<void> {
    co_await memory.async_acquire(1, asio::use_awaitable);
  };
  const task_options as_upload{.name = "upload"};
  pool.execute({.name = "holder", .key = "alice"}, [&]() -> asio::awaitable<void> {
    co_await pool.submit(as_upload, upload, asio::use_awaitable);
  });
  pool.execute({.key = "bob"}, lost);
  for (const char* key : {"bob", "alice", "alice", "carol"}) pool.execute({.key = key}, nothing);

  settled(pool, 3);
  clock->advance(2s);
  const pool_dump dump = pool.dump();
  ASSERT_EQ(dump.busiest_keys.size(), 2U);
  EXPECT_EQ(dump.busiest_keys[0].holder.value().elapsed, 2s);
  EXPECT_EQ(dump.busiest_keys[0].key, "alice");
  EXPECT_EQ(dump.busiest_keys[0].held_back, 2U);
  EXPECT_EQ(dump.busiest_keys[0].holder.value().name, "holder");
  EXPECT_EQ(words_of(dump.busiest_keys[0].waits_for), (words{"task upload", "limiter limiter \"memory\""}));
  EXPECT_TRUE(dump.deadlocks.empty());
  pool.stop();
}

TEST_F(Stalls, ABlockedWorkerShowsWhatItWaitsFor) {
  thread_pool_executor full(
      {.name = "full", .core_threads = 1, .queue_capacity = 2, .on_full = rejection::wait()});
  thread_pool_executor pool({.core_threads = 4});
  blocker stuck(full);
  auto queued = full.submit({.name = "queued", .key = "k"}, nothing);
  auto behind = full.submit({.name = "behind", .key = "k"}, nothing);
  pool.execute({.name = "get"}, [&] { behind.get(); });
  pool.execute({.name = "timed"}, [&] { static_cast<void>(queued.wait_for(1h)); });
  pool.execute({.name = "producer"}, [&] { full.execute(nothing); });
  auto sleeper = pool.submit({.name = "sleeper"}, [] { this_task::sleep_for(1h); });

  const auto chain_of = [&](const std::string& name) {
    words found;
    EXPECT_TRUE(eventually([&] {
      for (const worker_snapshot& worker : pool.dump().workers) {
        if (worker.work && worker.work->name == name) found = words_of(worker.waits_for);
      }
      return !found.empty();
    }));
    return found;
  };
  EXPECT_EQ(chain_of("get"), (words{"task behind", "permit key \"k\" queued", "worker"}));
  EXPECT_EQ(chain_of("timed"), (words{"task queued", "worker"}));
  EXPECT_EQ(chain_of("producer"), words{"room"});
  EXPECT_EQ(chain_of("sleeper"), words{"time"});
  EXPECT_TRUE(
      mentions(to_string(pool.dump()), "key \"k\") in pool \"full\"\n    which waits for a worker\n"));
  sleeper.cancel();
  stuck.open();
  EXPECT_TRUE(pool.wait_idle(patience));
}

TEST_F(Stalls, ACycleOfKeysIsShownAndIsReportedOnceAndNotEarly) {
  thread_pool_executor pool(watched());
  transfer(pool, "a", pool, {.key = "b"});
  transfer(pool, "b", pool, {.key = "a"});
  start_transfers({&pool}, 2);
  const words cycle{"task credit b", "permit key \"b\" from b", "task credit a", "permit key \"a\" from a"};
  const pool_dump dump = pool.dump();
  ASSERT_EQ(dump.deadlocks.size(), 1U);
  EXPECT_EQ(dump.deadlocks[0].first.name, "from a");
  EXPECT_EQ(words_of(dump.deadlocks[0].waits_for), cycle);

  pass(pool, 9s);
  EXPECT_EQ(reports.size(), 0U);
  for (int look = 0; look < 3; ++look) pass(pool, 20s);
  ASSERT_TRUE(reports.await_size(1));
  ASSERT_EQ(reports.size(), 1U);
  EXPECT_EQ(reports.entries()[0].kind, trouble::deadlock);
  EXPECT_EQ(words_of(reports.entries()[0].waits_for), cycle);
  EXPECT_FALSE(mentions(to_string(reports.entries()[0]), "\n"));
  pool.stop();
}

TEST_F(Stalls, ACycleIsFoundAcrossPoolsWithNoWatchdog) {
  thread_pool_executor left({.name = "left", .core_threads = 1}), right({.name = "right", .core_threads = 1});
  transfer(left, "a", right, {.key = "b"});
  transfer(right, "b", left, {.key = "a"});
  start_transfers({&left, &right}, 1);
  for (const auto* pool : {&left, &right}) {
    const pool_dump dump = pool->dump();
    ASSERT_EQ(dump.deadlocks.size(), 1U);
    EXPECT_EQ(dump.deadlocks[0].waits_for.size(), 4U);
    EXPECT_EQ(dump.deadlocks[0].waits_for.at(0).pool, "right");
  }
  left.stop();
  right.stop();
  left.join();
  right.join();
}

TEST_F(Stalls, ALongCycleIsFoundAndCutShort) {
  constexpr std::size_t ring = 100;
  thread_pool_executor pool(watched());
  for (std::size_t own = 0; own < ring; ++own)
    transfer(pool, std::to_string(own), pool, {.key = std::to_string((own + 1) % ring)});
  start_transfers({&pool}, ring);
  const pool_dump dump = pool.dump();
  ASSERT_EQ(dump.deadlocks.size(), 1U);
  EXPECT_EQ(dump.deadlocks[0].waits_for.size(), 32U);
  pool.stop();
}

TEST_F(Stalls, ACycleThroughAGroupAndABlockedThreadIsFound) {
  thread_pool_executor pool(watched());
  task_group group(pool);
  const auto member = [&] { pool.submit({.name = "inner", .key = "k"}, nothing).wait(); };
  pool.execute({.name = "holder", .key = "k"}, [&]() -> asio::awaitable<void> {
    group.execute(member);
    co_await group.async_join(asio::use_awaitable);
  });
  pool_dump dump;
  ASSERT_TRUE(eventually([&] { return !(dump = pool.dump()).deadlocks.empty(); }));
  EXPECT_EQ(words_of(dump.deadlocks[0].waits_for), (words{"task ", "task inner", "permit key \"k\" holder"}));
  pool.stop();
  pool.join();
}

TEST_F(Stalls, WhatWillEndByItselfIsNoDeadlock) {
  thread_pool_executor pool(watched());
  transfer(pool, "a", pool, {.key = "b"});
  transfer(pool, "b", pool, {.max_wait = 1h, .key = "a"});
  pool.execute({.name = "detaches", .key = "c"}, [&]() -> asio::awaitable<void> {
    pool.submit({.key = "c"}, nothing, asio::detached);
    co_await lost();
  });
  start_transfers({&pool}, 3);
  EXPECT_TRUE(pool.dump().deadlocks.empty());
  pass(pool, 20s);
  EXPECT_EQ(reports.size(), 0U);
  pool.stop();
}

TEST_F(Stalls, AnOperationThatMayEndWithoutItsTaskIsNoDeadlock) {
  thread_pool_executor pool(watched());
  task_group detached_from(pool), timed(pool, {.timeout = 1h});
  const auto behind = [&pool](const char* key) {
    return [&pool, options = task_options{.key = key}]() -> asio::awaitable<int> {
      co_await pool.submit(options, nothing, asio::as_tuple(asio::use_awaitable));
      co_return 0;
    };
  };
  const auto slow = []() -> asio::awaitable<int> {
    co_await lost();
    co_return 0;
  };
  using batch = std::vector<std::function<asio::awaitable<int>()>>;
  const batch for_any{behind("any"), slow}, for_timed{behind("timed")}, for_all{behind("all")};
  const auto token = asio::as_tuple(asio::use_awaitable);
  pool.execute({.key = "any"},
               [&]() -> asio::awaitable<void> { co_await pool.async_invoke_any(for_any, token); });
  pool.execute({.key = "timed"},
               [&]() -> asio::awaitable<void> { co_await pool.async_invoke_all(for_timed, 1h, token); });
  pool.execute({.timeout = 1h, .key = "own"}, behind("own"));
  timed.execute({.key = "group"}, behind("group"));
  pool.execute({.key = "join"}, [&]() -> asio::awaitable<void> {
    detached_from.execute({.key = "join"}, nothing);
    detached_from.async_join(asio::detached);
    co_await lost();
  });
  pool.execute({.key = "callback"}, [&]() -> asio::awaitable<void> {
    const asio::any_io_executor own = co_await asio::this_coro::executor;
    pool.submit({.key = "callback"}, nothing, asio::bind_executor(own, [](const std::exception_ptr&) {}));
    co_await lost();
  });
  EXPECT_TRUE(settled(pool, 9).deadlocks.empty());

  pool.execute({.name = "needs all", .key = "all"},
               [&]() -> asio::awaitable<void> { co_await pool.async_invoke_all(for_all, token); });
  const pool_dump dump = settled(pool, 11);
  ASSERT_EQ(dump.deadlocks.size(), 1U);
  EXPECT_EQ(words_of(dump.deadlocks[0].waits_for).size(), 3U);
  detached_from.cancel();
  timed.cancel();
  pool.stop();
  pool.join();
}

TEST_F(Stalls, EachOfManyDeadlocksIsReportedOnce) {
  constexpr std::size_t count = 25;
  thread_pool_executor pool(watched());
  for (std::size_t own = 0; own < count; ++own)
    transfer(pool, std::to_string(own), pool, {.key = std::to_string(own)});
  start_transfers({&pool}, count);
  EXPECT_EQ(pool.dump().deadlocks.size(), 10U);
  // A look tells of ten, and one is skipped while another is still reporting.
  EXPECT_TRUE(eventually([&] {
    pass(pool, 20s);
    return reports.size() >= count;
  }));
  pass(pool, 20s);
  std::set<std::string> names;
  for (const watchdog_report& report : reports.entries()) names.insert(report.work.value().name);
  EXPECT_EQ(names.size(), count);
  EXPECT_EQ(reports.size(), count);
  pool.stop();
}

TEST_F(Stalls, AWeakReferenceKeepsATasksNameAndNotItsResult) {
  thread_pool_executor pool({.core_threads = 1});
  capture_watch result;
  detail::weak_record kept;
  pool.submit({.name = "kept"},
              [&] {
                kept = detail::weak_record(detail::running_record());
                return result.capture();
              })
      .wait();
  pool.join();
  EXPECT_TRUE(result.released());
  EXPECT_EQ(kept.lock(), nullptr);
  const detail::weak_record copy = std::exchange(kept, {});
  EXPECT_EQ(detail::info_of(*detail::weak_record(copy)).name, "kept");
}

TEST_F(Stalls, ANamedMemberWhoseExceptionOwnsItsExecutorLeaksNothing) {
  struct owning_error : std::exception {
    asio::any_io_executor executor;
    std::shared_ptr<int> owned;
  };
  thread_pool_executor pool({.core_threads = 1});
  capture_watch thrown;
  {
    task_group group(pool);
    group.execute({.name = "named"}, [&]() -> asio::awaitable<void> {
      owning_error error;
      error.executor = co_await asio::this_coro::executor;
      error.owned = thrown.capture();
      throw owning_error(error);
    });
    EXPECT_THROW(group.join(), owning_error);
  }
  EXPECT_TRUE(eventually([&] { return thrown.released(); }));
}

TEST_F(Stalls, ALongSuspensionIsReportedOnceForItsGroupAndOnlyOnRequest) {
  thread_pool_executor quiet(watched());
  thread_pool_executor pool(watched({.long_task = {}, .stalled_backlog = {}, .long_suspension = 30s}));
  for (auto* each : {&quiet, &pool}) {
    for (int call = 0; call < 5; ++call) each->execute({.name = "call"}, lost);
    settled(*each, 5);
  }
  pass(pool, 29s);
  EXPECT_EQ(reports.size(), 0U);
  pass(pool, 2s);
  pass(pool, 60s);
  pass(quiet, 60s);
  ASSERT_TRUE(reports.await_size(1));
  ASSERT_EQ(reports.size(), 1U);
  const watchdog_report report = reports.entries()[0];
  EXPECT_EQ(report.kind, trouble::long_suspension);
  EXPECT_EQ(report.coroutines, 5U);
  EXPECT_EQ(report.work.value().elapsed, 31s);
  quiet.stop();
  pool.stop();
}

TEST_F(Stalls, ACoroutineOnAnotherContextWakesTheWatchdogOfAnIdlePool) {
  asio::io_context io;
  thread_pool_executor pool(watched({.long_suspension = 5s}));
  task_group group(pool);
  for (const std::size_t round : {1U, 2U}) {
    asio::steady_timer timer(io, 1h);
    group.spawn(io.get_executor(), [&]() -> asio::awaitable<void> {
      co_await timer.async_wait(asio::as_tuple(asio::use_awaitable));
    });
    io.restart();
    io.poll();
    EXPECT_EQ(pool.dump().suspended.size(), 1U);
    EXPECT_TRUE(eventually([&] {
      clock->advance(1s);
      return reports.size() == round;
    }));
    timer.expires_after(0s);
    run(io);
    clock->advance(1min);
  }
}

TEST_F(Stalls, AStuckKeyIsReportedOnceThoughOtherWorkGoesOn) {
  thread_pool_executor pool(watched({.long_task = {}}));
  pool.execute({.name = "holder", .key = "k"}, lost);
  pool.execute({.name = "behind", .key = "k"}, nothing);
  settled(pool, 1);
  for (int look = 0; look < 20; ++look) {
    pass(pool, 2s);
    const std::size_t expected = look < 5 ? 0 : 1;
    ASSERT_TRUE(reports.await_size(expected));
    EXPECT_EQ(reports.size(), expected) << look;
  }
  pass(pool, 1min);
  EXPECT_EQ(reports.size(), 1U);
  const watchdog_report report = reports.entries().at(0);
  EXPECT_EQ(report.kind, trouble::stalled_backlog);
  EXPECT_EQ(report.work.value().name, "behind");
  EXPECT_EQ(words_of(report.waits_for), (words{"permit key \"k\" holder", "outside"}));
  pool.stop();
}

TEST_F(Stalls, AStuckKeyIsReportedInAPoolThatIsOtherwiseIdle) {
  thread_pool_executor pool(watched({}));
  pool.execute({.key = "k"}, lost);
  pool.execute({.name = "behind", .key = "k"}, nothing);
  settled(pool, 1);
  ASSERT_TRUE(eventually([&] {
    clock->advance(1s);
    return reports.size() != 0;
  }));
  EXPECT_EQ(reports.entries()[0].work.value().name, "behind");
  pool.stop();
}

TEST_F(Stalls, DumpsRaceWithCoroutinesKeysGroupsAndTheDestructor) {
  for (int round = 0; round < 10; ++round) {
    auto pool = std::make_unique<thread_pool_executor>(pool_options{
        .core_threads = 2,
        .queue_capacity = unbounded,
        .queue = queues::fair(),
        .watchdog = watchdog_options{
            .on_report = [this](const watchdog_report& report) { reports.add(report); }, .deadlock = 1ms}});
    std::atomic<int> deadlocks{0};
    const auto watch = [&, handle = pool_control(*pool)](const std::stop_token& stop) {
      while (!stop.stop_requested()) deadlocks += static_cast<int>(handle.dump().deadlocks.size());
    };
    {
      const std::jthread first(watch), second(watch);
      std::atomic<int> ended{0};
      for (int index = 0; index < 300; ++index) {
        const std::string text = std::to_string(index % 7);
        const task_options inner{.name = "inner", .key = "inner " + text};
        const auto serve = [&ended, inner, &host = *pool]() -> asio::awaitable<asio::steady_timer> {
          co_await host.submit(inner, nothing, asio::use_awaitable);
          co_await host.submit([&host] { host.submit(nothing).wait(); }, asio::use_awaitable);
          ++ended;
          co_return asio::steady_timer(host);  // A result that must not outlive its pool.
        };
        static_cast<void>(
            pool->submit({.name = text, .key = index % 2 == 0 ? text : "", .tenant = text}, serve));
      }
      EXPECT_TRUE(eventually([&] { return ended >= 30 * round; }));
      pool.reset();
    }
    EXPECT_EQ(deadlocks, 0);
    EXPECT_EQ(reports.size(), 0U);
  }
}

}  // namespace
}  // namespace millrace::test
