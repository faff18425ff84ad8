// Sizing together with keys, groups, tenants and waiting producers.

#include "support/async_calls.hpp"
#include "support/pool_test.hpp"
#include "support/test_group.hpp"

#include <millrace/queues.hpp>

#include <atomic>
#include <thread>

namespace millrace::test {
namespace {

pool_options one_of_four(std::size_t capacity = 16) {
  return {.core_threads = 1, .max_threads = 4, .queue_capacity = capacity, .grow = growth::adaptive};
}

TEST(SizingWithRequests, HeldTasksStartNoWorker) {
  test_pool pool(one_of_four(2));
  pool.execute({.key = "a"}, [] { this_task::sleep_for(1h); });
  ASSERT_TRUE(pool.wait_quiescent(patience));
  pool.execute({.key = "a"}, nothing);
  pool.execute({.key = "a"}, nothing);
  execute_when_room(pool, detail::with_options(task(nothing), {.key = "a"}));
  EXPECT_TRUE(pool.wait_quiescent(patience));
  EXPECT_EQ(pool.stats().largest_pool_size, 1U);
  pool.stop();
}

TEST(SizingWithRequests, AProducerBehindOnlyHeldTasksGetsAWorker) {
  test_pool pool(one_of_four(1));
  const gate hold;
  pool.execute({.key = "a"}, hold.waiter());
  pool.execute({.key = "a"}, nothing);
  execute_when_room(pool, hold.waiter());
  EXPECT_TRUE(hold.await_arrivals(2));
}

TEST(SizingWithRequests, AWorkerThatBlocksStartsOneForSuchAProducer) {
  std::atomic<std::thread::id> first;
  pool_options options = one_of_four(1);
  // The controller is refused, so that it cannot get there first.
  options.threads = [&, own = std::this_thread::get_id()](const std::string& /*name*/, task body) {
    const std::thread::id caller = std::this_thread::get_id();
    if (caller != own && caller != first.load()) throw std::runtime_error("refused");
    return std::thread(std::move(body));
  };
  test_pool pool(options);
  gate before;
  const gate hold;
  pool.execute({.key = "a"}, [&first, ready = before.waiter(), wait = hold.waiter()] {
    first = std::this_thread::get_id();
    ready();
    this_task::blocking(wait);
  });
  pool.execute({.key = "a"}, nothing);
  execute_when_room(pool, hold.waiter());
  before.open();
  EXPECT_TRUE(hold.await_arrivals(2));
}

TEST(SizingWithRequests, AWorkerThatWaitsForItsGroupOrAKeyIsReplaced) {
  for (const bool by_group : {false, true}) {
    test_pool pool(one_of_four());
    gate member;
    test_group group(pool);
    group.execute({.key = "a"}, [wait = member.waiter()] { this_task::blocking(wait); });
    ASSERT_TRUE(member.await_arrivals());
    auto waiting = pool.submit([&] { by_group ? group.join() : pool.submit({.key = "a"}, nothing).get(); });
    value_of(pool.submit([&] { member.open(); }));
    value_of(waiting);
  }
}

TEST(SizingWithRequests, APoolIsNotQuiescentWhileTheControllerOwesItAWorker) {
  test_pool pool({.core_threads = 1, .max_threads = 2, .clock = std::make_shared<manual_clock>()});
  pool.execute([] { this_task::sleep_for(1h); });
  auto behind = pool.submit(answer);
  ASSERT_TRUE(pool.wait_quiescent(patience));
  pool.reconfigure({.grow = growth::adaptive});
  EXPECT_TRUE(pool.wait_quiescent(patience));
  EXPECT_TRUE(behind.ready());
  pool.stop();
}

TEST(SizingWithRequests, AKeyedTaskBehindBlockedWorkersRuns) {
  test_pool pool(one_of_four());
  const blocker stuck(pool);
  EXPECT_EQ(value_of(pool.submit({.key = "a"}, answer)), 42);
}

TEST(SizingWithRequests, SoDoesAnyTaskOfAFairQueue) {
  pool_options options = one_of_four();
  options.queue = queues::fair();
  test_pool pool(options);
  const blocker stuck(pool);
  EXPECT_EQ(value_of(pool.submit(answer)), 42);
}

TEST(SizingWithRequests, AProducerWhoseTenantHasOnlyHeldTasksGetsAWorker) {
  pool_options options = one_of_four();
  options.queue = queues::fair({.max_queued = 1});
  test_pool pool(options);
  const gate hold;
  pool.execute({.key = "a"}, hold.waiter());
  ASSERT_TRUE(hold.await_arrivals());
  pool.execute({.key = "a"}, nothing);
  execute_when_room(pool, hold.waiter());
  EXPECT_TRUE(hold.await_arrivals(2));
}

TEST(SizingWithRequests, AProducerWithNoPlaceToWaitIsNotRefusedShortOfMaxThreads) {
  pool_options options = one_of_four(1);
  options.on_full = rejection::wait();
  options.max_waiters = 1;
  // Only this thread may start workers, so that the controller cannot make room.
  options.threads = [own = std::this_thread::get_id()](const std::string& /*name*/, task body) {
    if (std::this_thread::get_id() != own) throw std::runtime_error("refused");
    return std::thread(std::move(body));
  };
  test_pool pool(options);
  const blocker stuck(pool);
  pool.execute(nothing);
  execute_when_room(pool, nothing);
  EXPECT_NO_THROW(pool.execute(stuck.waiter()));
}

}  // namespace
}  // namespace millrace::test
