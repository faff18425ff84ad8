// The bounded ways in: the rejection table, bounded_executor(), async_execute() and bounded_strand.

#include "support/asio_harness.hpp"
#include "support/fallible_threads.hpp"
#include "support/recording_observer.hpp"
#include "support/uncaught_log.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/compose.hpp>
#include <boost/asio/defer.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>
#include <numeric>
#include <source_location>
#include <stop_token>
#include <type_traits>
#include <vector>

namespace millrace::test {
namespace {

using view = thread_pool_executor::bounded_executor_type;
using numbers = std::vector<int>;

template <class Executor>
constexpr bool refuses_asios_own_work =
    asio::execution::is_executor<Executor>::value &&
    !asio::can_query<Executor, asio::execution::context_t>::value &&
    !std::is_constructible_v<asio::any_io_executor, Executor> &&
    !std::is_constructible_v<asio::steady_timer, Executor> &&
    !requires(Executor executor) { asio::co_spawn(executor, pause(0s), probe()); };

static_assert(refuses_asios_own_work<view>);
static_assert(refuses_asios_own_work<bounded_strand>);

template <class Handle>
constexpr bool controls_the_pool = requires(Handle& handle) {
  handle.shutdown();
} || requires(Handle& handle) { handle.stop(); } || requires(Handle& handle) { handle.reconfigure({}); };

static_assert(controls_the_pool<thread_pool_executor>);
static_assert(!controls_the_pool<view>);

numbers up_to(std::size_t count) {
  numbers all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

enum class entrance { execute, await_future, token, post };

/// What becomes of a task that finds the pool full.
enum class fate { thrown, reported, dropped, runs_in_caller, evicts, blocks, suspends };

struct table_cell {
  const char* name;
  rejection_policy policy;
  entrance way;
  fate expected;

  friend void PrintTo(const table_cell& cell, std::ostream* out) {
    *out << cell.name << '_'
         << std::array{"execute", "await_future", "token", "post"}.at(static_cast<std::size_t>(cell.way));
  }
};

std::vector<table_cell> rejection_table() {
  using enum fate;
  std::vector<table_cell> cells;
  const auto row = [&](const char* name, const rejection_policy& policy, fate plain, fate token,
                       fate posted) {
    cells.push_back({name, policy, entrance::execute, plain});
    cells.push_back({name, policy, entrance::await_future, plain == dropped ? reported : plain});
    cells.push_back({name, policy, entrance::token, token});
    cells.push_back({name, policy, entrance::post, posted});
  };
  row("abort", rejection::abort(), thrown, reported, thrown);
  row("caller_runs", rejection::caller_runs(), runs_in_caller, suspends, thrown);
  row("discard", rejection::discard(), dropped, reported, dropped);
  row("discard_oldest", rejection::discard_oldest(), evicts, evicts, evicts);
  row("wait", rejection::wait(), blocks, suspends, thrown);
  row("wait_an_hour", rejection::wait(1h), blocks, suspends, thrown);
  return cells;
}

/// Offers one task from an I/O thread, and keeps what came of it.
class offer {
 public:
  offer() = default;
  offer(const offer&) = delete;
  offer& operator=(const offer&) = delete;

  void make(thread_pool_executor& pool, entrance way) {
    asio::co_spawn(io_, enter(pool, way), [this](const std::exception_ptr& error) {
      if (error) completed(error);
    });
    caller_ = std::jthread([this] { run(io_); });
    caller = caller_.get_id();
  }

  void finish() { caller_.join(); }

  std::thread::id caller;
  std::atomic<bool> returned = false;
  error_code thrown;
  probe completed;
  journal<std::thread::id> runs;

 private:
  asio::awaitable<void> enter(thread_pool_executor& pool, entrance way) {
    const auto body = [this] { runs.add(std::this_thread::get_id()); };
    future<void> result;
    thrown = error_thrown_by([&] {
      if (way == entrance::execute) pool.execute(body);
      if (way == entrance::await_future) result = pool.submit(body);
      if (way == entrance::token) pool.submit(body, asio::bind_executor(io_, completed));
      if (way == entrance::post) asio::post(pool.bounded_executor(), body);
    });
    EXPECT_FALSE(completed.called()) << "completed inline";
    returned = true;
    if (result.valid()) co_await std::move(result);
  }

  asio::io_context io_;
  std::jthread caller_;
};

class RejectionTable : public testing::TestWithParam<table_cell> {
 protected:
  void expect_refusal(fate expected, errc reason) {
    attempt.finish();
    EXPECT_EQ(attempt.thrown, expected == fate::thrown ? error_code(reason) : success);
    if (expected == fate::reported) {
      EXPECT_EQ(attempt.completed.result().code, reason);
    }
    full.drain();
    EXPECT_EQ(attempt.runs.size(), 0U);
    EXPECT_EQ(full.oldest.get(), 42);
    EXPECT_EQ(full.pool.stats().rejected, 1U);
    ASSERT_EQ(hooks->count(hook::dropped), 1U);
    EXPECT_EQ(hooks->calls(hook::dropped)[0].reason, reason);
  }

  void expect_run_on_the_worker() {
    full.stuck.open();
    attempt.finish();
    full.drain();
    EXPECT_EQ(attempt.thrown, success);
    ASSERT_EQ(attempt.runs.size(), 1U);
    EXPECT_NE(attempt.runs.entries()[0], attempt.caller);
    EXPECT_EQ(full.pool.stats().rejected, 0U);
  }

  std::shared_ptr<recording_observer> hooks = std::make_shared<recording_observer>();
  offer attempt;
  full_pool full{{.on_full = GetParam().policy, .observers = {hooks}}};
};

INSTANTIATE_TEST_SUITE_P(Bounded, RejectionTable, testing::ValuesIn(rejection_table()));

TEST_P(RejectionTable, WhenFull) {
  const fate expected = GetParam().expected;
  attempt.make(full.pool, GetParam().way);
  if (expected == fate::runs_in_caller) {
    attempt.finish();
    EXPECT_EQ(attempt.runs.entries(), std::vector{attempt.caller});
    EXPECT_EQ(full.pool.stats().ran_in_caller, 1U);
    full.drain();
  } else if (expected == fate::evicts) {
    EXPECT_EQ(error_of(full.oldest), errc::evicted);
    ASSERT_TRUE(eventually([&] { return attempt.returned.load(); }));
    expect_run_on_the_worker();
  } else if (expected == fate::blocks || expected == fate::suspends) {
    ASSERT_TRUE(reaches(full.pool, &pool_stats::waiting_producers, 1));
    EXPECT_TRUE(eventually([&] { return attempt.returned == (expected == fate::suspends); }));
    EXPECT_EQ(full.pool.stats().queue_size, 1U);
    expect_run_on_the_worker();
  } else {
    expect_refusal(expected, errc::saturated);
  }
  EXPECT_TRUE(counters_balance(full.pool));
}

// `caller_runs` and `wait` act as `abort`, and `discard_oldest` takes nothing that was accepted.
TEST_P(RejectionTable, AfterShutdown) {
  const entrance way = GetParam().way;
  const rejection_kind kind = GetParam().policy.kind();
  fate expected = fate::thrown;
  if (kind == rejection_kind::discard || kind == rejection_kind::discard_oldest) {
    expected = way == entrance::await_future ? fate::reported : fate::dropped;
  }
  full.pool.shutdown();
  attempt.make(full.pool, way);
  expect_refusal(way == entrance::token ? fate::reported : expected, errc::shut_down);
}

TEST(CustomPolicy, IsCalledInTheCallerAndOwnsTheTask) {
  for (const entrance way : {entrance::execute, entrance::await_future, entrance::token, entrance::post}) {
    offer attempt;
    journal<std::thread::id> calls;
    thread_pool_executor overflow(1);
    full_pool full({.on_full = rejection::custom([&](task refused, error_code reason) {
                      EXPECT_EQ(reason, errc::saturated);
                      calls.add(std::this_thread::get_id());
                      overflow.execute(std::move(refused));
                    })});
    attempt.make(full.pool, way);
    attempt.finish();
    overflow.join();
    EXPECT_EQ(calls.entries(), std::vector{attempt.caller});
    EXPECT_EQ(attempt.runs.size(), 1U);
    EXPECT_EQ(overflow.stats().completed, 1U);
    EXPECT_EQ(attempt.completed.called(), way == entrance::token);
  }
}

TEST(CustomPolicy, RunningTheTaskDoesNotCompleteATokenInline) {
  offer attempt;
  full_pool full({.on_full = rejection::custom([](task refused, error_code) { refused(); })});
  attempt.make(full.pool, entrance::token);
  attempt.finish();
  EXPECT_EQ(attempt.runs.entries(), std::vector{attempt.caller});
  EXPECT_EQ(attempt.completed.result().message, "");
}

TEST(CustomPolicy, WhatItThrowsAtAPosterOrATokensCallerIsUncaught) {
  uncaught_log uncaught;
  full_pool full({.on_full = rejection::custom([](task, error_code) { throw_error(); }),
                  .on_uncaught = uncaught.handler()});
  asio::post(full.pool.bounded_executor(), must_not_run);
  EXPECT_EQ(uncaught.size(), 1U);

  const probe done;
  full.pool.submit(must_not_run, done);
  EXPECT_EQ(done.result().code, errc::saturated);
  EXPECT_EQ(uncaught.entries(), std::vector<std::string>(2, "the task failed"));
}

TEST(TokenRejection, EvictionReachesTheOldestTasksHandler) {
  full_pool full({.on_full = rejection::discard_oldest()});
  const probe evicted;
  full.pool.submit(must_not_run, evicted);
  full.pool.execute(answer);
  EXPECT_EQ(evicted.result().code, errc::evicted);
}

TEST(TokenRejection, DiscardOldestWithNothingQueuedDropsTheNewTask) {
  thread_pool_executor pool(
      {.max_threads = 1, .queue_capacity = handoff, .on_full = rejection::discard_oldest()});
  const blocker stuck(pool);
  asio::post(pool.bounded_executor(), must_not_run);
  const probe done;
  pool.submit(must_not_run, done);
  EXPECT_EQ(done.result().code, errc::saturated);
}

TEST(TokenRejection, WaitGivesUpAtItsTimeout) {
  full_pool full({.on_full = rejection::wait(1ms)});
  const probe done;
  full.pool.submit(must_not_run, done);
  EXPECT_EQ(done.result().code, errc::saturated);
  EXPECT_TRUE(reaches(full.pool, &pool_stats::rejected, 1));
}

TEST(TokenRejection, NoThreadIsReportedUnderTheWaitingPoliciesToo) {
  for (const auto& policy : {rejection::abort(), rejection::caller_runs(), rejection::wait()}) {
    fallible_threads threads;
    threads.fail();
    thread_pool_executor pool({.on_full = policy, .threads = threads.factory()});
    const probe submitted;
    const probe admitted;
    pool.submit(must_not_run, submitted);
    pool.async_execute(must_not_run, admitted);
    EXPECT_EQ(submitted.result().code, errc::no_thread);
    EXPECT_EQ(admitted.result().code, errc::no_thread);
    EXPECT_EQ(error_thrown_by([&] { asio::post(pool.bounded_executor(), must_not_run); }), errc::no_thread);
  }
}

TEST(TokenRejection, WaitingSubmissionCanBeCancelledAndEndsAtShutdown) {
  full_pool full({.on_full = rejection::wait()});
  asio::cancellation_signal signal;
  capture_watch watch;
  const probe cancelled;
  const probe shut_out;
  full.pool.submit(watch.doomed(), asio::bind_cancellation_slot(signal.slot(), cancelled));
  full.pool.submit(must_not_run, shut_out);

  signal.emit(asio::cancellation_type::terminal);
  EXPECT_EQ(cancelled.result().code, operation_aborted());
  EXPECT_TRUE(watch.released());
  EXPECT_EQ(full.pool.stats().waiting_producers, 1U);

  full.pool.shutdown();
  EXPECT_EQ(shut_out.result().code, errc::shut_down);
  full.drain();
  EXPECT_EQ(full.pool.stats().rejected, 2U);
  EXPECT_TRUE(counters_balance(full.pool));
}

TEST(TokenRejection, MaxWaitAlsoCoversTheWaitForRoom) {
  const auto clock = std::make_shared<manual_clock>();
  full_pool full({.on_full = rejection::wait(), .clock = clock});
  const probe done;
  full.pool.submit({.max_wait = 1s}, must_not_run, done);
  clock->advance(1s);
  EXPECT_EQ(done.result().code, errc::expired);
  EXPECT_TRUE(reaches(full.pool, &pool_stats::waiting_producers, 0));
}

TEST(BoundedExecutor, PostDispatchAndDeferAreTasksUpToTheExactCapacity) {
  journal<int> log;
  thread_pool_executor pool({.max_threads = 1, .queue_capacity = 3});
  blocker stuck(pool);
  const view bounded = pool.bounded_executor();
  asio::post(bounded, log.adder(0));
  asio::dispatch(bounded, log.adder(1));
  asio::defer(bounded, log.adder(2));
  EXPECT_EQ(pool.stats().queue_size, 3U);
  EXPECT_EQ(pool.stats().pending_handlers, 0U);
  EXPECT_THROW(asio::post(bounded, must_not_run), rejected_execution);
  EXPECT_THROW(asio::dispatch(bounded, must_not_run), rejected_execution);
  EXPECT_THROW(asio::defer(bounded, must_not_run), rejected_execution);
  stuck.open();
  pool.join();
  EXPECT_EQ(log.entries(), up_to(3));
  EXPECT_EQ(pool.stats().completed, 4U);
}

TEST(BoundedExecutor, IsACopyableHandleWithEveryWayToSubmit) {
  journal<int> log;
  thread_pool_executor pool(1);
  thread_pool_executor other(1);
  view handle = other.bounded_executor();
  EXPECT_FALSE(handle == pool.bounded_executor());
  handle = pool.bounded_executor();
  EXPECT_TRUE(handle == pool.bounded_executor());

  const probe submitted;
  const probe admitted;
  handle.execute(log.adder(0));
  handle.execute({.name = "named"}, log.adder(1));
  EXPECT_EQ(handle.try_execute(log.adder(2)), success);
  handle.async_execute(log.adder(3), admitted);
  handle.submit(answer, submitted);
  EXPECT_TRUE(handle.submit([&] { return handle.running_in_this_thread(); }).get());
  EXPECT_EQ(admitted.result().code, success);
  EXPECT_EQ(submitted.result().value, 42);
  EXPECT_EQ(log.entries(), up_to(4));
}

TEST(BoundedExecutor, ExecuteOnTheHandleFollowsThePolicyAsThePoolsDoes) {
  full_pool full({.on_full = rejection::caller_runs()});
  std::thread::id ran_on;
  full.pool.bounded_executor().execute([&] { ran_on = std::this_thread::get_id(); });
  EXPECT_EQ(ran_on, std::this_thread::get_id());
}

TEST(BoundedExecutor, BoundCompletionsAreNeverRefused) {
  asio::io_context io;
  full_pool full;
  full.pool.shutdown();
  const view bounded = full.pool.bounded_executor();
  const std::array<probe, 3> done;
  asio::steady_timer timer(io, 0s);
  timer.async_wait(asio::bind_executor(bounded, done[0]));
  asio::post(io, asio::bind_executor(bounded, [&] { done[1](success); }));
  full.pool.submit(must_not_run, asio::bind_executor(bounded, done[2]));
  run(io);
  full.drain();
  for (const probe& each : done) EXPECT_NE(each.result().thread, std::this_thread::get_id());
  EXPECT_EQ(done[2].result().code, errc::shut_down);
  EXPECT_EQ(full.pool.stats().rejected, 1U);
}

TEST(BoundedExecutor, ComposedReadAndCoroutineCompleteOnItWhileItRefuses) {
  asio::io_context io;
  thread_pool_executor pool(1);
  const auto guard = asio::make_work_guard(pool);
  pool.shutdown();
  asio::local::stream_protocol::socket sender(io);
  asio::local::stream_protocol::socket receiver(io);
  asio::local::connect_pair(sender, receiver);
  asio::write(sender, asio::buffer("bytes", 5));

  const probe read;
  const probe spawned;
  std::string received(5, ' ');
  const auto byte_by_byte = [](error_code error, std::size_t /*so_far*/) -> std::size_t {
    return error ? 0 : 1;
  };
  asio::async_read(
      receiver, asio::buffer(received), byte_by_byte,
      asio::bind_executor(pool.bounded_executor(), [&](error_code error, std::size_t) { read(error); }));
  asio::co_spawn(io, pause(0s), asio::bind_executor(pool.bounded_executor(), spawned));
  ASSERT_TRUE(eventually([&] {
    io.restart();
    io.poll();
    return read.called() && spawned.called();
  }));
  EXPECT_EQ(received, "bytes");
  EXPECT_NE(spawned.result().thread, std::this_thread::get_id());
  EXPECT_EQ(pool.stats().rejected, 0U);
}

// The reason why an operation must not post itself to a bounded view: Asio starts it outside its own frame.
TEST(BoundedExecutor, RefusingACoroutinesOwnPostThrowsOutOfTheContext) {
  asio::io_context io;
  full_pool full;
  const auto hop = [&]() -> asio::awaitable<void> {
    try {
      co_await asio::post(full.pool.bounded_executor(), asio::use_awaitable);
    } catch (const rejected_execution&) {
      must_not_run();
    }
  };
  asio::co_spawn(io, hop(), probe());
  EXPECT_THROW(io.run(), rejected_execution);
}

TEST(BoundedExecutor, RefusingAComposedOperationsOwnPostThrowsOutOfTheContext) {
  asio::io_context io;
  full_pool full;
  const probe done;
  asio::post(io, [&] {
    probe token = done;
    asio::async_compose<probe, void(error_code)>(
        [view = full.pool.bounded_executor()](auto& self) { asio::post(view, std::move(self)); }, token, io);
  });
  EXPECT_THROW(io.run(), rejected_execution);
  EXPECT_FALSE(done.called());
}

TEST(TokenForms, AreDecoratedAndShowTheirSubmittingLine) {
  const auto hooks = std::make_shared<recording_observer>();
  std::size_t decorations = 0;
  const auto count = [&decorations](task body) {
    ++decorations;
    return body;
  };
  scheduled_thread_pool_executor pool({.max_threads = 1, .observers = {hooks}, .decorate = count});
  const auto here = std::source_location::current();
  pool.submit(answer, probe());
  pool.submit({.name = "named"}, answer, probe());
  pool.async_execute(answer, probe());
  pool.async_execute({.name = "named"}, answer, probe());
  pool.schedule(0s, answer, probe());
  pool.bounded_executor().execute(answer);
  pool.bounded_executor().submit(answer, probe());
  pool.join();

  std::vector<unsigned> lines;
  for (const hook_call& call : hooks->calls(hook::before_execute)) {
    EXPECT_STREQ(call.origin.file_name(), here.file_name());
    lines.push_back(call.origin.line() - here.line());
  }
  std::ranges::sort(lines);
  EXPECT_EQ(lines, (std::vector<unsigned>{1, 2, 3, 4, 5, 6, 7}));
  EXPECT_EQ(decorations, 7U);
}

TEST(AsyncExecute, CompletesOnAdmissionAndNeverInline) {
  asio::io_context io;
  thread_pool_executor pool(1);
  const gate body;
  const probe admitted;
  asio::post(io, [&] {
    pool.async_execute(body.waiter(), asio::bind_executor(io, admitted));
    EXPECT_FALSE(admitted.called());
  });
  run(io);
  EXPECT_EQ(admitted.result().code, success);
  EXPECT_EQ(admitted.result().thread, std::this_thread::get_id());
  EXPECT_TRUE(body.await_arrivals());
}

TEST(AsyncExecute, WaitsInArrivalOrderUnderEveryPolicy) {
  for (const auto& policy :
       {rejection::abort(), rejection::caller_runs(), rejection::discard(), rejection::discard_oldest(),
        rejection::wait(), rejection::custom([](task, error_code) { must_not_run(); })}) {
    SCOPED_TRACE(to_string(policy.kind()));
    journal<int> log;
    asio::io_context io;
    full_pool full({.on_full = policy});
    const std::array<probe, 5> admitted;
    int number = 0;
    for (const probe& each : admitted) {
      full.pool.async_execute(log.adder(number++), asio::bind_executor(io, each));
    }
    EXPECT_EQ(io.poll(), 0U);
    EXPECT_EQ(full.pool.stats().waiting_producers, 5U);

    full.stuck.open();
    run(io);
    full.drain();
    for (const probe& each : admitted) EXPECT_EQ(each.result().code, success);
    EXPECT_EQ(log.entries(), up_to(5));
    EXPECT_EQ(full.oldest.get(), 42);
    EXPECT_EQ(full.pool.stats().rejected, 0U);
  }
}

TEST(AsyncExecute, EntersWhenACancellationOrALargerQueueMakesRoom) {
  full_pool full;
  const probe first;
  const probe second;
  full.pool.async_execute(answer, first);
  full.pool.async_execute(answer, second);
  full.oldest.cancel();
  EXPECT_EQ(first.result().code, success);
  EXPECT_EQ(full.pool.stats().waiting_producers, 1U);
  full.pool.reconfigure({.queue_capacity = 2});
  EXPECT_EQ(second.result().code, success);
}

TEST(AsyncExecute, WaitEndsAtMaxWaitersCancellationOrShutdown) {
  full_pool full({.max_waiters = 2});
  asio::cancellation_signal signal;
  capture_watch watch;
  const std::array<probe, 4> done;
  full.pool.async_execute(watch.doomed(), asio::bind_cancellation_slot(signal.slot(), done[0]));
  full.pool.async_execute(must_not_run, done[1]);
  full.pool.async_execute(must_not_run, done[2]);
  EXPECT_EQ(done[2].result().code, errc::saturated);

  signal.emit(asio::cancellation_type::total);
  EXPECT_EQ(done[0].result().code, operation_aborted());
  EXPECT_TRUE(watch.released());

  full.pool.shutdown();
  EXPECT_EQ(done[1].result().code, errc::shut_down);
  full.pool.async_execute(must_not_run, done[3]);
  EXPECT_EQ(done[3].result().code, errc::shut_down);
  EXPECT_EQ(full.pool.stats().rejected, 4U);
}

TEST(AsyncExecute, SignalAfterAdmissionCancelsNothing) {
  journal<int> log;
  asio::cancellation_signal signal;
  {
    full_pool full;
    const probe admitted;
    full.pool.async_execute(log.adder(0), asio::bind_cancellation_slot(signal.slot(), admitted));
    full.oldest.cancel();
    EXPECT_EQ(admitted.result().code, success);
    signal.emit(asio::cancellation_type::terminal);
  }
  signal.emit(asio::cancellation_type::terminal);
  EXPECT_EQ(log.entries(), up_to(1));
}

TEST(AsyncExecute, KeepsTheTasksOptions) {
  const auto clock = std::make_shared<manual_clock>();
  full_pool full({.clock = clock});
  const probe done;
  full.pool.async_execute({.max_wait = 1s}, must_not_run, done);
  clock->advance(1s);
  EXPECT_EQ(done.result().code, errc::expired);
}

TEST(AsyncExecute, PacesAProducerAndLosesNothing) {
  for (const std::size_t capacity : {handoff, std::size_t{2}}) {
    journal<int> log;
    asio::io_context io;
    thread_pool_executor pool({.max_threads = 1, .queue_capacity = capacity});
    run(io, [&]() -> asio::awaitable<void> {
      for (int number = 0; number < 500; ++number) {
        auto job = log.adder(number);
        co_await pool.async_execute(job, asio::use_awaitable);
        EXPECT_LE(pool.stats().queue_size, capacity);
      }
    });
    pool.join();
    EXPECT_EQ(log.entries(), up_to(500));
  }
}

/// A strand with room for two, on a full pool.
class BoundedStrand : public testing::Test {
 protected:
  void fill() {
    asio::post(strand, log.adder(0));
    strand.execute(log.adder(1));
  }

  void expect_every_way_refused(errc reason) {
    EXPECT_EQ(error_thrown_by([&] { asio::post(strand, must_not_run); }), reason);
    EXPECT_THROW(strand.execute(must_not_run), rejected_execution);
    EXPECT_EQ(strand.try_execute(must_not_run), reason);
    const probe done;
    strand.submit(must_not_run, done);
    EXPECT_EQ(done.result().code, reason);
    EXPECT_EQ(pool.stats().rejected, 4U);
  }

  journal<int> log;
  asio::io_context io;
  full_pool full{{.name = "ledger", .on_full = rejection::caller_runs()}};
  thread_pool_executor& pool = full.pool;
  bounded_strand strand{pool, 2};
};

TEST_F(BoundedStrand, FunctionsAreHandlersToThePool) {
  fill();
  EXPECT_EQ(strand.size(), 2U);
  EXPECT_EQ(pool.stats().pending_handlers, 1U);
  full.drain();
  EXPECT_EQ(log.entries(), up_to(2));
  EXPECT_EQ(strand.size(), 0U);
  EXPECT_EQ(pool.stats().accepted, 2U);
}

TEST_F(BoundedStrand, RefusesAtItsLimitWhateverThePolicy) {
  fill();
  expect_every_way_refused(errc::saturated);
  EXPECT_EQ(strand.size(), 2U);
  EXPECT_NE(message_thrown_by([&] { strand.execute(must_not_run); }).find("ledger"), std::string::npos);
}

TEST_F(BoundedStrand, RefusesAfterShutdownAndFinishesWhatItHas) {
  strand.execute(log.adder(0));
  pool.shutdown();
  expect_every_way_refused(errc::shut_down);
  full.drain();
  EXPECT_EQ(log.entries(), up_to(1));
}

TEST_F(BoundedStrand, RefusedFunctionIsNotMovedFrom) {
  fill();
  auto job = [owned = std::make_unique<int>()] { return owned != nullptr; };
  EXPECT_EQ(strand.try_execute(std::move(job)), errc::saturated);
  EXPECT_TRUE(job());  // NOLINT(bugprone-use-after-move)
}

TEST_F(BoundedStrand, LimitOfZeroIsAnError) {
  const auto message = message_thrown_by<std::invalid_argument>([&] { return bounded_strand(pool, 0); });
  EXPECT_NE(message.find("limit"), std::string::npos) << message;
}

TEST_F(BoundedStrand, CopiesShareTheBoundAndOtherStrandsDoNot) {
  const bounded_strand copy = strand;
  const bounded_strand other(pool, 2);
  fill();
  EXPECT_TRUE(copy == strand);
  EXPECT_EQ(copy.size(), 2U);
  EXPECT_EQ(copy.try_execute(must_not_run), errc::saturated);
  EXPECT_FALSE(other == strand);
  EXPECT_EQ(other.try_execute(answer), success);
}

TEST_F(BoundedStrand, RunningFunctionDoesNotCount) {
  const gate running;
  strand.execute(running.waiter());
  full.stuck.open();
  ASSERT_TRUE(running.await_arrivals());
  EXPECT_EQ(strand.size(), 0U);
  EXPECT_NO_THROW(fill());
}

TEST_F(BoundedStrand, ItsExecutorSharesTheOrderButNotTheBound) {
  strand.execute(log.adder(0));
  asio::post(strand.get_executor(), log.adder(1));
  strand.execute(log.adder(2));
  const auto coroutine = [&]() -> asio::awaitable<void> {
    co_await pause(0s);
    log.add(strand.running_in_this_thread() ? 3 : -1);
  };
  asio::co_spawn(strand.get_executor(), coroutine(), probe());
  EXPECT_EQ(strand.size(), 2U);
  full.drain();
  EXPECT_EQ(log.entries(), up_to(4));
}

TEST_F(BoundedStrand, BoundCompletionsAreNeverRefused) {
  fill();
  pool.shutdown();
  const auto on_strand = [&](int number) {
    return asio::bind_executor(
        strand, [&, number](const auto&...) { log.add(strand.running_in_this_thread() ? number : -1); });
  };
  asio::steady_timer timer(io, 0s);
  timer.async_wait(on_strand(2));
  run(io);
  asio::post(io, on_strand(3));
  run(io);
  pool.submit(must_not_run, on_strand(4));
  full.drain();
  EXPECT_EQ(log.entries(), up_to(5));
}

TEST_F(BoundedStrand, SubmitDeliversTheValueOrTheException) {
  const probe value;
  const probe error;
  strand.submit([&] { return strand.running_in_this_thread() ? 42 : -1; }, asio::bind_executor(io, value));
  strand.submit(throw_error, error);
  full.stuck.open();
  run(io);
  EXPECT_EQ(value.result().value, 42);
  EXPECT_EQ(value.result().thread, std::this_thread::get_id());
  EXPECT_EQ(error.result().message, "the task failed");
}

TEST_F(BoundedStrand, CancellingASubmissionFreesItsPlaceAtOnce) {
  asio::cancellation_signal signal;
  capture_watch watch;
  const probe done;
  strand.submit(watch.doomed(), asio::bind_cancellation_slot(signal.slot(), done));
  signal.emit(asio::cancellation_type::terminal);
  EXPECT_EQ(done.result().code, operation_aborted());
  EXPECT_TRUE(watch.released());
  EXPECT_EQ(strand.size(), 0U);
  fill();
  full.drain();
  EXPECT_EQ(strand.size(), 0U);
}

TEST(BoundedStrandLifetime, SubmissionLeftInAStoppedPoolFailsByTheDestructor) {
  const probe done;
  {
    full_pool full;
    bounded_strand(full.pool, 1).submit(must_not_run, done);
    full.pool.stop();
  }
  EXPECT_EQ(done.result().code, errc::shut_down);
}

TEST(BoundedStrandLifetime, RunningFunctionHearsOfAStop) {
  thread_pool_executor pool(1);
  const bounded_strand strand(pool, 1);
  gate body;
  const probe done;
  strand.submit(
      [wait = body.waiter()](const std::stop_token& stop) {
        wait();
        return stop.stop_requested() ? 7 : -1;
      },
      done);
  ASSERT_TRUE(body.await_arrivals());
  pool.stop();
  body.open();
  EXPECT_EQ(done.result().value, 7);
}

TEST(BoundedStrandLifetime, WhatItAdmitsDuringAShutdownStillRuns) {
  // Moving the function into the strand is a moment between its admission and its arrival in the pool.
  struct closes_when_moved {
    closes_when_moved(thread_pool_executor& target, bool& flag) : pool(&target), ran(&flag) {}
    closes_when_moved(closes_when_moved&& other) noexcept : pool(other.pool), ran(other.ran) {
      pool->shutdown();
    }
    void operator()() const { *ran = true; }
    thread_pool_executor* pool;
    bool* ran;
  };
  bool ran = false;
  thread_pool_executor pool(1);
  EXPECT_EQ(bounded_strand(pool, 1).try_execute(closes_when_moved(pool, ran)), success);
  pool.join();
  EXPECT_TRUE(ran);
}

TEST(BoundedStrandUnderLoad, SubmissionRacingAShutdownCompletesByTermination) {
  for (int round = 0; round < 2000; ++round) {
    thread_pool_executor pool(1);
    const bounded_strand strand(pool, 1);
    const probe done;
    std::atomic<bool> ready = false;
    std::thread closer([&] {
      ready = true;
      pool.shutdown();
    });
    while (!ready) std::this_thread::yield();
    strand.submit(answer, done);
    closer.join();
    pool.join();
    ASSERT_TRUE(done.called() || pool.stats().rejected == 1) << "round " << round;
    ASSERT_EQ(done.result().code, pool.stats().rejected == 1 ? error_code(errc::shut_down) : success);
  }
}

TEST(BoundedStrandUnderLoad, RunsExactlyWhatItAdmittedOneAtATime) {
  int ran = 0;  // Guarded by the strand.
  std::atomic<int> admitted = 0;
  thread_pool_executor pool(4);
  const bounded_strand strand(pool, 8);
  const auto produce = [&] {
    for (int attempt = 0; attempt < 5000; ++attempt) {
      if (!strand.try_execute([&ran] { ++ran; })) ++admitted;
      ASSERT_LE(strand.size(), 8U);
    }
  };
  for (auto& producer : std::array{std::thread(produce), std::thread(produce), std::thread(produce)}) {
    producer.join();
  }
  pool.join();
  EXPECT_EQ(ran, admitted);
  EXPECT_EQ(pool.stats().rejected, static_cast<std::size_t>(15'000 - ran));
}

}  // namespace
}  // namespace millrace::test
