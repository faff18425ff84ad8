// The core of the first release. Never edit a test here to suit a change in the library.

// Every header that it had.
#include <millrace/bounded_strand.hpp>
#include <millrace/clock.hpp>
#include <millrace/dump.hpp>
#include <millrace/duration.hpp>
#include <millrace/errors.hpp>
#include <millrace/future.hpp>
#include <millrace/millrace.hpp>
#include <millrace/observer.hpp>
#include <millrace/options.hpp>
#include <millrace/periodic.hpp>
#include <millrace/pool_control.hpp>
#include <millrace/presets.hpp>
#include <millrace/queues.hpp>
#include <millrace/rejection.hpp>
#include <millrace/scheduled_thread_pool_executor.hpp>
#include <millrace/stats.hpp>
#include <millrace/task.hpp>
#include <millrace/task_options.hpp>
#include <millrace/this_task.hpp>
#include <millrace/thread_pool_executor.hpp>
#include <millrace/threads.hpp>

#include <gtest/gtest.h>
#include <atomic>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <chrono>
#include <deque>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace {

namespace asio = boost::asio;
using namespace millrace;
using namespace std::chrono_literals;
using boost::system::error_code;

constexpr auto patience = 60s;

// Nearly every task has this one type, which keeps the file quick to compile.
using job = std::function<int()>;
const job answer = [] { return 42; };
const job fail = []() -> int { throw std::runtime_error("failed"); };

/// Occupies one worker until it is released, destroyed or asked to stop.
class busy_worker {
 public:
  explicit busy_worker(thread_pool_executor& pool) {
    const auto started = std::make_shared<std::promise<void>>();
    const job sleep = [started] {
      started->set_value();
      return !this_task::sleep_for(24h) && this_task::stop_token().stop_requested() ? 1 : 0;
    };
    outcome_ = pool.submit({.name = "busy"}, sleep);
    started->get_future().wait();
  }
  ~busy_worker() { outcome_.cancel(); }

  void release() {
    EXPECT_FALSE(outcome_.cancel());
    EXPECT_EQ(outcome_.get(), 1);
  }

 private:
  future<int> outcome_;
};

error_code error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const boost::system::system_error& error) {
    return error.code();
  }
  return {};
}

error_code error_of(future<int>& result) {
  return error_of([&] { result.get(); });
}

static_assert(handoff == 0 && unbounded == SIZE_MAX && thread_limit == 65'536 && task::inline_size == 48);
static_assert(std::is_same_v<time_point, std::chrono::steady_clock::time_point>);
static_assert(std::is_base_of_v<asio::execution_context, thread_pool_executor> &&
              std::is_base_of_v<pool_control, thread_pool_executor> &&
              std::is_base_of_v<boost::system::system_error, rejected_execution>);
static_assert(task_function<job> && task_function<void (*)(std::stop_token)> && !task_function<int>);
static_assert(std::is_same_v<task_result_t<asio::awaitable<int> (*)()>, future<int>::value_type>);
static_assert(joinable_thread<std::thread> && joinable_thread<thread_handle>);

/// Whether the enumerators have consecutive values, since a program may have stored them as numbers.
template <class... Enum>
constexpr bool numbered_from(int first, Enum... values) {
  return ((static_cast<int>(values) == first++) && ...);
}
static_assert(numbered_from(1, errc::saturated, errc::shut_down, errc::no_thread, errc::evicted,
                            errc::expired, errc::would_deadlock));
static_assert(numbered_from(0, run_state::running, run_state::shutdown, run_state::stop, run_state::tidying,
                            run_state::terminated));
static_assert(numbered_from(0, rejection_kind::abort, rejection_kind::caller_runs, rejection_kind::discard,
                            rejection_kind::discard_oldest, rejection_kind::wait, rejection_kind::custom));
static_assert(numbered_from(0, growth::queue_first, growth::eager));
static_assert(numbered_from(0, missed_runs::catch_up, missed_runs::coalesce));
static_assert(numbered_from(0, worker_state::running, worker_state::searching, worker_state::parked));
static_assert(numbered_from(0, trouble::long_task, trouble::stalled_backlog, trouble::handler_backlog));

/// Compiles only while each function has no overload, so that `std::bind` and `std::thread` can take it.
template <class... Pointer>
constexpr bool addressable(Pointer... /*functions*/) {
  return true;
}
using pool_type = thread_pool_executor;
static_assert(addressable(&pool_type::get_executor, &pool_type::bounded_executor, &pool_type::shutdown,
                          &pool_type::join, &pool_type::stop, &pool_type::shutdown_now,
                          &pool_type::shutdown_gracefully, &pool_type::await_termination,
                          &pool_type::wait_idle, &pool_type::shutdown_token, &pool_type::is_shutdown,
                          &pool_type::is_terminated, &pool_type::prestart_core_thread,
                          &pool_type::prestart_core_threads, &pool_type::purge, &pool_type::name,
                          &pool_type::config, &pool_type::reconfigure, &pool_type::stats, &pool_type::timing,
                          &pool_type::dump, &weak_pool::lock));
static_assert(addressable(&future<int>::get, &future<int>::wait, &future<int>::wait_for, &future<int>::ready,
                          &future<int>::cancel, &future<int>::valid, &periodic::cancel, &periodic::runs,
                          &periodic::next_run, &periodic::finished, &scoped_periodic::release,
                          &manual_clock::advance, &bounded_strand::size, &task::operator()));
static_assert(addressable(&presets::fixed, &presets::single, &presets::cached, &presets::work_stealing,
                          &presets::cpu_bound, &presets::io_bound, &queues::fifo, &queues::priority,
                          &queues::work_stealing, &rejection::abort, &rejection::caller_runs,
                          &rejection::discard, &rejection::discard_oldest, &native_threads, &available_cpus,
                          &this_task::stop_token, &this_task::sleep_for, &error_category, &make_error_code));

template <class Result, class Argument>
Result text_of(std::type_identity_t<Argument> value) {
  Result (*const overload)(Argument) = &to_string;
  return overload(value);
}

TEST(FirstRelease, OverloadsChosenByType) {
  EXPECT_EQ((text_of<std::string_view, run_state>(run_state::tidying)), "tidying");
  EXPECT_EQ((text_of<std::string_view, worker_state>(worker_state::parked)), "parked");
  EXPECT_EQ((text_of<std::string_view, trouble>(trouble::long_task)), "long_task");
  EXPECT_EQ((text_of<std::string_view, growth>(growth::eager)), "eager");
  EXPECT_EQ((text_of<std::string_view, rejection_kind>(rejection_kind::discard)), "discard");
  EXPECT_TRUE((text_of<std::string, const pool_dump&>({.name = "a"})).starts_with("pool \"a\""));
  EXPECT_TRUE((text_of<std::string, const watchdog_report&>({.pool = "a"})).starts_with("pool \"a\""));

  rejection_policy (*const wait)() = &rejection::wait;
  rejection_policy (*const wait_up_to)(any_duration) = &rejection::wait;
  EXPECT_TRUE(wait().kind() == rejection_kind::wait && wait_up_to(1.5s).timeout() == 1500ms);
  EXPECT_TRUE(any_duration(-1s).checked("length") == 0s);

  future<int> (pool_type::* const submit)(const job&, std::source_location) const = &pool_type::submit;
  const thread_pool_executor pool(1);
  EXPECT_EQ((pool.*submit)(answer, std::source_location::current()).get(), 42);
}

TEST(FirstRelease, PoolOptions) {
  const pool_options defaults;
  EXPECT_TRUE(defaults.keep_alive == 60s && defaults.queue_capacity == 1024 && !defaults.allow_core_timeout &&
              defaults.on_full == rejection::abort() && defaults.grow == growth::queue_first &&
              defaults.max_waiters == 65'536 && defaults.max_coroutines == 65'536 && !defaults.timing);

  const pool_options old{"old",
                         1,
                         2,
                         3s,
                         true,
                         4,
                         queues::fifo(),
                         rejection::discard(),
                         growth::eager,
                         native_threads(),
                         [](std::exception_ptr) {},
                         {std::make_shared<observer>()},
                         [](task body) { return body; },
                         std::make_shared<manual_clock>(),
                         5,
                         6,
                         true,
                         watchdog_options{7s, 8s, 9, [](const watchdog_report&) {}},
                         shedding_options{1s, 2s}};
  const auto [long_task, stalled_backlog, handler_backlog, on_report] =
      std::tie(old.watchdog->long_task, old.watchdog->stalled_backlog, old.watchdog->handler_backlog,
               old.watchdog->on_report);
  const auto [target, interval] = *old.shedding;
  EXPECT_TRUE(old.watchdog->long_task == 7s && old.watchdog->stalled_backlog == 8s &&
              old.shedding->target == 1s);
  thread_pool_executor pool({.name = old.name,
                             .core_threads = old.core_threads,
                             .max_threads = old.max_threads,
                             .keep_alive = old.keep_alive,
                             .allow_core_timeout = old.allow_core_timeout,
                             .queue_capacity = old.queue_capacity,
                             .queue = old.queue,
                             .on_full = old.on_full,
                             .grow = old.grow,
                             .threads = old.threads,
                             .on_uncaught = old.on_uncaught,
                             .observers = old.observers,
                             .decorate = old.decorate,
                             .clock = old.clock,
                             .max_waiters = old.max_waiters,
                             .max_coroutines = old.max_coroutines,
                             .timing = old.timing,
                             .watchdog = watchdog_options{.long_task = long_task,
                                                          .stalled_backlog = stalled_backlog,
                                                          .handler_backlog = handler_backlog,
                                                          .on_report = on_report},
                             .shedding = shedding_options{.target = target, .interval = interval}});

  const auto [name, core, max, keep_alive, core_timeout, capacity, on_full, grow, threads, waiters,
              coroutines, timing] = pool.config();
  const pool_config config{name,    core, max,     keep_alive, core_timeout, capacity,
                           on_full, grow, threads, waiters,    coroutines,   timing};
  EXPECT_TRUE(config.name == "old" && config.core_threads == 1 && config.max_threads == 2 &&
              config.keep_alive == 3s && config.allow_core_timeout && config.queue_capacity == 4 &&
              config.on_full == rejection::discard() && config.grow == growth::eager && config.threads &&
              config.max_waiters == 5 && config.max_coroutines == 6 && config.timing);

  const pool_update update{2, 3, 4s, false, 5, rejection::abort(), growth::queue_first, native_threads()};
  pool.reconfigure({.core_threads = update.core_threads,
                    .max_threads = update.max_threads,
                    .keep_alive = update.keep_alive,
                    .allow_core_timeout = update.allow_core_timeout,
                    .queue_capacity = update.queue_capacity,
                    .on_full = update.on_full,
                    .grow = update.grow,
                    .threads = update.threads});
  EXPECT_TRUE(pool.config().core_threads == 2 && pool.config().max_threads == 3 &&
              pool.config().queue_capacity == 5);
  EXPECT_THROW(pool.reconfigure({.core_threads = 9}), std::invalid_argument);

  EXPECT_TRUE(presets::fixed(3).core_threads == 3U && presets::single().max_threads == 1U &&
              presets::cached(5).queue_capacity == handoff && presets::work_stealing(2).max_threads == 2U &&
              presets::work_stealing().max_threads == available_cpus() &&
              presets::cpu_bound().max_threads == available_cpus() &&
              presets::io_bound(1).max_threads == 2 * available_cpus());
}

TEST(FirstRelease, EverySpellingOfTaskOptions) {
  struct urgent {
    operator task_options() const { return {.name = "name", .priority = 1}; }
  };
  const std::string name = "name";
  const std::string_view view = name;
  const task_options options{"name", 1, 1h, 2h};
  EXPECT_TRUE(options.max_wait == 1h && options.timeout == 2h);

  thread_pool_executor pool({.max_threads = 1, .queue = queues::priority()});
  const busy_worker busy(pool);
  pool.execute({}, answer);
  pool.execute(options, answer);
  pool.execute(urgent(), answer);
  pool.execute(task_options{.name = name, .priority = 1}, answer);
  pool.execute({"name", 1, 1h, std::nullopt}, answer);
  pool.execute({.name = name, .priority = 1, .max_wait = 1h, .timeout = {}}, answer);
  pool.execute({.name = {"name"}, .priority = 1}, answer);
#ifdef __clang__
  pool.execute({.name{view}, .priority = 1}, answer);
#else  // GCC 12 does not compile that against the first release.
  pool.execute({.name = std::string{view}, .priority = 1}, answer);
#endif
  pool.execute({.name = {view.data(), view.size()}, .priority = 1}, answer);
  pool.execute({.name = {view.begin(), view.end()}, .priority = 1}, answer);
  pool.execute({.name = {"name and more", 4}, .priority = 1}, answer);
  EXPECT_FALSE(pool.try_execute({.name = name + "", .priority = 1}, answer));
  const auto here = std::source_location::current();
  future<int> result = pool.submit(options, answer, here);

  std::vector<task> unstarted = pool.shutdown_now();
  ASSERT_EQ(unstarted.size(), 13U);
  EXPECT_EQ(unstarted.back().name(), "");
  unstarted.pop_back();
  for (const task& work : unstarted)
    EXPECT_TRUE(work.name() == "name" && work.priority() == 1 && !work.spent());
  EXPECT_EQ(unstarted.back().origin().line(), here.line());
  unstarted.back()();
  EXPECT_FALSE(unstarted.back());
  EXPECT_EQ(result.get(), 42);
}

TEST(FirstRelease, FuturesAndBatches) {
  thread_pool_executor pool(2);
  EXPECT_TRUE(pool.prestart_core_thread());
  EXPECT_EQ(pool.prestart_core_threads(), 1U);

  future<int> result;
  EXPECT_FALSE(result.valid());
  result = pool.bounded_executor().submit(answer);
  result.wait();
  EXPECT_TRUE(result.ready() && result.wait_for(0s) && !result.cancel());
  EXPECT_EQ(result.get(), 42);
  EXPECT_THROW(result.get(), std::future_error);
  EXPECT_THROW(pool.submit(job()), std::invalid_argument);

  const std::vector<job> jobs{fail, answer};
  EXPECT_THROW(pool.invoke_all(jobs)[0].get(), std::runtime_error);
  EXPECT_EQ(pool.invoke_all(jobs, patience)[1].get(), 42);
  EXPECT_EQ(pool.invoke_any(jobs), 42);
  EXPECT_EQ(pool.invoke_any(jobs, patience), 42);

  const job join = [&pool] { return error_of([&] { pool.join(); }).value(); };
  EXPECT_EQ(error_code(pool.submit(join).get(), error_category()), make_error_code(errc::would_deadlock));
  EXPECT_TRUE(pool.shutdown_gracefully(patience));
  EXPECT_TRUE(pool.shutdown_token().stop_requested() && pool.is_shutdown() && pool.is_terminated());
}

TEST(FirstRelease, HowTasksEnd) {
  const auto clock = std::make_shared<manual_clock>();
  thread_pool_executor pool({.max_threads = 1, .queue_capacity = 1, .clock = clock});
  const busy_worker busy(pool);

  future<int> oldest = pool.submit(answer);
  EXPECT_THROW(pool.execute(answer), rejected_execution);
  EXPECT_EQ(pool.try_execute(answer), errc::saturated);
  pool.reconfigure({.on_full = rejection::wait(1ms)});
  EXPECT_THROW(pool.execute(answer), rejected_execution);
  pool.reconfigure({.on_full = rejection::caller_runs()});
  EXPECT_EQ(pool.submit(answer).get(), 42);
  pool.reconfigure({.on_full = rejection::discard()});
  future<int> result = pool.submit(answer);
  EXPECT_EQ(error_of(result), errc::saturated);

  const rejection_policy run_here = rejection::custom([](task work, error_code /*why*/) { work(); });
  const rejection_policy::handler* const function = run_here.function();
  EXPECT_NE(function, nullptr);
  pool.reconfigure({.on_full = run_here});
  EXPECT_EQ(pool.submit(answer).get(), 42);

  pool.reconfigure({.on_full = rejection::discard_oldest()});
  result = pool.submit(answer);
  EXPECT_EQ(error_of(oldest), errc::evicted);
  EXPECT_TRUE(result.cancel());
  EXPECT_EQ(error_of(result), asio::error::operation_aborted);
  pool.purge();

  pool.reconfigure({.queue_capacity = 3});
  future<int> late = pool.submit({.max_wait = 1s}, answer);
  future<int> slow = pool.submit({.timeout = 1s}, answer);
  clock->advance(1s);
  EXPECT_EQ(error_of(late), errc::expired);
  EXPECT_EQ(error_of(slow), asio::error::timed_out);

  result = pool.submit(answer);
  pool.stop();
  EXPECT_EQ(error_of(result), errc::shut_down);
  ASSERT_TRUE(pool.await_termination(patience));
  const pool_stats stats = pool.stats();
  EXPECT_TRUE(stats.accepted == 6 && stats.completed == 1 && stats.rejected == 6 &&
              stats.ran_in_caller == 1 && stats.evicted == 1 && stats.expired == 2 && stats.cancelled == 1 &&
              stats.abandoned == 1);
}

asio::awaitable<int> coroutine_answer() { co_return 42; }

asio::awaitable<int> await_each_way(thread_pool_executor& pool) {
  const int with_token = co_await pool.submit(answer, asio::use_awaitable);
  const int without = co_await pool.submit(coroutine_answer);
  co_return with_token + without;
}

TEST(FirstRelease, CompletionTokens) {
  asio::io_context io;
  scheduled_thread_pool_executor pool(1);
  const bounded_strand strand(pool, 1);
  int sum = 0, successes = 0;
  const auto add = [&sum](std::exception_ptr error, int value) { sum += error ? 0 : value; };
  const auto on_result = [&] { return asio::bind_executor(io, add); };
  const auto note = [&successes](error_code error) { successes += error ? 0 : 1; };
  const auto on_code = [&] { return asio::bind_executor(io, note); };

  pool.submit(answer, on_result());
  pool.submit({.name = "named"}, answer, on_result());
  pool.submit(answer)(on_result());
  pool.schedule(1ms, answer, on_result());
  strand.submit(answer, on_result());
  asio::co_spawn(io, await_each_way(pool), add);
  pool.async_execute(answer, on_code());
  pool.async_execute({.priority = 1}, answer, on_code());
  io.run();
  pool.async_shutdown(patience, on_code());
  io.restart();
  io.run();
  EXPECT_EQ(sum, 7 * 42);
  EXPECT_EQ(successes, 3);
}

TEST(FirstRelease, Executors) {
  namespace execution = asio::execution;
  thread_pool_executor pool({.max_threads = 1, .queue_capacity = handoff});
  const thread_pool_executor::executor_type executor = pool.get_executor();
  const thread_pool_executor::bounded_executor_type bounded = pool.bounded_executor();
  EXPECT_TRUE(executor == pool.get_executor() && bounded == pool.bounded_executor());
  EXPECT_FALSE(executor.running_in_this_thread() || bounded.running_in_this_thread());
  EXPECT_EQ(&asio::query(executor, execution::context), &pool);
  static_assert(asio::can_query_v<decltype(executor), execution::allocator_t<void>> &&
                !asio::can_query_v<decltype(bounded), execution::context_t>);
  const auto has_properties = [](const auto& plain) {
    const decltype(plain) changed =
        asio::require(plain, execution::blocking.never, execution::relationship.continuation,
                      execution::outstanding_work.tracked);
    return asio::query(plain, execution::blocking) == execution::blocking.possibly &&
           asio::query(changed, execution::blocking) == execution::blocking.never &&
           asio::query(changed, execution::relationship) == execution::relationship.continuation &&
           asio::query(changed, execution::outstanding_work) == execution::outstanding_work.tracked;
  };
  EXPECT_TRUE(has_properties(executor) && has_properties(bounded));

  int runs = 0;
  const auto count = [&runs] { ++runs; };
  const bounded_strand strand(pool, 2);
  const bounded_strand::strand_type inner = strand.get_executor();
  busy_worker busy(pool);
  EXPECT_THROW(asio::post(bounded, count), rejected_execution);
  asio::post(pool, count);
  executor.execute(count);
  strand.execute(count);
  asio::post(strand, count);
  EXPECT_EQ(strand.try_execute(count), errc::saturated);
  EXPECT_TRUE(strand.size() == 2 && !strand.running_in_this_thread() && !inner.running_in_this_thread());
  busy.release();
  pool.shutdown();
  pool.join();
  EXPECT_EQ(runs, 4);
}

TEST(FirstRelease, Scheduling) {
  const auto [max_scheduled, run_delayed, run_periodic] = schedule_options{4, false, true};
  const auto [name, missed, continue_after_error] = periodic_options{"beat", missed_runs::coalesce, true};
  const auto clock = std::make_shared<manual_clock>();
  auto pool = std::make_unique<scheduled_thread_pool_executor>(
      pool_options{.max_threads = 1, .on_uncaught = [](std::exception_ptr) {}, .clock = clock},
      schedule_options{.max_scheduled = max_scheduled,
                       .run_delayed_after_shutdown = run_delayed,
                       .run_periodic_after_shutdown = run_periodic});

  future<int> soon = pool->schedule(1s, answer);
  future<int> later = pool->schedule(clock->now() + 1h, answer);
  scoped_periodic scoped = pool->schedule_at_fixed_rate(1s, 1s, answer);
  const periodic failing = pool->schedule_with_fixed_delay(
      1s, 1s, fail, {.name = name, .missed = missed, .continue_after_error = continue_after_error});
  EXPECT_THROW(pool->schedule(1s, answer), rejected_execution);
  clock->advance(3s);
  ASSERT_TRUE(pool->wait_idle(patience));
  EXPECT_EQ(soon.get(), 42);
  EXPECT_TRUE(scoped.runs() == 3 && failing.runs() == 1 && failing.next_run() == clock->now() + 1s);

  pool->shutdown();
  EXPECT_EQ(error_of(later), errc::shut_down);
  periodic released = scoped.release();
  EXPECT_TRUE(released.cancel());
  released.finished().get();
  const pool_dump dump = pool->dump();
  ASSERT_EQ(dump.periodic_tasks.size(), 1U);
  const periodic_snapshot& series = dump.periodic_tasks[0];
  EXPECT_TRUE(series.name == "beat" && series.origin.line() != 0 && series.period == 1s &&
              !series.fixed_rate && series.runs == 1 && series.due_in == 1s);

  const weak_pool weak(*pool);
  EXPECT_EQ(weak.lock()->name(), pool->name());
  std::unique_ptr<thread_pool_executor>(std::move(pool)).reset();
  EXPECT_FALSE(weak.lock());
}

class own_queue final : public task_queue {
 public:
  void push(task work) override {
    const std::lock_guard lock(mutex_);
    tasks_.push_back(std::move(work));
  }
  task try_pop() override {
    const std::lock_guard lock(mutex_);
    if (tasks_.empty()) return {};
    task oldest = std::move(tasks_.front());
    tasks_.pop_front();
    return oldest;
  }
  task try_evict() override { return try_pop(); }
  void purge() override {}
  void visit_oldest(const std::function<void(const task&)>& visit) override {
    const std::lock_guard lock(mutex_);
    if (!tasks_.empty()) visit(tasks_.front());
  }

 private:
  std::mutex mutex_;
  std::deque<task> tasks_;
};

class own_clock final : public clock_source {
 public:
  [[nodiscard]] time_point now() const noexcept override { return time_point(1h + seconds_.load() * 1s); }
  [[nodiscard]] time_point real_time_of(time_point deadline) const noexcept override {
    return deadline <= now() ? time_point() : time_point::max();
  }
  void tick() {
    ++seconds_;
    notify_jump();
  }

 private:
  std::atomic<int> seconds_ = 0;
};

struct own_observer final : observer {
  void before_execute(const task_info& work) override {
    const task_info copy{work.name, work.origin, work.is_handler};
    if (copy.name == "busy" && copy.origin.line() != 0 && !copy.is_handler) ++named;
  }
  void after_execute(const task_info& /*work*/, std::exception_ptr error) override {
    failed += error ? 1 : 0;
  }
  void on_dropped(const task_info& /*work*/, error_code reason) override {
    dropped += reason == errc::shut_down ? 1 : 0;
  }
  void on_thread_start() override { ++started; }
  void on_thread_exit() override { ++exited; }
  void on_terminated() override { ++terminated; }

  std::atomic<int> named = 0, failed = 0, dropped = 0, started = 0, exited = 0, terminated = 0;
};

TEST(FirstRelease, ExtensionPointsAndReports) {
  const auto clock = std::make_shared<own_clock>();
  const auto seen = std::make_shared<own_observer>();
  std::promise<watchdog_report> reported;
  thread_pool_executor pool(
      {.name = "old",
       .max_threads = 1,
       .queue = [] { return std::make_unique<own_queue>(); },
       .threads = [](std::string /*name*/, task body) { return std::thread(std::move(body)); },
       .observers = {seen},
       .clock = clock,
       .timing = true,
       .watchdog = watchdog_options{.long_task = 1ms,
                                    .stalled_backlog = std::nullopt,
                                    .on_report = [&](const watchdog_report& report) {
                                      reported.set_value(report);
                                    }}});
  busy_worker busy(pool);
  future<int> failure = pool.submit({.name = "next"}, fail);
  auto report = reported.get_future();
  while (report.wait_for(10ms) != std::future_status::ready) clock->tick();
  const watchdog_report given = report.get();
  const watchdog_report copy{given.kind, given.pool, given.worker, given.work, given.backlog};
  EXPECT_TRUE(copy.kind == trouble::long_task && copy.pool == "old" && copy.worker == "old-1" &&
              copy.work->name == "busy" && copy.backlog <= 1);

  const pool_dump dump = pool.dump();
  EXPECT_TRUE(dump.name == "old" && dump.stats.queue_size == 1 && dump.oldest_task->name == "next" &&
              !dump.oldest_handler);
  const worker_snapshot& first = dump.workers.at(0);
  const work_snapshot& work = *first.work;
  const worker_snapshot worker{first.name, first.state,
                               work_snapshot{work.name, work.origin, work.is_handler, work.elapsed}};
  EXPECT_TRUE(worker.name == "old-1" && worker.state == worker_state::running &&
              worker.work->name == "busy" && worker.work->origin.line() != 0 && !worker.work->is_handler &&
              worker.work->elapsed >= 1s);

  busy.release();
  pool.join();
  EXPECT_THROW(pool.execute(answer), rejected_execution);
  EXPECT_TRUE(seen->named == 1 && seen->failed == 1 && seen->dropped == 1 && seen->started == 1 &&
              seen->exited == 1 && seen->terminated == 1);
  const auto [queue_wait, run_time, handler_wait, handler_run_time] = pool.timing();
  const pool_timing timing{queue_wait, run_time, handler_wait, handler_run_time};
  EXPECT_TRUE(timing.queue_wait.count() == 2 && timing.run_time.quantile(1) >= 1s &&
              timing.handler_wait.count() == 0 && timing.handler_run_time.count() == 0);
  const auto& [buckets, sum] = timing.run_time;
  const histogram same{.buckets = buckets, .sum = sum};
  EXPECT_TRUE(same.buckets.size() == 28 && same.sum >= 1s);
  static_assert(histogram::bucket_count == 28 && histogram::upper_bound(1) == 2us);
}

TEST(FirstRelease, Threads) {
  const auto [stack_size, nice, cpus] = native_thread_options{1 << 20, std::nullopt, {}};
  const thread_factory factory = native_threads({.stack_size = stack_size, .nice = nice, .cpus = cpus});
  bool ran = false;
  thread_handle thread = factory("old", task([&ran] { ran = true; }));
  thread.join();
  EXPECT_TRUE(ran);

  thread_pool_executor pool(
      {.threads = [](std::string, task) -> std::thread { throw std::runtime_error("none"); }});
  EXPECT_EQ(pool.try_execute(answer), errc::no_thread);
}

// These have gained fields, at the end.
TEST(FirstRelease, ReportsMadeByPosition) {
  constexpr pool_stats stats{run_state::stop, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17};
  static_assert(stats.state == run_state::stop &&
                numbered_from(1, stats.pool_size, stats.largest_pool_size, stats.active_threads,
                              stats.queue_size, stats.pending_handlers, stats.scheduled, stats.accepted,
                              stats.completed, stats.failed, stats.rejected, stats.ran_in_caller,
                              stats.evicted, stats.expired, stats.cancelled, stats.abandoned,
                              stats.handlers_completed, stats.waiting_producers));
  const pool_dump dump{"old",
                       stats,
                       {},
                       work_snapshot{"task"},
                       work_snapshot{"handler"},
                       {periodic_snapshot{"beat", {}, 1s, true, 2, 3s}}};
  EXPECT_TRUE(dump.oldest_task->name == "task" && dump.oldest_handler->name == "handler" &&
              dump.periodic_tasks[0].runs == 2 && dump.periodic_tasks[0].due_in == 3s);
}

}  // namespace
