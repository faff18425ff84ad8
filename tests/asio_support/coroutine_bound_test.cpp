// Parents that use up max_coroutines, and then await children.

#include "support/asio_harness.hpp"

#include <algorithm>
#include <vector>

namespace millrace::test {
namespace {

asio::awaitable<int> child() { co_return 42; }

/// Ends with the error of `await_child`, which it calls once `parents` of its kind have started.
template <class Await>
auto parent_of(journal<int>& started, std::size_t parents, Await await_child) {
  return [&started, parents, await_child]() -> asio::awaitable<void> {
    started.add(0);
    const std::function<bool()> all_started = [&] { return started.size() >= parents; };
    co_await until(all_started);
    co_await await_child();
  };
}

template <class Await>
void expect_one_refusal(thread_pool_executor& pool, Await await_child) {
  journal<int> started;
  std::vector<future<void>> parents(4);
  for (auto& parent : parents) parent = pool.submit(parent_of(started, parents.size(), await_child));
  std::vector<error_code> ends(parents.size());
  std::ranges::transform(parents, ends.begin(), [](future<void>& parent) { return error_of(parent); });
  EXPECT_EQ(std::ranges::count(ends, errc::saturated), 1);
  EXPECT_EQ(std::ranges::count(ends, success), 3);
}

TEST(CoroutineBound, OneChildIsRefusedWhenEveryParentWaitsForOne) {
  for (const rejection_policy& policy : {rejection::wait(), rejection::caller_runs()}) {
    thread_pool_executor pool({.core_threads = 2, .on_full = policy, .max_coroutines = 4});
    expect_one_refusal(pool, [&] { return pool.submit(child, asio::use_awaitable); });
    expect_one_refusal(pool, [&] { return pool.submit(child)(asio::use_awaitable); });
    expect_one_refusal(pool, [&] { return pool.async_execute(child, asio::use_awaitable); });
    expect_one_refusal(pool, [&]() -> asio::awaitable<void> {
      task_group group(pool);
      group.execute(child);
      co_await group.async_join(asio::use_awaitable);
    });
    EXPECT_TRUE(counters_balance(pool));
  }
}

TEST(CoroutineBound, TheRefusedChildIsTheNewest) {
  journal<int> started;
  thread_pool_executor pool({.core_threads = 1, .on_full = rejection::wait(), .max_coroutines = 2});
  const auto await_child = [&] { return pool.submit(child, asio::use_awaitable); };
  auto older = pool.submit(parent_of(started, 2, await_child));
  auto newer = pool.submit(parent_of(started, 3, await_child));
  ASSERT_TRUE(reaches(pool, &pool_stats::waiting_producers, 1));
  EXPECT_FALSE(older.wait_for(20ms));  // The other parent may yet end by itself.
  started.add(0);
  EXPECT_EQ(error_of(newer), errc::saturated);
  EXPECT_EQ(error_of(older), success);
}

TEST(CoroutineBound, AProducerFromOutsideIsNotRefused) {
  journal<int> started;
  thread_pool_executor pool({.core_threads = 1, .on_full = rejection::wait(), .max_coroutines = 1});
  auto parent = pool.submit(parent_of(started, 2, [&] { return pool.submit(child, asio::use_awaitable); }));
  const probe outsider;
  pool.submit(child, outsider);
  started.add(0);
  EXPECT_EQ(error_of(parent), errc::saturated);
  EXPECT_EQ(outsider.result().value, 42);
}

}  // namespace
}  // namespace millrace::test
