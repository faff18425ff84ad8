// Sockets, timers, resolvers and signals built on the pool.

#include "io/sockets.hpp"
#include "support/asio_harness.hpp"
#include "support/fallible_threads.hpp"
#include "support/new_entries.hpp"
#include "support/recording_observer.hpp"
#include "support/uncaught_log.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/use_future.hpp>
#include <csignal>
#include <cstdint>
#include <fstream>
#include <list>
#include <mutex>
#include <ostream>
#include <vector>

namespace millrace::test {
namespace {

using asio::ip::tcp;
using events = std::vector<std::string>;

/// Whether a read that begins before its data arrives completes on a worker.
testing::AssertionResult serves_a_read(thread_pool_executor& pool) {
  socket_pair pair(pool);
  const probe done;
  pair.receive(on_worker(pool, done));
  pair.send();
  if (!done.result().code && pair.byte == 'x') return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the read ended with " << done.result().code;
}

/// Whether a read and a wait complete, with handlers that need no worker.
testing::AssertionResult serves_futures(thread_pool_executor& pool) {
  socket_pair pair(pool);
  auto size = pair.receive(asio::use_future);
  pair.send();
  asio::steady_timer timer(pool, 1ms);
  value_of(timer.async_wait(asio::use_future));
  return testing::AssertionResult(value_of(std::move(size)) == 1 && pair.byte == 'x');
}

/// A read and a wait that stay pending for as long as this exists.
struct pending_io {
  explicit pending_io(thread_pool_executor& pool) : pair(pool), timer(pool, 1h) {
    pair.receive(on_worker(pool, read));
    timer.async_wait(on_worker(pool, waited));
  }

  socket_pair pair;
  asio::steady_timer timer;
  probe read, waited;
};

TEST(Io, ContextOfAnIoObjectIsThePool) {
  thread_pool_executor pool(1);
  tcp::socket socket(pool);
  asio::steady_timer timer(asio::make_strand(pool));
  const asio::execution_context* const context = &pool;
  EXPECT_EQ(&asio::query(socket.get_executor(), asio::execution::context), context);
  EXPECT_EQ(&asio::query(timer.get_executor(), asio::execution::context), context);
  EXPECT_EQ(&asio::query(pool.get_executor(), asio::execution::context), &pool);
}

TEST(Io, ErrorsAreAsiosOwn) {
  thread_pool_executor pool(1);
  const blocker stuck(pool);
  auto cancelled = pool.submit(answer);
  cancelled.cancel();
  EXPECT_EQ(error_of(cancelled), asio::error::operation_aborted);
  const std::vector<std::function<int()>> late{answer};
  EXPECT_EQ(error_thrown_by([&] { pool.invoke_any(late, 1ms); }), asio::error::timed_out);
}

TEST(Io, JoinWaitsForATcpExchangeThatLivesOnThePool) {
  thread_pool_executor pool(2);
  tcp::acceptor acceptor(pool, {asio::ip::address_v4::loopback(), 0});
  const tcp::endpoint address = acceptor.local_endpoint();
  const std::string sent(8 << 20, 'x');  // More than the kernel buffers, so that the write waits too.
  std::string received(sent.size(), ' ');
  const auto server = [&]() -> asio::awaitable<void> {
    tcp::socket peer = co_await acceptor.async_accept(asio::use_awaitable);
    co_await asio::async_read(peer, asio::buffer(received), asio::use_awaitable);
  };
  const auto client = [&]() -> asio::awaitable<void> {
    tcp::socket peer(pool);
    co_await peer.async_connect(address, asio::use_awaitable);
    co_await asio::async_write(peer, asio::buffer(sent), asio::use_awaitable);
  };
  const std::array<probe, 2> ended;
  asio::co_spawn(pool, server(), ended[0]);
  asio::co_spawn(pool, client(), ended[1]);
  pool.join();
  for (const probe& side : ended) EXPECT_EQ(side.result().message, "");
  EXPECT_TRUE(received == sent);
}

TEST(Io, JoinKeepsItsWorkersBetweenCompletions) {
  fallible_threads threads;
  thread_pool_executor pool({.core_threads = 2, .threads = threads.factory()});
  const auto body = []() -> asio::awaitable<void> {
    // So short that a completion often arrives before the worker that began the wait is idle again.
    for (int count = 0; count < 500; ++count) co_await pause(1us);
    // Both workers go idle during the wait, and the post then calls for the second.
    const asio::any_io_executor executor = co_await asio::this_coro::executor;
    for (int count = 0; count < 500; ++count) {
      co_await pause(200us);
      co_await asio::post(executor, asio::use_awaitable);
    }
  };
  const probe ended;
  asio::co_spawn(pool, body(), ended);
  pool.join();
  EXPECT_EQ(ended.result().message, "");
  EXPECT_LE(threads.started(), 2U);
}

TEST(Io, SignalSetCompletesWithAnIdleWorkerAStuckOneOrNone) {
  thread_pool_executor pool(1);
  asio::signal_set signals(pool, SIGTERM);
  for (int workers = 0; workers < 2; ++workers) {
    const probe done;
    signals.async_wait(on_worker(pool, done));
    ASSERT_EQ(std::raise(SIGTERM), 0);
    EXPECT_EQ(done.result().code, success);
    ASSERT_TRUE(pool.wait_idle(patience));
  }
  const blocker stuck(pool);
  auto number = signals.async_wait(asio::use_future);
  ASSERT_EQ(std::raise(SIGTERM), 0);
  EXPECT_EQ(value_of(std::move(number)), SIGTERM);
}

TEST(IoWithoutAWorker, CompletionStartsTheFirstOne) {
  thread_pool_executor for_socket({.core_threads = 0});
  EXPECT_TRUE(serves_a_read(for_socket));

  thread_pool_executor for_timer({.core_threads = 0});
  asio::steady_timer timer(for_timer, 1ms);
  const probe fired;
  timer.async_wait(on_worker(for_timer, fired));
  EXPECT_EQ(fired.result().code, success);
}

TEST(IoWithoutAWorker, CompletionArrivesAfterTheLastOneHasRetired) {
  thread_pool_executor pool({.core_threads = 0, .max_threads = 2, .keep_alive = 1ms});
  socket_pair pair(pool);
  for (int round = 0; round < 20; ++round) {
    const probe done;
    pool.submit([&] { pair.receive(on_worker(pool, done)); }).get();
    ASSERT_TRUE(reaches(pool, &pool_stats::pool_size, 0));
    pair.send();
    ASSERT_EQ(done.result().code, success);
  }
}

TEST(IoWithoutAWorker, CompletionRacesTheRetirementOfTheLastOne) {
  thread_pool_executor pool({.core_threads = 0, .keep_alive = 0s});
  for (int round = 0; round < 500; ++round) ASSERT_TRUE(serves_a_read(pool));
}

TEST(IoWithoutAWorker, FuturesBecomeReady) {
  thread_pool_executor pool({.core_threads = 0});
  EXPECT_TRUE(serves_futures(pool));
}

TEST(IoWithStuckWorkers, FuturesBecomeReadyWhetherOrNotThePoolHadASocketBefore) {
  for (const bool had_socket : {false, true}) {
    thread_pool_executor pool(2);
    if (had_socket) {
      ASSERT_TRUE(serves_a_read(pool));
    }
    const blocker stuck(pool, 2);
    EXPECT_TRUE(serves_futures(pool));
  }
}

TEST(IoWithStuckWorkers, CompletionsBoundToAnotherContextArrive) {
  asio::io_context io;
  thread_pool_executor pool(2);
  socket_pair pair(pool);
  asio::steady_timer timer(pool, 1ms);
  const blocker stuck(pool, 2);
  const probe read;
  const probe fired;
  pair.receive(asio::bind_executor(io, [read](error_code code, std::size_t /*size*/) { read(code); }));
  timer.async_wait(asio::bind_executor(io, fired));
  pair.send();
  run(io);
  for (const probe& done : {read, fired}) {
    EXPECT_EQ(done.result().code, success);
    EXPECT_EQ(done.result().thread, std::this_thread::get_id());
  }
}

TEST(IoWithStuckWorkers, CompletionGetsANewWorkerIfThePoolMayGrow) {
  thread_pool_executor below_core(2);
  thread_pool_executor eager({.core_threads = 1, .max_threads = 2, .grow = growth::eager});
  for (thread_pool_executor* pool : {&below_core, &eager}) {
    const blocker stuck(*pool);
    EXPECT_TRUE(serves_a_read(*pool));
  }
}

TEST(IoWithStuckWorkers, CompletionWaitsAsAHandlerAndIsNotRefused) {
  full_pool full;
  socket_pair pair(full.pool);
  const probe done;
  pair.receive(on_worker(full.pool, done));
  pair.send();
  ASSERT_TRUE(reaches(full.pool, &pool_stats::pending_handlers, 1));
  EXPECT_TRUE(full.pool.dump().oldest_handler.has_value());
  EXPECT_FALSE(done.called());
  full.drain();
  EXPECT_EQ(done.result().code, success);
  EXPECT_EQ(full.pool.stats().handlers_completed, 1U);
  EXPECT_EQ(full.pool.stats().rejected, 0U);
}

enum class caller : std::uint8_t { task, posted_handler, completion };

void PrintTo(caller kind, std::ostream* out) {
  *out << std::array{"task", "posted_handler", "completion"}.at(static_cast<std::size_t>(kind));
}

/// The only worker blocks on the future of a read that it began.
class IoAwaitedByTheOnlyWorker : public testing::TestWithParam<caller> {
 protected:
  /// The worker calls `before` first.
  void begin_read(std::function<void()> before = [] {}) {
    const auto body = [this, before = std::move(before)] {
      before();
      auto size = pair.receive(asio::use_future);
      log.add("began");
      log.add(size.wait_for(patience) == std::future_status::ready ? std::string(size.get(), pair.byte)
                                                                   : "hung");
    };
    if (GetParam() == caller::task) pool.execute(body);
    if (GetParam() == caller::posted_handler) asio::post(pool, body);
    if (GetParam() == caller::completion) timer.async_wait(calling(body));
    ASSERT_TRUE(log.await_size(1));
  }

  void TearDown() override {
    pool.join();
    EXPECT_EQ(log.entries(), (events{"began", "x"}));
  }

  journal<std::string> log;
  thread_pool_executor pool{1};
  socket_pair pair{pool};
  asio::steady_timer timer{pool, 1ms};
};

INSTANTIATE_TEST_SUITE_P(Io, IoAwaitedByTheOnlyWorker,
                         testing::Values(caller::task, caller::posted_handler, caller::completion));

TEST_P(IoAwaitedByTheOnlyWorker, DataIsAlreadyThere) {
  pair.send();
  begin_read();
  EXPECT_TRUE(log.await_size(2));
}

TEST_P(IoAwaitedByTheOnlyWorker, DataArrivesLater) {
  begin_read();
  pair.send();
  EXPECT_TRUE(log.await_size(2));
}

TEST_P(IoAwaitedByTheOnlyWorker, DataArrivesAfterShutdown) {
  begin_read();
  pool.shutdown();
  pair.send();
}

TEST_P(IoAwaitedByTheOnlyWorker, DataArrivesAfterStop) {
  begin_read();
  pool.stop();
  pair.send();
}

TEST_P(IoAwaitedByTheOnlyWorker, ReadBeginsAfterStopAndDataIsAlreadyThere) {
  pair.send();
  begin_read([this] { pool.stop(); });
}

TEST_P(IoAwaitedByTheOnlyWorker, ReadBeginsAfterStopAndDataArrivesLater) {
  begin_read([this] { pool.stop(); });
  pair.send();
}

TEST(IoCompletion, IsOneHandlerToObserversStatisticsAndTiming) {
  const auto hooks = std::make_shared<recording_observer>();
  thread_pool_executor pool({.core_threads = 2, .observers = {hooks}, .timing = true});
  socket_pair pair(pool);
  asio::steady_timer timer(pool);
  std::size_t completions = 0;
  const auto complete = [&](const auto& start) {
    const probe done;
    start(on_worker(pool, done));
    EXPECT_TRUE(eventually([&] { return done.called(); }));
    EXPECT_TRUE(pool.wait_idle(patience));
    EXPECT_EQ(pool.stats().handlers_completed, ++completions);
  };
  // More than once, since the first completions find no worker and the later ones an idle one.
  for (int round = 0; round < 3; ++round) {
    complete([&](auto handler) {
      pair.receive(handler);
      pair.send();
    });
    complete([&](auto handler) {
      pair.send();
      pair.receive(handler);
    });
    complete([&](auto handler) {
      pair.receive(asio::bind_executor(pool, handler));
      pair.send();
    });
    complete([&](auto handler) {
      pair.receive(asio::bind_executor(asio::make_strand(pool), handler));
      pair.send();
    });
    complete([&](auto handler) {
      timer.expires_after(1ms);
      timer.async_wait(handler);
    });
    complete([&](auto handler) {
      timer.expires_after(1h);
      timer.async_wait(handler);
      timer.cancel();
    });
  }
  pool.join();

  for (const hook kind : {hook::before_execute, hook::after_execute}) {
    EXPECT_EQ(hooks->count(kind), completions);
    EXPECT_TRUE(std::ranges::all_of(hooks->calls(kind), &hook_call::is_handler));
  }
  EXPECT_EQ(pool.stats().handlers_completed, completions);
  EXPECT_EQ(pool.stats().accepted + pool.stats().completed, 0U);
  const pool_timing timing = pool.timing();
  EXPECT_EQ(timing.handler_wait.count(), completions);
  EXPECT_EQ(timing.handler_run_time.count(), completions);
  EXPECT_EQ(timing.queue_wait.count() + timing.run_time.count(), 0U);
}

TEST(IoCompletion, EachOfAChainIsCountedOnce) {
  std::atomic<std::uint64_t> completions = 0;
  thread_pool_executor pool(2);
  {
    const busy_socket first(pool, [&] { ++completions; });
    const busy_socket second(pool, [&] { ++completions; });
    EXPECT_TRUE(first.await_reads(500) && second.await_reads(500));
  }
  pool.join();
  EXPECT_EQ(pool.stats().handlers_completed, completions);
}

TEST(IoCompletion, ShowsInTheDumpAndToTheWatchdog) {
  journal<watchdog_report> reports;
  const auto clock = std::make_shared<manual_clock>();
  const watchdog_options watchdog{.long_task = 10s,
                                  .on_report = [&](const watchdog_report& report) { reports.add(report); }};
  thread_pool_executor pool({.max_threads = 1, .clock = clock, .watchdog = watchdog});
  socket_pair pair(pool);
  gate held;
  pool.submit([&] { pair.receive(calling(held.waiter())); }).get();
  ASSERT_TRUE(pool.wait_idle(patience));
  clock->advance(1h);  // Waiting for a socket is not running.
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_EQ(pool.stats().active_threads, 0U);
  EXPECT_EQ(pool.dump().workers.at(0).state, worker_state::parked);
  EXPECT_EQ(reports.size(), 0U);

  pair.send();
  ASSERT_TRUE(held.await_arrivals());
  clock->advance(11s);
  const worker_snapshot worker = pool.dump().workers.at(0);
  EXPECT_EQ(pool.stats().active_threads, 1U);
  EXPECT_EQ(worker.state, worker_state::running);
  ASSERT_TRUE(worker.work && worker.work->is_handler);
  EXPECT_EQ(worker.work->elapsed, 11s);

  ASSERT_TRUE(reports.await_size(1));
  held.open();
  pool.join();
  ASSERT_EQ(reports.size(), 1U);
  const watchdog_report report = reports.entries().front();
  EXPECT_EQ(report.kind, trouble::long_task);
  EXPECT_EQ(report.worker, worker.name);
  EXPECT_TRUE(report.work && report.work->is_handler);
}

TEST(IoCompletion, ExceptionGoesToOnUncaughtOnceAndIoGoesOn) {
  uncaught_log uncaught;
  const auto hooks = std::make_shared<recording_observer>();
  thread_pool_executor pool({.max_threads = 1, .on_uncaught = uncaught.handler(), .observers = {hooks}});
  socket_pair pair(pool);
  for (std::size_t round = 1; round <= 3; ++round) {
    pair.receive(calling(throw_error));
    pair.send();
    ASSERT_TRUE(uncaught.await_size(round));
    ASSERT_TRUE(serves_a_read(pool));
  }
  pool.join();
  EXPECT_EQ(uncaught.entries(), events(3, "the task failed"));
  EXPECT_EQ(pool.stats().handlers_completed, 6U);
  const auto threw = [](const hook_call& call) { return call.error != nullptr; };
  EXPECT_EQ(std::ranges::count_if(hooks->calls(hook::after_execute), threw), 3);
}

TEST(IoCompletion, HearsOfStopWhileItRuns) {
  journal<int> log;
  thread_pool_executor pool(1);
  pool.prestart_core_threads();
  asio::steady_timer timer(pool, 1ms);
  timer.async_wait(calling([&] {
    log.add(0);
    log.add(run_until_stopped());
  }));
  ASSERT_TRUE(log.await_size(1));
  pool.stop();
  EXPECT_TRUE(pool.await_termination(patience));
  EXPECT_EQ(log.size(), 2U);
}

TEST(IoCompletion, NoneStartsAfterStopEvenIfItWasReadyBefore) {
  std::atomic<int> calls = 0;
  {
    thread_pool_executor pool(1);
    std::list<socket_pair> pairs;
    for (int count = 0; count < 8; ++count) {
      pairs.emplace_back(pool).receive(calling([&] {
        ++calls;
        pool.stop();
      }));
    }
    pool.submit([&] { std::ranges::for_each(pairs, &socket_pair::send); }).get();
    EXPECT_TRUE(pool.await_termination(patience));
  }
  EXPECT_EQ(calls, 1);
}

TEST(IoCompletion, PendingOperationsHoldOffAShutdownButNotAStop) {
  thread_pool_executor pool(2);
  pool.prestart_core_threads();
  pending_io pending(pool);
  pool.shutdown();
  EXPECT_FALSE(pool.await_termination(10ms));
  pending.pair.send();
  EXPECT_EQ(pending.read.result().code, success);
  EXPECT_FALSE(pool.await_termination(10ms));
  pool.stop();
  EXPECT_TRUE(pool.await_termination(patience));
  EXPECT_FALSE(pending.waited.called());
}

/// Services are destroyed newest first, so this goes before those of the I/O objects that exist already.
struct last_service final : asio::execution_context::service {
  static inline asio::execution_context::id id;

  explicit last_service(asio::execution_context& owner) : service(owner) {}
  ~last_service() override {
    for (const auto& object : objects) EXPECT_TRUE(object.expired()) << "a handler outlived a service";
  }
  void shutdown() override {}

  std::vector<std::weak_ptr<void>> objects;
};

/// Destroys a pool whose I/O objects belong to handlers that never run.
class IoAtDestruction : public testing::Test {
 protected:
  void begin_read_and_wait(bool ready) {
    const auto pair = std::make_shared<socket_pair>(*pool);
    const auto timer = std::make_shared<asio::steady_timer>(*pool, ready ? 0h : 1h);
    pair->receive(calling([pair] { must_not_run(); }));
    timer->async_wait(asio::bind_executor(asio::make_strand(*pool), calling([timer] { must_not_run(); })));
    if (ready) pair->send();
    objects_.insert(objects_.end(), {pair, timer});
  }

  void destroy_pool() {
    asio::use_service<last_service>(*pool).objects = std::exchange(objects_, {});
    pool.reset();
  }

#ifdef __linux__
  void TearDown() override {
    EXPECT_TRUE(eventually([this] { return threads_.get().empty(); }));
    EXPECT_EQ(descriptors_.get().size(), 0U);
  }
#endif

  std::unique_ptr<thread_pool_executor> pool = std::make_unique<thread_pool_executor>(1);

 private:
#ifdef __linux__
  new_entries threads_{"/proc/self/task"}, descriptors_{"/proc/self/fd"};
#endif
  std::vector<std::weak_ptr<void>> objects_;
};

TEST_F(IoAtDestruction, PendingWithNoWorker) {
  begin_read_and_wait(false);
  destroy_pool();
}

TEST_F(IoAtDestruction, PendingWithAnIdleWorker) {
  pool->submit([this] { begin_read_and_wait(false); }).get();
  EXPECT_TRUE(pool->wait_idle(patience));
  destroy_pool();
}

TEST_F(IoAtDestruction, ReadyBehindAStuckWorker) {
  blocker stuck(*pool);
  begin_read_and_wait(true);
  EXPECT_TRUE(reaches(*pool, &pool_stats::pending_handlers, 2));
  pool->stop();
  stuck.open();
  destroy_pool();
}

TEST_F(IoAtDestruction, MadeReadyByAWorkerThatThenStopsThePool) {
  pool->submit([this] {
        begin_read_and_wait(true);
        pool->stop();
      })
      .get();
  destroy_pool();
}

TEST_F(IoAtDestruction, ReadyAfterTermination) {
  pool->join();
  begin_read_and_wait(true);
  destroy_pool();
}

TEST_F(IoAtDestruction, EndlessChainOfCompletions) {
  struct chain {
    static void next(const std::shared_ptr<socket_pair>& pair) {
      pair->send();
      pair->receive(calling([pair] { next(pair); }));
    }
  };
  chain::next(std::make_shared<socket_pair>(*pool));
  EXPECT_TRUE(eventually([this] { return pool->stats().handlers_completed > 100; }));
  destroy_pool();
}

// Asio's reactor takes no lock as it shuts down, so whichever thread runs it must have stopped by then.
TEST_F(IoAtDestruction, BecomingReadyMeanwhile) {
  for (int round = 0; round < 2000; ++round) {
    pool = std::make_unique<thread_pool_executor>(1);
    pool->stop();
    for (int count = 0; count < 16; ++count) begin_read_and_wait(true);
    destroy_pool();
  }
}

TEST_F(IoAtDestruction, ByThePoolsOwnTask) {
  pool->submit([this] { begin_read_and_wait(false); }).get();
  gate submitted;
  auto destroyed = pool->submit([this, wait = submitted.waiter()] {
    wait();
    destroy_pool();
  });
  submitted.open();
  EXPECT_EQ(error_of(destroyed), success);
}

#ifdef __linux__
/// The kernel's counts of context switches, which grow whenever one of `threads` wakes.
std::string context_switches(const new_entries& threads) {
  std::string counts;
  for (const auto& thread : threads.get()) {
    std::ifstream status(thread / "status");
    for (std::string line; std::getline(status, line);) {
      if (line.find("ctxt_switches") != std::string::npos) counts += line;
    }
  }
  return counts;
}

TEST(IoAndTime, IdlePoolsWithOpenSocketsCauseNoWakeUps) {
  const new_entries threads("/proc/self/task");
  thread_pool_executor with_core(3);
  thread_pool_executor without_core({.core_threads = 0, .keep_alive = 1ms});
  thread_pool_executor watched(
      {.core_threads = 1,
       .watchdog = watchdog_options{.long_task = 4ms, .on_report = [](const watchdog_report&) {}}});
  thread_pool_executor shut_down(2);
  std::list<pending_io> pending;
  for (thread_pool_executor* pool : {&with_core, &without_core, &watched, &shut_down}) {
    pool->prestart_core_threads();
    pending.emplace_back(*pool);
    ASSERT_TRUE(busy_socket(*pool).await_reads(100));
  }
  shut_down.shutdown();
  EXPECT_TRUE(eventually([&] {
    const std::string before = context_switches(threads);
    std::this_thread::sleep_for(300ms);
    return !before.empty() && context_switches(threads) == before;
  }));
  for (pending_io& io : pending) {
    io.pair.send();
    EXPECT_EQ(io.read.result().code, success);
  }
}
#endif

TEST(IoAndTime, WorkersAboveTheCoreSizeRetire) {
  thread_pool_executor pool({.core_threads = 1, .max_threads = 3, .keep_alive = 1ms, .grow = growth::eager});
  const pending_io pending(pool);
  blocker(pool, 3).open();
  EXPECT_TRUE(reaches(pool, &pool_stats::pool_size, 1));
  EXPECT_TRUE(serves_a_read(pool));
}

TEST(IoAndTime, KeepAliveFollowsTheManualClock) {
  const auto clock = std::make_shared<manual_clock>();
  thread_pool_executor pool({.core_threads = 0, .keep_alive = 1h, .clock = clock});
  pending_io pending(pool);
  ASSERT_TRUE(serves_a_read(pool));
  ASSERT_TRUE(pool.wait_idle(patience));
  clock->advance(59min);
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_EQ(pool.stats().pool_size, 1U);
  clock->advance(1min);
  EXPECT_TRUE(reaches(pool, &pool_stats::pool_size, 0));
  pending.pair.send();
  EXPECT_EQ(pending.read.result().code, success);
}

TEST(IoAndTime, DelaysAndSeriesRun) {
  for (const std::size_t core : {0U, 1U, 2U}) {
    scheduled_thread_pool_executor pool({.core_threads = core, .keep_alive = 1ms});
    const pending_io pending(pool);
    pool.schedule(1h, must_not_run);
    ASSERT_TRUE(pool.wait_idle(patience));
    EXPECT_EQ(error_of(pool.schedule(2ms, answer)), success);
    const periodic series = pool.schedule_at_fixed_rate(1ms, 1ms, [] {});
    EXPECT_TRUE(eventually([&] { return series.runs() >= 5; }));
  }
}

TEST(IoAndTime, DelaysFollowTheManualClockAndAsiosTimersDoNot) {
  const auto clock = std::make_shared<manual_clock>();
  scheduled_thread_pool_executor pool({.core_threads = 1, .clock = clock});
  const pending_io pending(pool);
  auto later = pool.schedule(2h, answer);
  EXPECT_TRUE(serves_futures(pool));
  clock->advance(119min);
  ASSERT_TRUE(pool.wait_idle(patience));
  EXPECT_FALSE(later.ready());
  clock->advance(1min);
  EXPECT_EQ(error_of(later), success);
  EXPECT_FALSE(pending.waited.called());
}

TEST(IoAndTime, DeadlinesPassWhileTheWorkerIsStuck) {
  thread_pool_executor pool(1);
  const pending_io pending(pool);
  const blocker stuck(pool);
  ASSERT_TRUE(serves_futures(pool));
  EXPECT_EQ(error_of(pool.submit({.max_wait = 1ms}, must_not_run)), errc::expired);
}

TEST(IoAndTime, DeadlinesFollowTheManualClockWhileTheWorkerIsStuck) {
  const auto clock = std::make_shared<manual_clock>();
  thread_pool_executor pool({.core_threads = 1, .clock = clock});
  const pending_io pending(pool);
  const blocker stuck(pool);
  auto result = pool.submit({.max_wait = 1h}, must_not_run);
  ASSERT_TRUE(serves_futures(pool));
  clock->advance(1h);
  EXPECT_EQ(error_of(result), errc::expired);
}

enum class built_from : std::uint8_t { pool, executor };

void PrintTo(built_from source, std::ostream* out) {
  *out << (source == built_from::pool ? "pool" : "executor");
}

/// A resolver completes through Asio's scheduler without ever starting the reactor.
class IoResolverAlone : public testing::TestWithParam<built_from> {
 protected:
  using results = tcp::resolver::results_type;

  tcp::resolver make_resolver() {
    return GetParam() == built_from::pool ? tcp::resolver(pool) : tcp::resolver(pool.get_executor());
  }

  template <asio::completion_token_for<void(error_code, results)> Token>
  static auto resolve(tcp::resolver& resolver, Token&& token) {
    return resolver.async_resolve("127.0.0.1", "80",
                                  tcp::resolver::numeric_host | tcp::resolver::numeric_service,
                                  std::forward<Token>(token));
  }

  static void check(const results& found) {
    ASSERT_EQ(found.size(), 1U);
    EXPECT_EQ(found.begin()->endpoint(), tcp::endpoint(asio::ip::address_v4::loopback(), 80));
  }

  thread_pool_executor pool{1};
};

INSTANTIATE_TEST_SUITE_P(Io, IoResolverAlone, testing::Values(built_from::pool, built_from::executor));

TEST_P(IoResolverAlone, FromOutsideWithNoWorkerAndThenAnIdleOne) {
  tcp::resolver resolver = make_resolver();
  for (int workers = 0; workers < 2; ++workers) {
    const probe done;
    resolve(resolver, on_worker(pool, done));
    EXPECT_EQ(done.result().code, success);
    ASSERT_TRUE(pool.wait_idle(patience));
  }
}

TEST_P(IoResolverAlone, FromACoroutine) {
  const auto body = [this]() -> asio::awaitable<void> {
    tcp::resolver resolver = make_resolver();
    const results found = co_await resolve(resolver, asio::use_awaitable);
    check(found);
  };
  const probe ended;
  asio::co_spawn(pool, body(), ended);
  EXPECT_EQ(ended.result().message, "");
}

TEST_P(IoResolverAlone, FromATaskThatBlocksOnTheFuture) {
  pool.submit([this] {
        tcp::resolver resolver = make_resolver();
        check(value_of(resolve(resolver, asio::use_future)));
      })
      .get();
}

void cancel_and_close(pending_io& pending) {
  EXPECT_EQ(pending.timer.cancel(), 1U);
#ifdef _WIN32
  pending.pair.receiver
      .cancel();  // Wine ends the read of a closed socket with a code that Asio does not know.
#endif
  pending.pair.receiver.close();
}

void expect_aborted(const pending_io& pending) {
  EXPECT_EQ(pending.waited.result().code, operation_aborted());
  EXPECT_EQ(pending.read.result().code, operation_aborted());
}

TEST(IoCancellation, FromOutsideWithNoWorkerAndThenIdleOnes) {
  thread_pool_executor pool(2);
  for (int round = 0; round < 2; ++round) {
    pending_io pending(pool);
    ASSERT_TRUE(pool.wait_idle(patience));
    cancel_and_close(pending);
    expect_aborted(pending);
  }
}

TEST(IoCancellation, FromATaskAHandlerAndACompletion) {
  thread_pool_executor pool(1);
  std::array<pending_io, 3> pending{pending_io(pool), pending_io(pool), pending_io(pool)};
  asio::steady_timer timer(pool, 1ms);
  pool.execute([&] { cancel_and_close(pending[0]); });
  asio::post(pool, [&] { cancel_and_close(pending[1]); });
  timer.async_wait(calling([&] { cancel_and_close(pending[2]); }));
  std::ranges::for_each(pending, expect_aborted);
}

TEST(IoCancellation, ReachesAnIdleWorkerFromOneThatThenBlocks) {
  thread_pool_executor pool(2);
  pool.prestart_core_threads();
  pending_io pending(pool);
  asio::steady_timer timer(pool, 1ms);
  const probe ended;
  timer.async_wait(calling([&] {
    cancel_and_close(pending);
    expect_aborted(pending);
    ended(success);
  }));
  EXPECT_EQ(ended.result().code, success);
}

TEST(IoCancellation, LetsAPoolThatIsShutDownTerminate) {
  thread_pool_executor pool(2);
  pending_io pending(pool);
  pool.shutdown();
  cancel_and_close(pending);
  EXPECT_TRUE(pool.await_termination(patience));
  expect_aborted(pending);
}

TEST(IoFairness, CompletionsThatBlockLeaveTheSocketsToTheIdleWorkers) {
  thread_pool_executor pool(3);
  pool.prestart_core_threads();
  for (int round = 0; round < 20; ++round) {
    ASSERT_TRUE(pool.wait_idle(patience));
    std::list<socket_pair> pairs;
    gate held;
    while (pairs.size() < 2) {
      pairs.emplace_back(pool).receive(calling(held.waiter()));
      pairs.back().send();
      ASSERT_TRUE(held.await_arrivals(pairs.size()));
      ASSERT_TRUE(serves_a_read(pool));
    }
  }
}

TEST(IoFairness, PostedHandlerThatBlocksLeavesTheSocketsToTheIdleWorker) {
  thread_pool_executor pool(2);
  pool.prestart_core_threads();
  for (int round = 0; round < 20; ++round) {
    ASSERT_TRUE(serves_a_read(pool));
    ASSERT_TRUE(pool.wait_idle(patience));
    gate held;
    asio::post(pool, held.waiter());
    ASSERT_TRUE(held.await_arrivals());
    ASSERT_TRUE(serves_a_read(pool));
  }
}

TEST(IoFairness, CompletionsThatAreReadyTogetherRunTogether) {
  thread_pool_executor pool(4);
  pool.prestart_core_threads();
  std::list<socket_pair> pairs;
  gate held;
  while (pairs.size() < 4) pairs.emplace_back(pool).receive(calling(held.waiter()));
  blocker stuck(pool, 4);
  std::ranges::for_each(pairs, &socket_pair::send);
  stuck.open();
  EXPECT_TRUE(held.await_arrivals(4));
}

// Such a read succeeds at once, and Asio may queue its completion for the calling thread alone.
TEST(IoFairness, ReadBegunByACompletionThatThenBlocksGoesToTheIdleWorker) {
  thread_pool_executor pool(2);
  pool.prestart_core_threads();
  socket_pair pair(pool);
  asio::steady_timer timer(pool, 1ms);
  const probe read;
  const probe ended;
  pair.send();
  timer.async_wait(calling([&] {
    pair.receive(on_worker(pool, read));
    ended(read.result().code);
  }));
  EXPECT_EQ(ended.result().code, success);
}

/// Keeps every worker supplied with jobs that each `submit` the next, and expects I/O to be served meanwhile.
void expect_io_during_flood(const std::function<void(thread_pool_executor&, std::function<void()>)>& submit) {
  for (const int workers : {1, 2}) {
    std::atomic<int> jobs = 0;
    std::function<void()> job;
    thread_pool_executor pool(workers);
    pending_io pending(pool);
    job = [&] {
      ++jobs;
      if (!pool.is_shutdown()) submit(pool, job);
    };
    for (int chain = 0; chain < 4 * workers; ++chain) submit(pool, job);
    for (int round = 0; round < 10; ++round) {
      ASSERT_TRUE(eventually([&, goal = jobs + 1000] { return jobs >= goal; }));
      ASSERT_TRUE(serves_a_read(pool));
    }
    pending.timer.expires_after(1ms);
    const probe fired;
    pending.timer.async_wait(on_worker(pool, fired));
    EXPECT_EQ(fired.result().code, success);
  }
}

TEST(IoFairness, EndlessPostsDoNotStarveIo) {
  expect_io_during_flood([](auto& pool, auto job) { asio::post(pool, std::move(job)); });
}

TEST(IoFairness, EndlessTasksDoNotStarveIo) {
  expect_io_during_flood([](auto& pool, auto job) {
    const error_code refusal = pool.try_execute(std::move(job));
    EXPECT_TRUE(!refusal || refusal == errc::shut_down);
  });
}

TEST(IoFairness, EndlessCompletionsStarveNothing) {
  scheduled_thread_pool_executor pool(1);
  const busy_socket busy(pool);
  ASSERT_TRUE(busy.await_reads(100));
  EXPECT_EQ(error_of(pool.submit(answer)), success);
  EXPECT_EQ(error_of(pool.schedule(1ms, answer)), success);
  EXPECT_EQ(value_of(asio::post(pool, asio::use_future(answer))), 42);
  EXPECT_TRUE(serves_a_read(pool));
}

TEST(IoFairness, PoolOfOneRunsPostsInOrderFromInsideAndOutside) {
  std::mutex posting;  // Gives the posts of different threads one order.
  int posted = 0;
  int ran = 0;
  int out_of_order = 0;
  std::function<void(bool)> post_next;
  thread_pool_executor pool(1);
  post_next = [&](bool with_child) {
    const std::lock_guard lock(posting);
    asio::post(pool, [&, with_child, number = posted++] {
      if (number != ran++) ++out_of_order;
      if (with_child) post_next(false);
    });
  };
  {
    const busy_socket first(pool, [&] { post_next(false); });
    const busy_socket second(pool, [&] { post_next(true); });
    for (int round = 0; round < 100; ++round) {
      for (int count = 0; count < 100; ++count) post_next(count % 3 == 0);
      EXPECT_TRUE(first.await_reads(2) && second.await_reads(2));
    }
  }
  pool.join();
  EXPECT_EQ(ran, posted);
  EXPECT_EQ(out_of_order, 0);
}

}  // namespace
}  // namespace millrace::test
