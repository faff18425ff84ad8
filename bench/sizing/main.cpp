// Takes one sample of a pool that finds its size, or of a fixed one, and prints "name value" lines.

#include <millrace/detail/pool_base.hpp>
#include <millrace/options.hpp>

#include <CLI/CLI.hpp>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <exception>
#include <functional>
#include <iostream>
#include <latch>
#include <map>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>

namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;
using seconds = std::chrono::duration<double>;
using pool_type = millrace::detail::task_pool;  // thread_pool_executor, less its Asio half.

struct settings {
  std::size_t workers = 2;
  bool adaptive = false;
  double length = 2;
};

millrace::pool_options options_for(const settings& given) {
  millrace::pool_options options{.core_threads = given.workers, .queue_capacity = millrace::unbounded};
  if (given.adaptive) {
    options.max_threads = 256;
    options.grow = millrace::growth::adaptive;
  }
  return options;
}

std::chrono::nanoseconds own_cpu_time() {
  timespec used{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
  return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

/// By the thread's own clock, so that being preempted makes it no shorter.
void compute() {
  for (const auto end = own_cpu_time() + 200us; own_cpu_time() < end;) {
  }
}

void compute_and_sleep() {
  compute();
  std::this_thread::sleep_for(3ms);
}

/// Keeps a backlog of `work` in the pool, and prints its size and progress at even steps.
void run_backlog(const millrace::pool_options& options, seconds length, const std::function<void()>& work) {
  constexpr int backlog = 1000;
  constexpr seconds step = 50ms;
  std::atomic<bool> done{false};
  std::atomic<std::uint64_t> finished{0};
  std::function<void()> task;
  pool_type pool(options);
  task = [&] {
    if (done) return;
    work();
    ++finished;
    pool.execute(std::ref(task));
  };

  const auto start = steady_clock::now();
  for (int count = 0; count < backlog; ++count) pool.execute(std::ref(task));
  std::map<std::string, double> figures;
  for (int number = 1; number == 1 || number * step < length + step / 2; ++number) {
    std::this_thread::sleep_until(start + number * step);
    const std::string suffix = "_" + std::to_string(number);
    figures["time" + suffix] = seconds(steady_clock::now() - start).count();
    figures["finished" + suffix] = static_cast<double>(finished.load());
    figures["threads" + suffix] = static_cast<double>(pool.stats().pool_size);
  }
  figures["most_threads"] = static_cast<double>(pool.stats().largest_pool_size);
  done = true;
  if (!pool.wait_idle(60s) || pool.stats().completed != finished + backlog) {
    throw std::runtime_error("the tasks do not add up");
  }
  for (const auto& [name, value] : figures) std::cout << name << ' ' << value << '\n';
}

void sleeping(const settings& given) {
  run_backlog(options_for(given), seconds(given.length), compute_and_sleep);
}

void computing(const settings& given) { run_backlog(options_for(given), seconds(given.length), compute); }

void locked(const settings& given) {
  std::mutex only;
  run_backlog(options_for(given), seconds(given.length), [&] {
    const std::lock_guard lock(only);
    compute();
    std::this_thread::sleep_for(1ms);
  });
}

/// Sleeps for the first and third quarter of the time.
void switching(const settings& given) {
  millrace::pool_options options = options_for(given);
  options.keep_alive = 200ms;
  const seconds length(given.length);
  run_backlog(options, length, [length, start = steady_clock::now()] {
    const auto quarter = static_cast<int>(4 * (steady_clock::now() - start) / length);
    quarter % 2 == 0 ? compute_and_sleep() : compute();
  });
}

void meeting(const settings& given) {
  constexpr std::size_t tasks = 100;
  if (!given.adaptive && given.workers < tasks)
    throw std::invalid_argument("it would never end with so few workers");
  std::latch all(tasks);
  pool_type pool(options_for(given));
  const auto start = steady_clock::now();
  for (std::size_t count = 0; count < tasks; ++count) pool.execute([&] { all.arrive_and_wait(); });
  all.wait();
  const std::chrono::nanoseconds taken = steady_clock::now() - start;
  std::cout << "ns " << taken.count() << "\nmost_threads " << pool.stats().largest_pool_size << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(const settings&)> workloads{{"sleeping", sleeping},
                                                                   {"computing", computing},
                                                                   {"locked", locked},
                                                                   {"meeting", meeting},
                                                                   {"switching", switching}};
  std::string workload;
  settings given;

  CLI::App app("Takes one sample of a pool's size and progress. bench/run.py compares the sizes.");
  app.option_defaults()->always_capture_default();
  app.add_option("workload", workload)->required()->check(CLI::IsMember(workloads));
  app.add_option("--workers", given.workers, "Core threads")->check(CLI::Range(1, 256));
  app.add_flag("--adaptive", given.adaptive, "Let it grow to 256 threads");
  app.add_option("--seconds", given.length, "Time to measure for")->check(CLI::Range(0.001, 600.0));
  CLI11_PARSE(app, argc, argv);

  try {
    std::cout.precision(12);
    workloads.at(workload)(given);
  } catch (const std::exception& error) {
    std::cerr << workload << ": " << error.what() << '\n';
    return 1;
  }
}
