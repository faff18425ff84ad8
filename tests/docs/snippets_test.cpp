// Runs the manual's code that no example holds. check_manual.py keeps the pages and this file the same.

#include <millrace/millrace.hpp>

#include "../../examples/periodic/retry.hpp"
#include "support/errors.hpp"
#include "support/eventually.hpp"
#include "support/gate.hpp"

#include <gtest/gtest.h>
#include <algorithm>
#include <atomic>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/this_coro.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>
#include <chrono>
#include <cstdlib>
#include <latch>
#include <memory>
#include <mutex>
#include <sstream>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using millrace::test::blocker;
using millrace::test::gate;
using millrace::test::patience;

int answer() { return 42; }

template <class T>
T run(asio::io_context& io, asio::awaitable<T> coroutine) {
  auto outcome = asio::co_spawn(io, std::move(coroutine), asio::use_future);
  io.restart();
  io.run();
  return outcome.get();
}

TEST(TasksPage, AFullPoolRejectsTheTaskAndNotTheHandler) {
  std::atomic<int> steps = 0;
  const auto step = [&steps] { ++steps; };
  millrace::thread_pool_executor pool({.max_threads = 1, .queue_capacity = millrace::handoff});
  blocker stuck(pool);

  const auto hand_over = [&] {
    asio::post(pool, step);  // A handler: always accepted.
    pool.execute(step);      // A task: throws rejected_execution if the pool is full.
  };

  EXPECT_THROW(hand_over(), millrace::rejected_execution);
  stuck.open();
  pool.join();
  EXPECT_EQ(steps, 1);
}

TEST(TasksPage, Submitting) {
  asio::io_context io;
  millrace::thread_pool_executor pool(1);

  const auto sum = [&pool]() -> asio::awaitable<int> {
    const int first = co_await pool.submit(answer, asio::use_awaitable);  // In a coroutine.
    millrace::future<int> later = pool.submit({.name = "answer"}, answer);
    const int second = later.get();  // Elsewhere. This blocks the thread.
    co_return first + second;
  };

  EXPECT_EQ(run(io, sum()), 84);
}

TEST(TasksPage, Callback) {
  std::vector<std::string> replies;
  asio::io_context io;
  millrace::thread_pool_executor pool(1);
  const auto reply = [&](std::string text) {
    EXPECT_TRUE(io.get_executor().running_in_this_thread());
    replies.push_back(std::move(text));
  };

  const auto ask = [&] {
    const auto on_done = [&reply](const std::exception_ptr& error, int value) {
      try {
        if (error) std::rethrow_exception(error);
        reply(std::to_string(value));
      } catch (const millrace::rejected_execution&) {
        reply("busy");
      } catch (const std::exception&) {
        reply("failed");
      }
    };
    pool.submit(answer, asio::bind_executor(io, on_done));  // on_done runs on the thread of `io`.

    io.restart();
    io.run();
  };

  ask();
  pool.shutdown();
  ask();
  EXPECT_EQ(replies, (std::vector<std::string>{"42", "busy"}));
}

TEST(TasksPage, Exceptions) {
  std::atomic<int> logged = 0;
  const auto log_exception = [&logged](const std::exception_ptr& /*error*/) { ++logged; };
  const auto fail = [] { throw std::runtime_error("no such file"); };

  millrace::thread_pool_executor pool({.on_uncaught = log_exception});
  millrace::future<void> result = pool.submit(fail);  // result.get() rethrows.
  pool.execute(fail);                                 // log_exception gets it.

  pool.join();
  EXPECT_THROW(result.get(), std::runtime_error);
  EXPECT_EQ(logged, 1);
}

std::string download(const std::string& url) {
  if (url == "slow") millrace::this_task::sleep_for(1h);
  return "the page";
}

asio::awaitable<std::string> fetch_in_time(millrace::thread_pool_executor& pool, std::string url) {
  auto fetch = [url] { return download(url); };  // Owns what it uses.
  try {
    co_return co_await pool.submit({.timeout = 2s}, std::move(fetch), asio::use_awaitable);
  } catch (const millrace::rejected_execution&) {
    co_return "busy";
  } catch (const boost::system::system_error& error) {
    if (error.code() != asio::error::timed_out) throw;
    co_return "too slow";
  }
}

TEST(TasksPage, Timeout) {
  asio::io_context io;
  const auto clock = std::make_shared<millrace::manual_clock>();
  millrace::thread_pool_executor pool({.clock = clock});
  EXPECT_EQ(run(io, fetch_in_time(pool, "fast")), "the page");

  auto slow = asio::co_spawn(io, fetch_in_time(pool, "slow"), asio::use_future);
  io.restart();
  io.poll();
  ASSERT_TRUE(pool.wait_quiescent(patience));
  clock->advance(2s);
  io.run();
  EXPECT_EQ(slow.get(), "too slow");

  pool.shutdown();
  EXPECT_EQ(run(io, fetch_in_time(pool, "fast")), "busy");
}

TEST(TasksPage, WaitingInsideATask) {
  millrace::thread_pool_executor pool(1);
  millrace::future<int> outer = pool.submit([&pool] { return pool.submit(answer).get() + 1; });

  EXPECT_EQ(outer.get(), 43);
}

TEST(TasksPage, CoroutineTask) {
  millrace::thread_pool_executor pool(1);

  millrace::future<int> result = pool.submit([]() -> asio::awaitable<int> {
    asio::steady_timer timer(co_await asio::this_coro::executor, 1ms);
    co_await timer.async_wait(asio::use_awaitable);  // The worker is free meanwhile.
    co_return 42;
  });

  EXPECT_EQ(result.get(), 42);
}

asio::awaitable<void> serve(millrace::thread_pool_executor& pool) {
  co_await pool.submit(answer, asio::use_awaitable);
}

TEST(SocketsPage, Run) {
  millrace::thread_pool_executor pool({.core_threads = 4, .queue_capacity = 100});
  asio::co_spawn(asio::make_strand(pool), serve(pool), [&](const std::exception_ptr& error) {
    // This rejects new tasks, so it must wait until the last request has been answered.
    pool.shutdown();
    if (error) std::rethrow_exception(error);
  });
  pool.run();  // Returns when the pool has terminated.

  EXPECT_EQ(pool.stats().completed, 1U);
}

TEST(SocketsPage, IoContext) {
  millrace::thread_pool_executor pool(1);
  bool fired = false;

  asio::io_context& io = pool.get_io_context();
  asio::steady_timer timer(io, 1ms);
  timer.async_wait([&](boost::system::error_code /*outcome*/) { fired = true; });
  pool.join();  // Waits for the timer.

  EXPECT_TRUE(fired);
}

TEST(LimitsPage, APoolThatFindsItsSize) {
  millrace::thread_pool_executor pool({.max_threads = 256, .grow = millrace::growth::adaptive});

  EXPECT_EQ(pool.dump().sizing->reason, millrace::sizing_reason::no_backlog);
}

TEST(LoadPage, MarkingACallThatBlocks) {
  std::latch answered(1);
  const auto ask_database = [&] {
    answered.wait();
    return 42;
  };

  millrace::thread_pool_executor pool({.core_threads = 1, .max_threads = 16});
  auto reply = pool.submit([&] { return millrace::this_task::blocking([&] { return ask_database(); }); });

  pool.execute([&] { answered.count_down(); });
  EXPECT_EQ(reply.get(), 42);
}

TEST(LimitsPage, Resizing) {
  millrace::thread_pool_executor pool({.core_threads = 2, .max_threads = 8, .queue_capacity = 100});

  EXPECT_EQ(pool.config().keep_alive, 1min);

  pool.reconfigure({.core_threads = 16, .max_threads = 32});

  EXPECT_EQ(pool.config().core_threads, 16U);
  EXPECT_EQ(pool.config().queue_capacity, 100U);
}

TEST(LimitsPage, TheDestructorFinishesTheQueuedTasks) {
  std::atomic<int> steps = 0;
  {
    asio::io_context io;                  // Outlives the pool, as must any data that tasks refer to.
    millrace::thread_pool_executor pool;  // Outlives what is built on it.
    const auto strand = asio::make_strand(pool);

    asio::post(strand, [&steps] { ++steps; });
    pool.submit([&steps] { ++steps; }, asio::bind_executor(io, [](const std::exception_ptr& /*error*/) {}));
  }
  EXPECT_EQ(steps, 2);
}

TEST(LoadPage, Priorities) {
  std::string order;
  const auto rebuild_index = [&order] { order += "index "; };
  const auto answer_customer = [&order] { order += "customer "; };

  millrace::thread_pool_executor pool({.core_threads = 1, .queue = millrace::queues::priority()});

  blocker stuck(pool);
  pool.execute({.priority = -1, .max_wait = 1min}, rebuild_index);
  pool.execute({.priority = 10}, answer_customer);  // Overtakes the other, if that is still queued.

  stuck.open();
  pool.join();
  EXPECT_EQ(order, "customer index ");
}

TEST(LoadPage, SheddingDropsNothingFromAnIdlePool) {
  millrace::thread_pool_executor pool({.shedding = millrace::shedding_options{.target = 20ms}});

  EXPECT_EQ(pool.submit(answer).get(), 42);
}

TEST(ObservingPage, CountAndTime) {
  std::ostringstream log;
  const auto clock = std::make_shared<millrace::manual_clock>();
  millrace::thread_pool_executor pool({.max_threads = 1, .clock = clock, .timing = true});
  const blocker stuck(pool);
  pool.execute(answer);

  const millrace::pool_stats now = pool.stats();
  log << now.active_threads << " busy, " << now.queue_size << " waiting, " << now.rejected << " rejected";
  const std::chrono::nanoseconds p99 = pool.timing().queue_wait.quantile(0.99);

  EXPECT_EQ(log.str(), "1 busy, 1 waiting, 0 rejected");
  EXPECT_LE(p99, 1us);
}

class newest_first final : public millrace::task_queue {
 public:
  void push(millrace::task work) override {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(work));
  }

  millrace::task try_pop() override {
    const std::lock_guard lock(mutex_);
    if (tasks_.empty()) return {};
    millrace::task newest = std::move(tasks_.back());
    tasks_.pop_back();
    return newest;
  }

  void purge() override {
    std::vector<millrace::task> spent;  // Destroyed after the unlock, since that can run a user's destructor.
    const std::lock_guard lock(mutex_);
    spent.reserve(tasks_.size());
    for (millrace::task& work : tasks_) {
      if (work.spent()) spent.push_back(std::move(work));
    }
    std::erase_if(tasks_, [](const millrace::task& work) { return !work; });
  }

 private:
  std::mutex mutex_;
  std::vector<millrace::task> tasks_;
};

TEST(AdmissionPage, AQueueOfYourOwn) {
  std::string order;

  const auto make_queue = [] { return std::make_unique<newest_first>(); };
  millrace::thread_pool_executor pool({.max_threads = 1, .queue = make_queue});

  blocker stuck(pool);
  pool.execute([&order] { order += 'a'; });
  pool.submit([&order] { order += 'b'; }).cancel();
  pool.execute([&order] { order += 'c'; });
  pool.purge();
  stuck.open();
  pool.join();
  EXPECT_EQ(order, "ca");
}

asio::awaitable<int> status_of_request(millrace::thread_pool_executor& pool) {
  const millrace::task_options options{.name = "request", .max_wait = 200ms};
  try {
    co_await pool.submit(options, answer, asio::use_awaitable);
    co_return 200;
  } catch (const millrace::rejected_execution&) {
    co_return 503;  // Refused, or not started within 200 ms. Either way it never ran.
  }
}

TEST(LimitsPage, RefusalAndExpiry) {
  asio::io_context io;
  const auto clock = std::make_shared<millrace::manual_clock>();
  millrace::thread_pool_executor pool({.max_threads = 1, .queue_capacity = 1, .clock = clock});
  EXPECT_EQ(run(io, status_of_request(pool)), 200);

  const blocker stuck(pool);
  auto queued = asio::co_spawn(io, status_of_request(pool), asio::use_future);
  auto refused = asio::co_spawn(io, status_of_request(pool), asio::use_future);
  io.restart();
  io.poll();
  clock->advance(200ms);
  io.run();
  EXPECT_EQ(queued.get(), 503);
  EXPECT_EQ(refused.get(), 503);
  EXPECT_EQ(pool.stats().rejected, 1U);
  EXPECT_EQ(pool.stats().expired, 1U);
}

TEST(LimitsPage, Backpressure) {
  std::atomic<int> total = 0;
  const auto store = [&total](int record) { total += record; };
  const std::vector<int> records(1000, 1);
  asio::io_context io;
  millrace::thread_pool_executor pool({.max_threads = 1, .queue_capacity = 1});

  const auto produce = [&]() -> asio::awaitable<void> {
    for (const int record : records) {
      auto job = [&store, record] { store(record); };
      co_await pool.async_execute(job, asio::use_awaitable);  // Resumes once the task is admitted.
    }
  };

  run(io, produce());
  pool.join();
  EXPECT_EQ(total, 1000);
  EXPECT_EQ(pool.stats().rejected, 0U);
}

TEST(LoadPage, CustomPolicy) {
  millrace::thread_pool_executor spare(1);
  const auto spill = [&spare](millrace::task work, boost::system::error_code why) {
    if (why != millrace::errc::saturated || !work.key().empty()) throw millrace::rejected_execution(why);
    spare.execute(std::move(work));
  };
  millrace::thread_pool_executor pool({.on_full = millrace::rejection::custom(spill)});

  pool.reconfigure({.core_threads = 1, .max_threads = 1, .queue_capacity = millrace::handoff});
  const blocker stuck(pool);
  EXPECT_TRUE(pool.submit([&spare] { return spare.get_executor().running_in_this_thread(); }).get());
  EXPECT_THROW(pool.execute({.key = "a"}, answer), millrace::rejected_execution);
  spare.shutdown();
  EXPECT_THROW(pool.submit(answer), millrace::rejected_execution);
  pool.shutdown();
  EXPECT_THROW(pool.execute(answer), millrace::rejected_execution);
}

TEST(LoadPage, BoundedStrand) {
  int answered = 0;
  bool dropped = false;
  const auto reply = [&answered] { ++answered; };
  const auto drop_client = [&dropped] { dropped = true; };
  millrace::thread_pool_executor pool(1);
  blocker stuck(pool);

  const millrace::bounded_strand session(pool, 16);
  for (int request = 0; request < 17; ++request) {
    if (session.try_execute(reply)) drop_client();  // 16 replies are already waiting.
  }

  stuck.open();
  pool.join();
  EXPECT_EQ(answered, 16);
  EXPECT_TRUE(dropped);
}

TEST(TasksPage, StopToken) {
  std::latch started(1);
  int steps = 0;
  const auto improve = [&](int /*best*/) {
    if (++steps == 1) started.count_down();
    return 7;
  };
  millrace::thread_pool_executor pool(1);

  millrace::future<int> search = pool.submit([&improve](const std::stop_token& stop) {
    int best = 0;
    while (!stop.stop_requested()) best = improve(best);
    return best;
  });

  started.wait();
  EXPECT_FALSE(search.cancel());
  EXPECT_EQ(search.get(), 7);
}

TEST(TasksPage, RacingATimer) {
  asio::io_context io;
  millrace::thread_pool_executor pool(1);
  const blocker stuck(pool);

  const auto race = [&](std::chrono::milliseconds limit) -> asio::awaitable<bool> {
    using namespace asio::experimental::awaitable_operators;
    constexpr auto token = asio::as_tuple(asio::use_awaitable);
    asio::steady_timer timer(io, limit);
    const auto first = co_await (pool.submit(answer, token) || timer.async_wait(token));
    const bool too_slow = first.index() == 1;

    co_return too_slow;
  };

  EXPECT_TRUE(run(io, race(1ms)));
  EXPECT_EQ(pool.stats().cancelled, 1U);
  pool.shutdown();
  EXPECT_FALSE(run(io, race(patience)));
}

TEST(ShutdownPage, Gracefully) {
  millrace::thread_pool_executor pool(1);
  const millrace::future<int> result = pool.submit(answer);

  const bool finished = pool.shutdown_gracefully(10s);
  if (!finished && !pool.await_termination(1s)) std::_Exit(1);  // A task is stuck.

  EXPECT_TRUE(finished);
  EXPECT_TRUE(result.ready());
}

TEST(ShutdownPage, FromAHandlerOnThePool) {
  millrace::thread_pool_executor pool(1);
  const millrace::future<int> result = pool.submit(answer);

  asio::post(pool, [&pool] {
    pool.async_shutdown(10s, [](boost::system::error_code too_late) {
      if (too_late) std::_Exit(1);
    });
  });

  pool.run();
  EXPECT_TRUE(result.ready());
}

TEST(ShutdownPage, ReturnedTasks) {
  std::atomic<int> steps = 0;
  millrace::thread_pool_executor successor(2);
  millrace::thread_pool_executor pool(1);
  pool.execute({.key = "a"}, [&steps] {
    ++steps;
    static_cast<void>(millrace::this_task::sleep_for(patience));
    std::this_thread::sleep_for(20ms);  // The next has its chance to be early.
    ++steps;
  });
  auto result = pool.submit({.key = "a"}, [&steps] { return steps.load(); });
  ASSERT_TRUE(millrace::test::eventually([&] { return steps == 1; }));

  std::vector<millrace::task> unstarted = pool.shutdown_now();
  const bool all_ended = pool.await_termination(10s);
  for (millrace::task& next : unstarted) {
    if (all_ended || next.key().empty()) successor.execute(std::move(next));
  }

  EXPECT_EQ(result.get(), 2);
}

TEST(RetryExample, AFullPoolRefusesALaterAttempt) {
  asio::io_context io;
  millrace::scheduled_thread_pool_executor pool({.core_threads = 1, .max_threads = 1});
  const gate stuck;
  const auto fill_and_fail = [&]() -> std::string {
    pool.execute(stuck.waiter());
    pool.reconfigure({.queue_capacity = millrace::handoff});
    throw std::runtime_error("connection refused");
  };
  EXPECT_EQ(millrace::test::error_thrown_by([&] { run(io, retry_with_backoff(pool, fill_and_fail)); }),
            millrace::errc::saturated);
}

TEST(SchedulingPage, Delay) {
  millrace::scheduled_thread_pool_executor pool({.name = "timers", .core_threads = 1, .max_threads = 4});
  millrace::future<int> soon = pool.schedule(5ms, answer);
  millrace::future<int> later = pool.schedule(std::chrono::steady_clock::now() + 1h, answer);

  EXPECT_EQ(soon.get(), 42);
  EXPECT_TRUE(later.cancel());
}

TEST(Heartbeat, BeatsOnceAMinute) {
  std::atomic<int> beats = 0;
  const auto clock = std::make_shared<millrace::manual_clock>();
  millrace::scheduled_thread_pool_executor pool({.clock = clock});
  const millrace::scoped_periodic heart = pool.schedule_at_fixed_rate(1min, 1min, [&beats] { ++beats; });

  clock->advance(59s);
  ASSERT_TRUE(pool.wait_idle(20s));  // Real time, and only a guard against a hang.
  EXPECT_EQ(beats, 0);

  clock->advance(1h);
  ASSERT_TRUE(pool.wait_idle(20s));
  EXPECT_EQ(beats, 60);
}

// What the page on asio::thread_pool says that the executor lacks.
using executor = millrace::thread_pool_executor::executor_type;
static_assert(!asio::can_require_v<executor, asio::execution::allocator_t<std::allocator<int>>>);

}  // namespace
