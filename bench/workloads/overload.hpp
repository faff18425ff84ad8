#pragma once

#include <chrono>
#include <cstddef>
#include <thread>
#include <vector>

#include "harness/ledger.hpp"
#include "harness/meter.hpp"
#include "workloads/contestant.hpp"

namespace bench {

/// Requests with a 2 KiB body arrive each millisecond for `seconds`, at `load` times what the workers can do,
/// whether or not earlier ones were answered. Latency counts from when a request was due to arrive.
template <contestant Pool>
figures overload(const settings& given) {
  constexpr std::size_t body_bytes = 2048;
  constexpr std::chrono::milliseconds tick(1);
  constexpr nanoseconds unanswered = nanoseconds::max();
  const nanoseconds work(given.task_ns());
  const double per_second =
      given.load * static_cast<double>(given.workers) / std::chrono::duration<double>(work).count();
  const auto offered = static_cast<std::size_t>(per_second * given.seconds);

  std::vector<nanoseconds> latencies(offered, unanswered);
  Pool pool(given);
  await_backlog(pool);
  const double resident_before = resident_bytes();

  const auto start = clock::now();
  const auto arrival_of = [&](std::size_t index) {
    const std::chrono::duration<double> offset(static_cast<double>(index) / per_second);
    return start + tick + std::chrono::floor<std::chrono::milliseconds>(offset);
  };
  std::size_t refused = 0;
  for (std::size_t index = 0; index < offered; ++index) {
    const auto arrival = arrival_of(index);
    std::this_thread::sleep_until(arrival);
    const bool taken =
        offer(pool, [work, arrival, latency = &latencies[index], body = std::vector<char>(body_bytes, 'x')] {
          work_for(work);
          *latency = clock::now() - arrival;
          if (body.back() == 'x') ledger::count();
        });
    if (!taken) ++refused;
  }
  const auto give_up = clock::now() + std::chrono::minutes(1);
  while (ledger::done::total() + refused + shed_count(pool) < offered && clock::now() < give_up) {
    std::this_thread::sleep_for(tick);
  }
  const std::size_t shed = shed_count(pool);
  ledger::await(offered - refused - shed);
  const double peak = peak_resident_bytes() - resident_before;

  // Answers after the last arrival are left out, or a deep queue would seem to add to the workers' speed.
  const auto end = arrival_of(offered);
  const std::chrono::milliseconds deadline(given.deadline_ms);
  double useful = 0;
  for (std::size_t index = 0; index < offered; ++index) {
    if (latencies[index] <= deadline && arrival_of(index) + latencies[index] <= end) ++useful;
  }
  std::erase(latencies, unanswered);
  return {{"useful_per_second", useful / given.seconds},
          {"p99_ns", quantile(latencies, 0.99)},
          {"peak_bytes", peak},
          {"refused_percent", 100 * static_cast<double>(refused) / static_cast<double>(offered)},
          {"shed_percent", 100 * static_cast<double>(shed) / static_cast<double>(offered)}};
}

}  // namespace bench
