// Runs rounds, each the life of one pool, until enough tasks and handlers have run, and then the mixed
// rounds. A seed fixes every round's plan and what it offers, but not how the system interleaves the threads.

#include "stress/heap.hpp"
#include "stress/mixed/round.hpp"
#include "stress/soak/limiter_round.hpp"
#include "stress/soak/round.hpp"
#include "support/eventually.hpp"

#include <CLI/CLI.hpp>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <future>
#include <iostream>
#include <iterator>
#include <optional>
#include <string>

namespace millrace::stress {
namespace {

using namespace std::chrono_literals;
using std::chrono::steady_clock;

std::ptrdiff_t count_files(const char* directory) {
  return std::distance(std::filesystem::directory_iterator(directory), {});
}

struct resources {
  std::ptrdiff_t threads = count_files("/proc/self/task");
  std::ptrdiff_t descriptors = count_files("/proc/self/fd");
#ifdef MILLRACE_TEST_HEAP
  std::optional<std::ptrdiff_t> heap_blocks = heap::live_blocks();
#else
  std::optional<std::ptrdiff_t> heap_blocks;
#endif

  bool operator==(const resources&) const = default;
};

std::string to_string(const resources& held) {
  return "threads " + std::to_string(held.threads) + ", descriptors " + std::to_string(held.descriptors) +
         ", heap blocks " +
         (held.heap_blocks ? std::to_string(*held.heap_blocks) : "not counted in this build");
}

/// Runs no destructor, since a round that hangs cannot be joined.
[[noreturn]] void fail_round(const std::string& fault, const std::string& round, const std::string& options) {
  std::cerr << "FAILED: " + fault + "\nin " + round + "\nRepeat that round with: " + options + '\n';
  std::_Exit(EXIT_FAILURE);
}

void run_mixed(std::uint64_t seed, std::optional<std::uint64_t> only_round, std::uint64_t rounds) {
  std::cout << "seed " << seed << "; " << rounds << " mixed rounds\n" << std::flush;
  std::uint64_t ran = 0;
  for (std::uint64_t played = 1; played <= rounds; ++played) {
    const std::uint64_t number = only_round.value_or(played - 1);
    const mixed::fault_handler fail = [&](const std::string& fault) {
      fail_round(fault, "mixed round " + std::to_string(number),
                 "--tasks 0 --seed " + std::to_string(seed) + " --round " + std::to_string(number));
    };
    auto round = std::async(std::launch::async, mixed::run_round, dice(seed, number).any(), fail);
    if (round.wait_for(3 * test::patience) != std::future_status::ready) fail("it hung");
    ran += round.get();
    auto limited = std::async(std::launch::async, run_limiter_round, dice(seed, number).any());
    if (limited.wait_for(3 * test::patience) != std::future_status::ready) fail("its limiter hung");
    if (const std::string fault = limited.get(); !fault.empty()) fail(fault);
    if (played % 1000 != 0 && played != rounds) continue;
    std::cout << ran << " tasks have run, in " << played << " mixed rounds\n" << std::flush;
  }
}

class soak {
 public:
  soak(std::uint64_t seed, std::optional<std::uint64_t> only_round) : seed_(seed), only_round_(only_round) {}

  void run(std::uint64_t goal) {
    std::cout << "seed " << seed_ << "; queues:";
    for (const named_queue& queue : every_queue) std::cout << ' ' << queue.name;
    std::cout << '\n' << std::flush;

    // A sanitizer starts a thread of its own along with the program's first.
    const std::ptrdiff_t threads = threads_at_rest();
    resources before;
    before.threads = threads;
    auto next_report = began_ + 2s;
    while (ran_ < goal || rounds_ < rounds_per_cycle) {
      const plan script(seed_, only_round_.value_or(rounds_));
      play(script);
      // The system lists a thread for a moment after it has been joined.
      if (!test::eventually([&] { return resources() == before; })) {
        const resources after;
        fail(script, "it began with " + to_string(before) + ", and ended with " + to_string(after));
      }
      if (steady_clock::now() < next_report) continue;
      next_report = steady_clock::now() + 2s;
      report_progress(goal);
    }
    report_progress(goal);
    std::cout << "of " << offered_ << " offered: " << totals_.rejected << " rejected ("
              << totals_.ran_in_caller << " of them ran in the caller), " << totals_.evicted << " evicted, "
              << totals_.expired << " expired, " << totals_.cancelled << " cancelled, " << totals_.abandoned
              << " abandoned, " << totals_.failed << " failed\n"
              << thread_starts_ << " threads started, " << failed_starts_ << " starts failed\n"
              << io_completed_ << " I/O completions ran and " << io_dropped_ << " were dropped, "
              << bytes_received_ << " bytes received\n"
              << "before and after every round: " << to_string(before) << '\n';
  }

 private:
  static std::ptrdiff_t threads_at_rest() {
    return std::async(std::launch::async, count_files, "/proc/self/task").get() - 1;
  }

  void play(const plan& script) {
    ledger book(script.producers * script.offers * 2);  // Each job may have one child.
    auto round = std::async(std::launch::async, [&] { return run_round(script, book); });
    // A long round may take minutes under a sanitizer on a busy machine, so only a standstill is a hang.
    for (std::uint64_t seen = 0; round.wait_for(3 * test::patience) != std::future_status::ready;) {
      const std::uint64_t before = std::exchange(seen, book.progress());
      if (seen == before) fail(script, "it hung. " + book.first_fault());
    }
    const pool_stats counted = round.get();
    ran_ += audit(script, book, counted);
    if (const std::string fault = book.first_fault(); !fault.empty()) fail(script, fault);

    ++rounds_;
    offered_ += book.numbered;
    thread_starts_ += book.thread_starts;
    failed_starts_ += book.failed_starts;
    io_completed_ += book.io_completed;
    io_dropped_ += book.io_dropped;
    bytes_received_ += book.bytes_received;
    for (const auto field : every_counter) totals_.*field += counted.*field;
  }

  void report_progress(std::uint64_t goal) const {
    std::cout << (steady_clock::now() - began_) / 1s << " s: " << ran_ << " of " << goal
              << " tasks and handlers have run, in " << rounds_ << " pools\n"
              << std::flush;
  }

  [[noreturn]] void fail(const plan& script, const std::string& fault) const {
    fail_round(fault, to_string(script),
               "--mixed 0 --seed " + std::to_string(seed_) + " --round " + std::to_string(script.number));
  }

  std::uint64_t seed_;
  std::optional<std::uint64_t> only_round_;
  steady_clock::time_point began_ = steady_clock::now();
  std::uint64_t rounds_ = 0, offered_ = 0, ran_ = 0, thread_starts_ = 0, failed_starts_ = 0;
  std::uint64_t io_completed_ = 0, io_dropped_ = 0, bytes_received_ = 0;
  pool_stats totals_;
};

}  // namespace
}  // namespace millrace::stress

int main(int argc, char** argv) {
  // Signed, so that a negative number is refused instead of wrapping round.
  std::int64_t tasks = 100'000'000;
  std::int64_t mixed = 20'000;
  std::int64_t seed = std::random_device()();
  std::optional<std::int64_t> round;

  CLI::App app(
      "Runs numbered tasks and handlers through every queue and policy, beside sockets and timers, and "
      "checks how each one ends.");
  const auto from = [](std::int64_t least) { return CLI::Range(least, std::int64_t{1'000'000'000'000}); };
  app.add_option("--tasks", tasks, "How many must run. Refused and dropped ones come on top")
      ->capture_default_str()
      ->check(from(0));
  app.add_option("--mixed", mixed, "How many rounds of coroutines, groups, limiters and cancellation follow")
      ->capture_default_str()
      ->check(from(0));
  app.add_option("--seed", seed, "Fixes the plan of every round; random if not given")->check(from(0));
  app.add_option("--round", round, "Plays this one round over and over")->check(from(0));
  CLI11_PARSE(app, argc, argv);

  const auto fixed = static_cast<std::uint64_t>(seed);
  if (tasks != 0) millrace::stress::soak(fixed, round).run(static_cast<std::uint64_t>(tasks));
  if (mixed != 0) millrace::stress::run_mixed(fixed, round, static_cast<std::uint64_t>(mixed));
  std::cout << "passed\n";
}
