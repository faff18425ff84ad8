#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <functional>
#include <latch>
#include <random>
#include <utility>
#include <vector>

#include "harness/ledger.hpp"
#include "harness/meter.hpp"

namespace bench {

/// A pool with timers, whose handles it keeps in numbered slots.
template <class Timers>
concept timer_contestant =
    std::constructible_from<Timers, const settings&> &&
    requires(Timers timers, std::size_t slot, nanoseconds delay, std::function<void()> run) {
      timers.make_slots(slot);
      timers.schedule(slot, delay);
      timers.cancel(slot);  // Leads to ledger::count() if the timer was pending.
      // Calls `run` at a fixed rate until destroyed, and returns when the first call is due.
      { timers.repeat(delay, delay, run) } -> std::same_as<clock::time_point>;
    };

/// `pending` timers wait, due at random between one and two hours away. An operation cancels the oldest,
/// which is long out of the cache, and schedules another; for `newest_ns` it cancels the one just scheduled.
/// `bytes_each` is resident memory, and includes the handle.
template <timer_contestant Timers>
figures schedule_and_cancel(const settings& given) {
  constexpr nanoseconds hour = std::chrono::hours(1);
  std::mt19937_64 random(1);
  std::uniform_int_distribution<nanoseconds::rep> delay(hour.count(), 2 * hour.count());
  Timers timers(given);

  const double resident_before = resident_bytes();
  timers.make_slots(given.pending);
  for (std::size_t slot = 0; slot < given.pending; ++slot) timers.schedule(slot, nanoseconds(delay(random)));

  const auto replace = [&](std::size_t slot) {
    timers.cancel(slot);
    timers.schedule(slot, nanoseconds(delay(random)));
  };
  std::size_t oldest = 0;
  figures result = time_rounds(given, [&](std::size_t count) {
    for (; count != 0; --count) {
      replace(oldest);
      if (++oldest == given.pending) oldest = 0;
    }
  });
  const figures newest = time_rounds(given, [&](std::size_t count) {
    for (; count != 0; --count) replace(oldest);
  });
  result["newest_ns"] = newest.at("ns");
  result["bytes_each"] = (resident_bytes() - resident_before) / static_cast<double>(given.pending);
  return result;
}

/// `latency_ns` is the median time by which a run of a 1 ms period starts after it is due.
template <timer_contestant Timers>
figures lateness(const settings& given) {
  constexpr std::chrono::milliseconds period(1);
  std::vector<clock::time_point> starts(given.tasks);
  std::size_t runs = 0;
  std::latch ended(1);
  Timers timers(given);

  const meter spent;
  auto due = timers.repeat(period, period, [&] {
    if (runs == starts.size()) return;
    starts[runs++] = clock::now();
    ledger::count();
    if (runs == starts.size()) ended.count_down();
  });
  ended.wait();
  ledger::await(given.tasks);
  figures result = spent.per(given.tasks);

  std::vector<nanoseconds> late;
  late.reserve(starts.size());
  for (const auto start : starts) late.push_back(start - std::exchange(due, due + period));
  result["latency_ns"] = quantile(std::move(late), 0.5);
  return result;
}

}  // namespace bench
