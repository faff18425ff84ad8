// The thread that calls run().

#include "io/sockets.hpp"
#include "support/asio_harness.hpp"
#include "support/uncaught_log.hpp"

#include <algorithm>
#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>
#include <csignal>
#include <memory>
#include <thread>

namespace millrace::test {
namespace {

/// A thread inside `run()`. Declare it before any gate.
class runner {
 public:
  explicit runner(thread_pool_executor& pool) : pool_(pool), thread_([&pool] { pool.run(); }) {}
  runner(const runner&) = delete;
  runner& operator=(const runner&) = delete;
  ~runner() { pool_.stop(); }

  [[nodiscard]] std::thread::id id() const { return thread_.get_id(); }

 private:
  thread_pool_executor& pool_;
  std::jthread thread_;
};

TEST(Run, ReturnsOnceThePoolHasTerminatedAndNotBefore) {
  thread_pool_executor pool(2);
  std::atomic<int> returned = 0;
  {
    const auto call = [&] {
      pool.run();
      EXPECT_TRUE(pool.is_terminated());
      ++returned;
    };
    const std::jthread first(call);
    const std::jthread second(call);
    blocker busy(pool);
    EXPECT_FALSE(pool.is_shutdown());
    pool.shutdown();
    EXPECT_FALSE(pool.await_termination(10ms));
    EXPECT_EQ(returned, 0);
  }
  EXPECT_EQ(returned, 2);
  pool.run();
}

TEST(Run, ServesHandlersSocketsAndSignalsWhileEveryWorkerIsStuck) {
  for (const std::size_t workers : {1U, 2U}) {
    thread_pool_executor pool(workers);
    socket_pair pair(pool);
    asio::signal_set signals(asio::make_strand(pool), SIGTERM);
    const runner caller(pool);
    const blocker stuck(pool, workers);

    const std::array<probe, 3> done;
    asio::post(pool, [&] { done[0](success); });
    pair.receive(on_worker(pool, done[1]));
    pair.send();
    signals.async_wait(on_worker(pool, done[2]));
    ASSERT_EQ(std::raise(SIGTERM), 0);
    for (const probe& each : done) EXPECT_EQ(each.result().thread, caller.id());
    EXPECT_TRUE(reaches(pool, &pool_stats::handlers_completed, 3));
    EXPECT_EQ(pool.stats().pool_size, workers);
  }
}

TEST(Run, NeverTakesATaskEvenOneThatItsHandlerWaitsFor) {
  thread_pool_executor pool({.core_threads = 1, .queue_capacity = 1, .on_full = rejection::wait()});
  const runner caller(pool);
  blocker stuck(pool);
  journal<std::thread::id> threads;
  const auto note_thread = [&] { threads.add(std::this_thread::get_id()); };
  asio::post(pool, [&] {
    auto queued = pool.submit(note_thread);
    pool.execute(note_thread);
    queued.get();
    note_thread();
  });
  ASSERT_TRUE(reaches(pool, &pool_stats::waiting_producers, 1));
  EXPECT_EQ(threads.size(), 0U);
  stuck.open();
  ASSERT_TRUE(threads.await_size(3));
  EXPECT_EQ(std::ranges::count(threads.entries(), caller.id()), 1);
}

TEST(Run, ServesAPoolThatCanStartNoWorker) {
  const auto fail = [](const std::string& /*name*/, task /*body*/) -> std::thread {
    throw std::runtime_error("no thread");
  };
  thread_pool_executor pool({.threads = fail, .on_uncaught = [](const std::exception_ptr& /*error*/) {}});
  const probe ended;
  asio::co_spawn(pool, pause(1ms), ended);
  pool.shutdown();
  pool.run();
  EXPECT_EQ(ended.result().thread, std::this_thread::get_id());
}

TEST(Run, IoGoesOnWhileItIsStuckToo) {
  thread_pool_executor pool(1);
  socket_pair pair(pool);
  const runner caller(pool);
  const blocker stuck(pool);
  gate began;
  auto size = asio::post(pool, asio::use_future([&] {
                           auto read = pair.receive(asio::use_future);
                           began.open();
                           return value_of(std::move(read));
                         }));
  began.waiter()();
  pair.send();
  EXPECT_EQ(value_of(std::move(size)), 1U);
}

TEST(Run, ItsHandlerIsSeenWatchedAndWaitedFor) {
  journal<watchdog_report> reports;
  const auto clock = std::make_shared<manual_clock>();
  const watchdog_options watchdog{.long_task = 10s,
                                  .on_report = [&](const watchdog_report& report) { reports.add(report); }};
  thread_pool_executor pool({.name = "web", .max_threads = 1, .clock = clock, .watchdog = watchdog});
  const runner caller(pool);
  blocker stuck(pool);
  gate held;
  asio::post(pool, held.waiter());
  ASSERT_TRUE(held.await_arrivals());
  stuck.open();
  ASSERT_TRUE(reaches(pool, &pool_stats::active_threads, 0));
  EXPECT_FALSE(pool.wait_idle(0s));
  EXPECT_EQ(pool.dump().workers.back().name, "web-run");

  clock->advance(11s);
  ASSERT_TRUE(reports.await_size(1));
  EXPECT_EQ(reports.entries().front().worker, "web-run");
  pool.stop();
  EXPECT_FALSE(pool.await_termination(10ms));
}

TEST(Run, ItsHandlerHearsOfStopAndItsExceptionGoesToOnUncaught) {
  uncaught_log uncaught;
  thread_pool_executor pool({.max_threads = 1, .on_uncaught = uncaught.handler()});
  const runner caller(pool);
  const blocker stuck(pool);
  asio::post(pool, throw_error);
  ASSERT_TRUE(uncaught.await_size(1));
  journal<int> log;
  asio::post(pool, [&] {
    log.add(0);
    log.add(run_until_stopped());
  });
  asio::post(pool, must_not_run);
  ASSERT_TRUE(log.await_size(1));
  pool.stop();
  EXPECT_TRUE(log.await_size(2));
}

TEST(Run, StopEndsItsWaitForASuspendedCoroutineTask) {
  thread_pool_executor pool(1);
  auto suspended = pool.submit([] { return pause(1h); });
  const runner caller(pool);
  blocker stuck(pool);
  gate began;
  const probe ended;
  asio::post(pool, [&] {
    began.open();
    ended(error_thrown_by([&] { suspended.get(); }));
  });
  began.waiter()();
  stuck.open();
  pool.stop();
  EXPECT_EQ(ended.result().code, operation_aborted());
}

TEST(Run, StopTellsNoWaiterWhileItIsInsideAStepOfTheirCoroutine) {
  thread_pool_executor pool(1);
  const runner caller(pool);
  gate step;
  std::atomic<bool> worker_is_busy = false;
  const auto body = [&]() -> asio::awaitable<void> {
    co_await until([&] { return worker_is_busy.load(); });
    step.waiter()();
    co_await pause(1h);
  };
  auto coroutine = pool.submit(body);
  auto waiter = pool.submit([&] {
    worker_is_busy = true;
    coroutine.wait();
  });
  ASSERT_TRUE(step.await_arrivals());
  pool.stop();
  EXPECT_FALSE(waiter.wait_for(20ms));
  step.open();
  EXPECT_TRUE(pool.await_termination(patience));
}

TEST(Run, ThrowsOnEachOfThePoolsOwnThreads) {
  thread_pool_executor pool(1);
  const auto refusal = [&] { return error_thrown_by([&] { pool.run(); }); };
  EXPECT_EQ(pool.submit(refusal).get(), errc::would_deadlock);
  const probe on_completion_thread;
  pool.async_execute([] {}, [&](error_code /*accepted*/) { on_completion_thread(refusal()); });
  EXPECT_EQ(on_completion_thread.result().code, errc::would_deadlock);

  const runner caller(pool);
  const blocker stuck(pool);
  EXPECT_EQ(value_of(asio::post(pool, asio::use_future(refusal))), errc::would_deadlock);
  EXPECT_EQ(value_of(asio::post(pool.get_io_context(), asio::use_future(refusal))), errc::would_deadlock);
}

TEST(Run, MayBeCalledByAnotherPoolsTask) {
  thread_pool_executor outer(1);
  thread_pool_executor pool(1);
  blocker stuck(pool);
  auto back_in_its_pool = outer.submit([&] {
    pool.run();
    return outer.submit(answer).get();
  });
  EXPECT_FALSE(value_of(
      asio::post(pool, asio::use_future([&] { return outer.get_executor().running_in_this_thread(); }))));
  stuck.open();
  pool.shutdown();
  EXPECT_EQ(back_in_its_pool.get(), 42);
}

TEST(Run, ItsHandlerMayDestroyThePool) {
  auto pool = std::make_unique<thread_pool_executor>(1);
  blocker stuck(*pool);
  asio::post(*pool, [&] {
    stuck.open();
    pool.reset();
  });
  pool->run();
  EXPECT_EQ(pool, nullptr);
}

}  // namespace
}  // namespace millrace::test
