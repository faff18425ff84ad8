// A task sees its own request's values, deadline and tenant, or none.

#include "locals/request_id.hpp"
#include "support/asio_harness.hpp"
#include "support/mentions.hpp"

#include <boost/asio/detached.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/experimental/channel.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>
#include <memory>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <vector>

namespace millrace::test {
namespace {

using asio::experimental::awaitable_operators::operator&&;
using asio::experimental::awaitable_operators::operator||;
using ids = std::vector<std::string>;

/// Sets `id`, suspends for `length`, and returns what it and then a task of its own see.
asio::awaitable<std::string> seen_after(thread_pool_executor& pool, std::string id,
                                        std::chrono::nanoseconds length) {
  const std::string before = current_id();
  const auto scope = request_id.set(std::move(id));
  co_await pause(length);
  const std::string own = current_id();
  const std::string tasks = co_await pool.submit(current_id, asio::use_awaitable);
  co_return before + " " + own + " " + tasks;
}

asio::awaitable<ids> seen_by_operands(thread_pool_executor& pool) {
  const auto scope = request_id.set("parent");
  auto first = seen_after(pool, "a", 1ms);
  auto second = seen_after(pool, "b", 3ms);
  auto third = seen_after(pool, "c", 2ms);
  const auto [a, b, c] = co_await (std::move(first) && std::move(second) && std::move(third));
  ids seen{a, b, c, current_id()};
  co_return seen;
}

ids right_for_operands() { return {"parent a a", "parent b b", "parent c c", "parent"}; }

TEST(Isolation, SetThrowsInACoroutineThatHasNoValuesOfItsOwn) {
  asio::io_context io;
  thread_pool_executor pool(1);
  const auto message = [&]() -> asio::awaitable<std::string> {
    try {
      co_return co_await seen_after(pool, "a", 1ms);
    } catch (const std::logic_error& refusal) {
      co_return refusal.what();
    }
  };
  const auto message_on = [&](const auto& executor) {
    auto outcome = asio::co_spawn(executor, message, asio::use_future);
    run(io);
    return outcome.get();
  };
  EXPECT_TRUE(mentions(message_on(io.get_executor()), "with_task_locals"));
  EXPECT_TRUE(mentions(message_on(pool.get_executor()), "with_task_locals"));
  EXPECT_TRUE(mentions(message_on(asio::make_strand(pool)), "with_task_locals"));
  EXPECT_EQ(current_id(), "none");
}

TEST(Isolation, SoDoesMovingAScopeOffAHandlersStack) {
  asio::io_context io;
  thread_pool_executor pool(1);
  const auto heap = std::make_unique<std::optional<task_local<std::string>::scope>>();
  asio::post(io, [&] {
    const auto scope = request_id.set("a");
    EXPECT_EQ(pool.submit(current_id).get(), "a");
    EXPECT_THROW(heap->emplace(request_id.set("b")), std::logic_error);
    EXPECT_EQ(current_id(), "a");
  });
  run(io);
  EXPECT_EQ(current_id(), "none");
}

TEST(Isolation, ATaskOrAThreadMayKeepAScopeOnTheHeap) {
  thread_pool_executor pool(1);
  const auto on_heap = [] {
    const auto scope = std::make_unique<task_local<std::string>::scope>(request_id.set("a"));
    return current_id();
  };
  EXPECT_EQ(on_heap(), "a");
  EXPECT_EQ(pool.submit(on_heap).get(), "a");
}

TEST(Isolation, OperandsInACoroutineTaskKeepTheirOwnValues) {
  thread_pool_executor pool(2);
  EXPECT_EQ(pool.submit([&] { return seen_by_operands(pool); }).get(), right_for_operands());
}

TEST(Isolation, SoDoOperandsOnWithTaskLocals) {
  asio::io_context io;
  thread_pool_executor pool(2);
  auto seen = asio::co_spawn(with_task_locals(io.get_executor()), seen_by_operands(pool), asio::use_future);
  run(io);
  EXPECT_EQ(seen.get(), right_for_operands());
}

/// An operation written by hand, which completes from `pool` through no tracked executor.
asio::awaitable<void> untracked_hop(thread_pool_executor& pool) {
  const auto start = [&pool](auto handler) {
    asio::post(pool, [done = std::move(handler)]() mutable {
      const auto home = asio::get_associated_executor(done);
      asio::post(home, std::move(done));
    });
  };
  return asio::async_initiate<const asio::use_awaitable_t<>&, void()>(start, asio::use_awaitable);
}

asio::awaitable<std::string> seen_after_hops(thread_pool_executor& pool, std::string id) {
  co_await untracked_hop(pool);
  const auto scope = request_id.set(id);
  co_await untracked_hop(pool);
  co_return current_id() == id || current_id() == "none" ? "own or none" : current_id();
}

TEST(Isolation, OperandsThatAreResumedUntrackedSeeNobodyElsesValues) {
  thread_pool_executor pool(1);
  const auto parent = [&]() -> asio::awaitable<ids> {
    const auto scope = request_id.set("parent");
    co_await untracked_hop(pool);
    const std::string alone = current_id();
    auto first = seen_after_hops(pool, "a");
    auto second = seen_after_hops(pool, "b");
    const auto [a, b] = co_await (std::move(first) && std::move(second));
    ids seen{alone, a, b, current_id()};
    co_return seen;
  };
  const ids right{"parent", "own or none", "own or none", "parent"};
  EXPECT_EQ(pool.submit(parent).get(), right);
  const auto own_values = with_task_locals(asio::make_strand(pool));
  EXPECT_EQ(asio::co_spawn(own_values, parent, asio::use_future).get(), right);
}

TEST(Isolation, ASpawnedCoroutineKeepsItsValuesWhenItsParentsScopeEnds) {
  asio::io_context io;
  std::string seen;
  const auto child = [&]() -> asio::awaitable<void> {
    co_await pause(1ms);
    seen = current_id();
  };
  const auto parent = [&]() -> asio::awaitable<void> {
    const auto executor = co_await asio::this_coro::executor;
    const auto outer = request_id.set("admin");
    {
      const auto inner = request_id.set("alice");
      asio::co_spawn(executor, child, asio::detached);
    }
    co_await pause(2ms);
  };
  asio::co_spawn(with_task_locals(io.get_executor()), parent, asio::detached);
  run(io);
  EXPECT_EQ(seen, "alice");
}

TEST(Isolation, AChildThatIsResumedUntrackedDoesNotSeeItsParentsNextRequest) {
  thread_pool_executor pool(1);
  std::string seen;
  const auto child = [&]() -> asio::awaitable<void> {
    co_await untracked_hop(pool);
    seen = current_id();
  };
  const auto parent = [&]() -> asio::awaitable<void> {
    const auto executor = co_await asio::this_coro::executor;
    {
      const auto first = request_id.set("alice");
      asio::co_spawn(executor, child, asio::detached);
    }
    const auto second = request_id.set("bob");
    while (seen.empty()) co_await pause(100us);
  };
  pool.submit(parent).get();
  EXPECT_TRUE(seen == "alice" || seen == "none") << seen;
}

asio::awaitable<int> wrong_answers(thread_pool_executor& pool, std::string id) {
  const auto scope = request_id.set(id);
  int wrong = 0;
  const auto ask = [&]() -> asio::awaitable<void> {
    const std::string seen = co_await pool.submit(current_id);
    if (seen != id) ++wrong;
  };
  for (int round = 0; round < 200; ++round) {
    co_await (pause(10us) || pause(1h));
    co_await (ask() || pause(1h));
  }
  co_return wrong;
}

TEST(Isolation, OperandsThatSpawnOverAndOverGiveTheirTasksTheirOwnValues) {
  thread_pool_executor pool(2);
  const auto both = [&]() -> asio::awaitable<int> {
    auto first = wrong_answers(pool, "alice");
    auto second = wrong_answers(pool, "bob");
    const auto [a, b] = co_await (std::move(first) && std::move(second));
    co_return a + b;
  };
  EXPECT_EQ(pool.submit(both).get(), 0);
}

TEST(Isolation, OperandsThatWakeEachOtherThroughAChannelKeepTheirOwnValues) {
  using channel = asio::experimental::channel<void(boost::system::error_code, int)>;
  thread_pool_executor pool(1);
  const auto end_of = [](channel& line, bool sends) -> asio::awaitable<std::string> {
    const auto scope = request_id.set(sends ? "sender" : "receiver");
    for (int count = 0; count < 3; ++count) {
      if (sends) co_await line.async_send(boost::system::error_code(), count, asio::use_awaitable);
      if (!sends) co_await line.async_receive(asio::use_awaitable);
    }
    co_return current_id();
  };
  const auto both = [&]() -> asio::awaitable<std::string> {
    channel line(co_await asio::this_coro::executor);
    const auto [sender, receiver] = co_await (end_of(line, true) && end_of(line, false));
    co_return sender + " " + receiver;
  };
  EXPECT_EQ(pool.submit(both).get(), "sender receiver");
  asio::io_context io;
  auto seen = asio::co_spawn(with_task_locals(io.get_executor()), both, asio::use_future);
  run(io);
  EXPECT_EQ(seen.get(), "sender receiver");
}

/// Sets `id`, and is resumed by a post to a tracked executor, which `via` makes.
asio::awaitable<std::string> seen_after_tracked_hop(asio::any_io_executor via, std::string id) {
  const auto scope = request_id.set(std::move(id));
  const auto start = [&via](auto handler) {
    auto home =
        asio::prefer(asio::get_associated_executor(handler), asio::execution::outstanding_work.tracked);
    asio::post(via, [home, done = std::move(handler)]() mutable { asio::post(home, std::move(done)); });
  };
  co_await asio::async_initiate<const asio::use_awaitable_t<>&, void()>(start, asio::use_awaitable);
  co_return current_id();
}

TEST(Isolation, OperandsThatAreResumedThroughATrackedExecutorKeepTheirOwnValues) {
  thread_pool_executor pool(1);
  const auto both = [&]() -> asio::awaitable<std::string> {
    auto from_outside = seen_after_tracked_hop(pool.get_executor(), "a");
    auto from_inside = seen_after_tracked_hop(co_await asio::this_coro::executor, "b");
    const auto [a, b] = co_await (std::move(from_outside) && std::move(from_inside));
    co_return a + b;
  };
  EXPECT_EQ(pool.submit(both).get(), "ab");
  EXPECT_EQ(asio::co_spawn(with_task_locals(asio::make_strand(pool)), both, asio::use_future).get(), "ab");
}

const task_local<std::shared_ptr<void>> resource;

TEST(Isolation, AValueEndsWithItsScopeOnceTheOperandsHave) {
  thread_pool_executor pool(1);
  const auto body = []() -> asio::awaitable<bool> {
    std::weak_ptr<void> watched;
    {
      const auto scope = resource.set(std::make_shared<int>());
      watched = *resource.get();
      co_await (pause(10us) && (pause(1ms) || pause(1h)));
    }
    co_return watched.expired();
  };
  EXPECT_TRUE(pool.submit(body).get());
  EXPECT_TRUE(asio::co_spawn(with_task_locals(asio::make_strand(pool)), body, asio::use_future).get());
}

TEST(Isolation, AValueThatAChildKeptMayReadOthersAsItIsDestroyed) {
  thread_pool_executor pool(1);
  journal<std::string> seen;
  const auto child = [&]() -> asio::awaitable<void> {
    co_await pause(10us);
    co_await pool.submit(current_id);
  };
  const auto parent = [&]() -> asio::awaitable<void> {
    const auto executor = co_await asio::this_coro::executor;
    {
      const auto scope = resource.set(std::shared_ptr<void>(nullptr, [&](void*) { seen.add(current_id()); }));
      asio::co_spawn(executor, child, asio::detached);
    }
    while (seen.size() == 0) {
      co_await pause(1ms);
      const auto next = request_id.set("bob");
    }
  };
  pool.submit(parent).get();
  EXPECT_EQ(seen.entries(), ids{"none"});
}

TEST(Isolation, AScopeStillEndsInACoroutineThatADispatchResumed) {
  thread_pool_executor pool(1);
  const auto body = []() -> asio::awaitable<std::string> {
    const auto executor = co_await asio::this_coro::executor;
    const auto outer = request_id.set("outer");
    {
      const auto inner = request_id.set("inner");
      co_await asio::dispatch(executor, asio::use_awaitable);
      EXPECT_EQ(current_id(), "inner");
    }
    co_return current_id();
  };
  EXPECT_EQ(pool.submit(body).get(), "outer");
}

TEST(Isolation, WhoeverCancelsATaskShowsItsValuesToNoneOfThatTasksCode) {
  journal<std::string> seen;
  gate running;
  thread_pool_executor pool({.core_threads = 1, .queue_capacity = 2, .on_full = rejection::discard_oldest()});
  const auto capture = [&] { return std::shared_ptr<void>(nullptr, [&](void*) { seen.add(current_id()); }); };
  auto stopped = pool.submit([&](const std::stop_token& stop) {
    const std::stop_callback on_stop(stop, [&] { seen.add(current_id()); });
    running.waiter()();
  });
  ASSERT_TRUE(running.await_arrivals());
  pool.execute([evicted = capture()] {});
  auto cancelled = pool.submit([kept = capture()] {});

  const auto scope = request_id.set("admin");
  pool.execute([] {});
  cancelled.cancel();
  stopped.cancel();
  running.open();
  EXPECT_EQ(seen.entries(), (ids{"none", "none", "none"}));
}

TEST(Isolation, ATaskThatWasHandedBackTakesNoValuesFromWhoeverCallsIt) {
  std::vector<task> refused;
  const auto keep = [&](task work, boost::system::error_code) { refused.push_back(std::move(work)); };
  thread_pool_executor pool({.core_threads = 1, .on_full = rejection::custom(keep)});
  pool.shutdown();
  auto seen = pool.submit(current_id);
  const auto scope = request_id.set("admin");
  refused.at(0)();
  EXPECT_EQ(seen.get(), "none");
}

TEST(Isolation, ATaskThatAHandlerHasToRunItselfIsStillATask) {
  asio::io_context io;
  gate busy;
  thread_pool_executor pool({.core_threads = 1, .queue_capacity = 1, .on_full = rejection::caller_runs()});
  pool.execute(busy.waiter());
  ASSERT_TRUE(busy.await_arrivals());
  pool.execute([] {});
  ids seen;
  const auto on_heap = [&] {
    const auto scope = std::make_unique<task_local<std::string>::scope>(request_id.set("a"));
    seen.push_back(current_id());
  };
  asio::post(io, [&] {
    pool.execute(on_heap);
    pool.submit(on_heap).get();
  });
  run(io);
  busy.open();
  EXPECT_EQ(seen, (ids{"a", "a"}));
}

TEST(Isolation, APeriodicTaskStartsWithNoValues) {
  journal<std::string> seen;
  scheduled_thread_pool_executor pool(1);
  const auto scope = request_id.set("alice");
  const scoped_periodic plain = pool.schedule_at_fixed_rate(0s, 1h, [&] { seen.add(current_id()); });
  const scoped_periodic coroutine = pool.schedule_with_fixed_delay(0s, 1h, [&]() -> asio::awaitable<void> {
    co_await pause(10us);
    seen.add(current_id());
  });
  ASSERT_TRUE(seen.await_size(2));
  EXPECT_EQ(seen.entries(), (ids{"none", "none"}));
  EXPECT_EQ(pool.schedule(0s, current_id).get(), "alice");
}

TEST(Isolation, ADetachedCoroutinesGroupTakesNothingFromTheTaskThatSpawnedIt) {
  journal<std::string> seen;
  thread_pool_executor pool({.core_threads = 2, .queue = queues::fair({.weights = {{"gold", 2}}})});
  const auto note = [&] { seen.add(this_task::deadline() ? "a deadline" : current_id()); };
  const auto detached = [&]() -> asio::awaitable<void> {
    task_group group(pool);
    group.execute(note);
    co_await group.async_join(asio::use_awaitable);
  };
  const auto spawn = [&] {
    asio::co_spawn(pool, detached, asio::detached);
    asio::co_spawn(asio::make_strand(pool), detached, asio::detached);
  };
  const auto scope = request_id.set("alice");
  pool.submit({.timeout = 1h, .tenant = "gold"}, spawn).get();
  ASSERT_TRUE(seen.await_size(2));
  pool.join();
  EXPECT_EQ(seen.entries(), (ids{"none", "none"}));
  EXPECT_EQ(pool.tenants().at(0).completed, 1U);
}

TEST(Isolation, AHandlerSeesTheSameWhetherOrNotItRunsInline) {
  journal<std::string> seen;
  thread_pool_executor pool(1);
  const auto note = [&] { seen.add(this_task::deadline() ? "a deadline" : current_id()); };
  const auto dispatch = [&]() -> asio::awaitable<std::string> {
    asio::dispatch(pool, note);
    asio::dispatch(asio::make_strand(pool), note);
    EXPECT_EQ(seen.size(), 2U);
    co_return current_id();
  };
  const auto scope = request_id.set("alice");
  EXPECT_EQ(pool.submit({.timeout = 1h}, dispatch).get(), "alice");
  EXPECT_EQ(seen.entries(), (ids{"none", "none"}));
}

}  // namespace
}  // namespace millrace::test
