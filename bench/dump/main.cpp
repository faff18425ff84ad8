// What a dump of a huge backlog costs, and how long it holds up a thread that submits meanwhile.

#include <millrace/millrace.hpp>

#include <malloc.h>
#include <CLI/CLI.hpp>
#include <algorithm>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>
#include <cstddef>
#include <exception>
#include <functional>
#include <iomanip>
#include <iostream>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace {

namespace asio = boost::asio;
using namespace std::chrono_literals;
using pool_type = millrace::scheduled_thread_pool_executor;
using steady = std::chrono::steady_clock;
using milliseconds = std::chrono::duration<double, std::milli>;

void nothing() {}

asio::awaitable<void> sleep_for_a_day() {
  asio::steady_timer timer(co_await asio::this_coro::executor, 24h);
  co_await timer.async_wait(asio::use_awaitable);
}

struct backlog {
  const char* label;
  std::function<void(pool_type&, const std::string& number)> add_one;
};

std::vector<backlog> backlogs() {
  return {
      {"Suspended coroutines, each with its own name",
       [](pool_type& pool, const std::string& number) { pool.execute({.name = number}, sleep_for_a_day); }},
      {"Keys and tenants, each with a suspended holder and a task held back",
       [](pool_type& pool, const std::string& number) {
         pool.execute({.key = number, .tenant = number}, sleep_for_a_day);
         pool.execute({.key = number, .tenant = number}, nothing);
       }},
      {"Coroutines that await a task behind one key",
       [](pool_type& pool, const std::string& number) {
         if (number == "0") pool.execute({.key = "stuck"}, sleep_for_a_day);
         pool.execute([&pool]() -> asio::awaitable<void> {
           const millrace::task_options behind{.key = "stuck"};
           co_await pool.submit(behind, nothing, asio::as_tuple(asio::use_awaitable));
         });
       }},
      {"Periodic tasks",
       [](pool_type& pool, const std::string& number) {
         pool.schedule_at_fixed_rate(24h, 24h, nothing, {.name = number});
       }},
      {"Periodic tasks at wall-clock times", [](pool_type& pool, const std::string& number) {
         pool.schedule_by([](millrace::wall_time after) { return after + 24h; }, nothing, {.name = number});
       }}};
}

/// The longest that one submission takes while `meanwhile` runs. They pass the locks that a dump takes.
milliseconds longest_submission(pool_type& pool, const std::function<void()>& meanwhile) {
  milliseconds longest{};
  std::jthread submitter([&](const std::stop_token& stop) {
    for (std::size_t count = 0; !stop.stop_requested(); ++count) {
      const std::string name = "new " + std::to_string(count);
      const steady::time_point began = steady::now();
      pool.execute({.key = name, .tenant = name}, []() -> asio::awaitable<void> { co_return; });
      pool.schedule(1h, nothing).cancel();
      longest = std::max<milliseconds>(longest, steady::now() - began);
      std::this_thread::sleep_for(100us);
    }
  });
  meanwhile();
  submitter = {};
  return longest;
}

void measure(const backlog& kind, std::size_t size, int dumps) {
  pool_type pool({.core_threads = 1,
                  .queue_capacity = millrace::unbounded,
                  .queue = millrace::queues::fair(),
                  .max_coroutines = millrace::unbounded,
                  .timing = true});
  for (std::size_t count = 0; count < size; ++count) kind.add_one(pool, std::to_string(count));
  pool.submit(nothing).get();
  while (pool.stats().queue_size != pool.stats().held_back) std::this_thread::sleep_for(10ms);

  std::string text;
  steady::duration took{};
  const milliseconds with_dumps = longest_submission(pool, [&] {
    const steady::time_point began = steady::now();
    for (int dump = 0; dump < dumps; ++dump) {
      const steady::time_point dump_began = steady::now();
      text = to_string(pool.dump());
      took += steady::now() - dump_began;
      std::this_thread::sleep_until(began + (dump + 1) * 20ms);
    }
  });
  // What the machine alone does to a submitter.
  const milliseconds without =
      longest_submission(pool, [end = steady::now() + std::max<steady::duration>(took, dumps * 20ms)] {
        while (steady::now() < end) std::this_thread::yield();
      });
  std::cout << "| " << kind.label << " | " << std::ranges::count(text, '\n') << " | "
            << milliseconds(took / dumps).count() << " ms | " << with_dumps.count() << " ms | "
            << without.count() << " ms |\n"
            << std::flush;
  pool.stop();
}

}  // namespace

int main(int argc, char** argv) try {
  std::size_t size = 1'000'000;
  int dumps = 5;
  CLI::App flags("Dumps pools that have a huge backlog. A million coroutines need about 4 GiB.");
  flags.add_option("--size", size)->capture_default_str();
  flags.add_option("--dumps", dumps)->check(CLI::PositiveNumber)->capture_default_str();
  CLI11_PARSE(flags, argc, argv);

  std::cout << "| Backlog | Lines | A dump takes | Longest submission | Beside a busy thread instead "
               "|\n|---|---|---|---|---|\n"
            << std::fixed << std::setprecision(2);
  for (const backlog& kind : backlogs()) {
    measure(kind, size, dumps);
    malloc_trim(0);  // Or the next to allocate would pay for what this has freed.
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "bench_dump: " << error.what() << '\n';
  return 1;
}
