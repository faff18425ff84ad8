// A task sees its own request's values, deadline and tenant, or none.

#include "locals/request_id.hpp"
#include "support/asio_harness.hpp"
#include "support/mentions.hpp"

#include <boost/asio/detached.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace millrace::test {
namespace {

using asio::experimental::awaitable_operators::operator&&;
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
  const auto message_on = [&](const auto& executor) {
    auto outcome = asio::co_spawn(executor, seen_after(pool, "a", 1ms), asio::use_future);
    run(io);
    return message_thrown_by<std::logic_error>([&] { outcome.get(); });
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
