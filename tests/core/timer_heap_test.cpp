#include "core/timers/timer_heap.hpp"

#include <gtest/gtest.h>
#include <chrono>
#include <cstdint>
#include <deque>
#include <iterator>
#include <map>
#include <random>

namespace millrace::detail {
namespace {

struct idle_timer final : timer {
  idle_timer() noexcept : timer(timer_clock::real) {}
  void expire(task_owner& /*pool*/) noexcept override {}
};

/// Asks again for as long as the heap only needs more time to sort.
timer_heap::step take_due(timer_heap& heap, time_point now) {
  timer_heap::step found = heap.take_due(now);
  while (found.due == nullptr && found.next <= now) found = heap.take_due(now);
  return found;
}

/// Adds, removes and takes at random beside a sorted map, over every scale of time.
void compare_with_a_sorted_map(std::uint64_t seed, time_point now) {
  std::mt19937_64 random(seed);
  const auto any_length = [&] { return std::chrono::nanoseconds(random() >> (20 + (random() % 44))); };

  std::deque<idle_timer> deadlines;
  std::multimap<time_point, timer*> model;
  timer_heap tested;

  for (int step = 0; step < 2000; ++step) {
    if (random() % 2 == 0) {
      const time_point when = now + any_length() + std::chrono::nanoseconds(1);
      tested.add(deadlines.emplace_back(), when);
      model.emplace(when, &deadlines.back());
    } else if (random() % 2 == 0 && !model.empty()) {
      const auto chosen = std::next(model.begin(), static_cast<std::ptrdiff_t>(random() % model.size()));
      timer_heap::remove(*chosen->second);
      model.erase(chosen);
    } else {
      now += any_length() / 64;
      for (; !model.empty() && model.begin()->first <= now; model.erase(model.begin())) {
        ASSERT_EQ(take_due(tested, now).due, model.begin()->second);
      }
      const timer_heap::step none = take_due(tested, now);
      ASSERT_EQ(none.due, nullptr);
      ASSERT_GT(none.next, now);
      ASSERT_LE(none.next, model.empty() ? never : model.begin()->first);
    }
  }
  for (timer& deadline : deadlines) timer_heap::remove(deadline);
  EXPECT_EQ(tested.take_due(now).next, never);
}

TEST(TimerHeap, SortsAFloodInSmallSteps) {
  std::deque<idle_timer> flood(100'000);
  timer_heap tested;
  const time_point due(std::chrono::seconds(1));
  for (timer& next : flood) tested.add(next, due);

  int steps = 1;
  while (tested.take_due(due).due == nullptr) ++steps;
  EXPECT_GT(steps, 50);
  EXPECT_EQ(flood.front().due(), never);
}

TEST(TimerHeap, GivesUpTimersInOrderAndNeverEarly) {
  for (std::uint64_t seed = 1; seed <= 50; ++seed) {
    SCOPED_TRACE(seed);
    // A manual clock may start before its epoch.
    compare_with_a_sorted_map(seed, time_point(std::chrono::seconds(seed % 2 == 0 ? 1000 : -10)));
  }
}

}  // namespace
}  // namespace millrace::detail
