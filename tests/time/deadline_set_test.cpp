#include "time/deadline_set.hpp"

#include <millrace/detail/task_access.hpp>

#include <gtest/gtest.h>
#include <chrono>
#include <cstdint>
#include <deque>
#include <iterator>
#include <map>
#include <random>

namespace millrace::detail {
namespace {

/// Adds, removes and takes at random beside a sorted map, over every scale of time.
void compare_with_a_sorted_map(std::uint64_t seed, time_point now) {
  std::mt19937_64 random(seed);
  const auto any_length = [&] { return std::chrono::nanoseconds(random() >> (20 + (random() % 44))); };
  const task owner = make_recorded_task<void>([] {}, {});
  std::deque<task_deadline> deadlines;
  std::multimap<time_point, task_deadline*> model;
  deadline_set tested;

  for (int step = 0; step < 2000; ++step) {
    if (random() % 2 == 0) {
      const time_point when = now + any_length() + std::chrono::nanoseconds(1);
      tested.add(deadlines.emplace_back(), *task_access::record(owner), when);
      model.emplace(when, &deadlines.back());
    } else if (random() % 2 == 0 && !model.empty()) {
      const auto chosen = std::next(model.begin(), static_cast<std::ptrdiff_t>(random() % model.size()));
      tested.remove(*chosen->second);
      model.erase(chosen);
    } else {
      now += any_length() / 64;
      for (; !model.empty() && model.begin()->first <= now; model.erase(model.begin())) {
        ASSERT_EQ(tested.take_due(now).deadline, model.begin()->second);
      }
      const deadline_set::due_deadline none = tested.take_due(now);
      ASSERT_FALSE(none.record);
      ASSERT_GT(none.next, now);
      ASSERT_LE(none.next, model.empty() ? never : model.begin()->first);
    }
  }
  for (task_deadline& deadline : deadlines) tested.remove(deadline);
  EXPECT_EQ(tested.take_due(now).next, never);
}

TEST(DeadlineSet, GivesUpDeadlinesInOrderAndNeverEarly) {
  for (std::uint64_t seed = 1; seed <= 50; ++seed) {
    SCOPED_TRACE(seed);
    // A manual clock may start before its epoch.
    compare_with_a_sorted_map(seed, time_point(std::chrono::seconds(seed % 2 == 0 ? 1000 : -10)));
  }
}

}  // namespace
}  // namespace millrace::detail
