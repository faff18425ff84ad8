#pragma once

// How soon a lightly loaded pool answers, and what waiting for work costs it.

#include <chrono>
#include <cstddef>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "harness/ledger.hpp"
#include "harness/meter.hpp"
#include "workloads/contestant.hpp"

namespace bench {

/// A task whose result its submitter checks.
struct echo_task {
  std::size_t operator()() const noexcept {
    ledger::count();
    return value;
  }
  void check(std::size_t result) const {
    if (result != value) throw std::runtime_error("a task's result came back wrong");
  }
  std::size_t value;
};

/// Submits a task, waits for its result, and repeats.
template <contestant Pool>
figures round_trip(const settings& given) {
  Pool pool(given);
  return time_rounds(given, [&](std::size_t count) {
    for (echo_task task{0}; task.value < count; ++task.value) task.check(call(pool, task));
  });
}

/// One task each millisecond. `latency_ns` is the median time from posting to running.
template <contestant Pool>
figures trickle(const settings& given) {
  std::vector<nanoseconds> latencies(given.tasks);
  Pool pool(given);
  const auto drip = [&](std::size_t count) {
    auto next = clock::now();
    for (std::size_t index = 0; index < count; ++index) {
      std::this_thread::sleep_until(next += std::chrono::milliseconds(1));
      pool.post([latency = &latencies[index], posted = clock::now()] {
        *latency = clock::now() - posted;
        ledger::count();
      });
    }
    ledger::await(count);
  };
  drip(given.tasks / 10);

  const meter spent;
  drip(given.tasks);
  figures result = spent.per(given.tasks);
  result["latency_ns"] = quantile(std::move(latencies), 0.5);
  return result;
}

/// Counts the wake-ups of a pool that has worked and now has nothing to do.
template <contestant Pool>
figures idle(const settings& given) {
  Pool pool(given);
  for (std::size_t left = given.tasks; left != 0; --left) pool.post([] { ledger::count(); });
  ledger::await(given.tasks);
  std::this_thread::sleep_for(std::chrono::milliseconds(50));

  const double sleeps_before = sleeps_of_other_threads();
  std::this_thread::sleep_for(std::chrono::duration<double>(given.seconds));
  return {{"wakeups", sleeps_of_other_threads() - sleeps_before}};
}

}  // namespace bench
