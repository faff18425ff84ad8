// What a job costs in cache misses at 2, 8 and 64 workers. README.md has the figures.

#include "contention/machine.hpp"
#include "support/test_pool.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <random>
#include <utility>
#include <vector>

namespace millrace::contention {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

struct cost {
  double shared_writes = 0;
  double read_misses = 0;

  bool operator==(const cost&) const = default;
};

/// A pool of idle workers, and what its jobs cost.
class workload {
 public:
  explicit workload(std::size_t count)
      : workers(count), pool({.core_threads = count, .queue_capacity = 1024}) {
    pool.prestart_core_threads();
    spend(5ms);
  }

  void run_job(nanoseconds length) noexcept {
    spend(length);
    ++jobs_;
  }

  /// Calls `step` over and over on each of so many new threads.
  void start_producers(std::size_t count, std::invocable auto step) {
    for (; count != 0; --count) {
      producers_.push_back(start_thread([this, step] {
        while (!over) step();
      }));
    }
  }

  /// Up to twice `mean`, so that threads do not fall into step.
  nanoseconds about(nanoseconds mean) { return mean * static_cast<int>(random_() % 2001) / 1000; }

  /// Lets the load settle, counts over at least so many jobs, and ends the load.
  cost measure(std::uint64_t jobs) {
    await_jobs(jobs / 2);
    const traffic before = traffic_so_far();
    const auto ran = static_cast<double>(await_jobs(jobs));
    const traffic after = traffic_so_far();
    over = true;
    for (const std::size_t producer : producers_) join_thread(producer);
    pool.join();
    return {static_cast<double>(after.shared_writes - before.shared_writes) / ran,
            static_cast<double>(after.read_misses - before.read_misses) / ran};
  }

  const std::size_t workers;
  bool over = false;
  test::test_pool pool;

 private:
  std::uint64_t await_jobs(std::uint64_t least) const noexcept {
    const std::uint64_t first = jobs_;
    while (jobs_ - first < least) spend(10us);
    return jobs_ - first;
  }

  std::uint64_t jobs_ = 0;
  std::vector<std::size_t> producers_;
  std::minstd_rand random_;
};

cost cost_at(std::size_t workers, std::invocable<workload&> auto drive) {
  cost result;
  run([&] {
    workload load(workers);
    result = drive(load);
  });
  return result;
}

struct costs {
  cost at_2, at_8, at_64;
};

/// Prints them too.
costs costs_of(std::invocable<workload&> auto drive) {
  const auto at = [&](std::size_t workers) {
    const cost found = cost_at(workers, drive);
    std::printf("%2zu workers: %7.3f shared writes and %7.3f read misses for each job\n", workers,
                found.shared_writes, found.read_misses);
    return found;
  };
  return {at(2), at(8), at(64)};
}

/// Each handler posts the next, and holds outstanding work as a tracked executor does.
void post_chain(workload& load, nanoseconds length) {
  load.pool.post([&load, length, work = load.pool.track_work()] {
    load.run_job(length);
    if (!load.over) post_chain(load, length);
  });
}

cost handler_chains(workload& load, std::size_t for_each_worker, nanoseconds length) {
  for (std::size_t left = for_each_worker * load.workers; left != 0; --left) post_chain(load, length);
  return load.measure(1000 * load.workers);
}

/// A producer for each worker, which pauses for `pause` between tasks. A task that is refused is no job.
cost tasks_from_producers(workload& load, nanoseconds length, nanoseconds pause) {
  load.start_producers(load.workers, [&load, length, pause] {
    spend(load.about(pause));
    static_cast<void>(load.pool.try_execute([&load, length] { load.run_job(load.about(length)); }));
  });
  return load.measure(4000);
}

/// Each burst finds every worker parked.
cost bursts(workload& load, std::size_t size) {
  load.start_producers(1, [&load, size] {
    for (std::size_t left = size; left != 0; --left) load.pool.execute([&load] { load.run_job(1ms); });
    spend(5ms);
  });
  return load.measure(512);
}

void expect_at_most(const costs& found, double writes) {
  for (const cost& each : {found.at_2, found.at_8, found.at_64}) EXPECT_LE(each.shared_writes, writes);
}

/// Two threads often find a line where they left it, and eight seldom do, so that step may cost more.
void expect_no_growth(const costs& found) {
  EXPECT_LE(found.at_8.shared_writes, 2 * found.at_2.shared_writes);
  EXPECT_LE(found.at_64.shared_writes, 1.2 * std::max(found.at_2.shared_writes, found.at_8.shared_writes));
}

TEST(SharedWrites, RepeatExactly) {
  const auto drive = [](workload& load) { return tasks_from_producers(load, 1us, 1us); };
  EXPECT_EQ(cost_at(8, drive), cost_at(8, drive));
}

TEST(SharedWrites, OfHandlersFromWorkers) {
  const costs found = costs_of([](workload& load) { return handler_chains(load, 4, 1us); });
  expect_at_most(found, 0.01);
  expect_no_growth(found);
}

TEST(SharedWrites, OfShortLoneHandlers) {
  const costs found = costs_of([](workload& load) { return handler_chains(load, 1, 1us); });
  expect_at_most(found, 0.01);
  expect_no_growth(found);
}

TEST(SharedWrites, OfLongLoneHandlers) {
  const costs found = costs_of([](workload& load) { return handler_chains(load, 1, 20us); });
  expect_at_most(found, 0.1);
  expect_no_growth(found);
}

TEST(SharedWrites, OfTasksWithABacklog) {
  const costs found = costs_of([](workload& load) { return tasks_from_producers(load, 100us, 90us); });
  expect_at_most(found, 4);
  expect_no_growth(found);
}

TEST(SharedWrites, OfTasksAtHalfLoad) {
  const costs found = costs_of([](workload& load) { return tasks_from_producers(load, 100us, 200us); });
  expect_at_most(found, 13);
  expect_no_growth(found);
}

TEST(SharedWrites, OfWakingOneWorker) {
  const costs found = costs_of([](workload& load) { return bursts(load, 1); });
  expect_at_most(found, 11);
  expect_no_growth(found);
}

TEST(SharedWrites, OfWakingEveryWorker) {
  const costs found = costs_of([](workload& load) { return bursts(load, load.workers); });
  expect_at_most(found, 16);
  expect_no_growth(found);
}

// This grows with the number of workers, for the reason in README.md. The limit keeps that from worsening.
TEST(GrowingSharedWrites, OfAFloodOfShortTasks) {
  expect_at_most(costs_of([](workload& load) { return tasks_from_producers(load, 1us, 1us); }), 10);
}

}  // namespace
}  // namespace millrace::contention
