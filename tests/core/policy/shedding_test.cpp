// The decision to shed, on a model of a queue with no threads.

#include "core/policy/shedding.hpp"

#include <gtest/gtest.h>
#include <algorithm>
#include <chrono>
#include <cstddef>
#include <random>
#include <vector>

namespace millrace::test::shedding_model {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;

struct arrivals {
  /// Adds `size` tasks every `period`, from `from` until `until`.
  arrivals& add(int size, nanoseconds period, nanoseconds from, nanoseconds until) {
    for (; from < until; from += period)
      times.insert(times.end(), static_cast<std::size_t>(size), time_point(from));
    std::ranges::sort(times);
    return *this;
  }

  std::vector<time_point> times;
};

struct tally {
  int ran = 0, shed = 0;
  nanoseconds longest_wait{};  ///< Of those that ran.
};

/// What becomes of the tasks that arrive after `from`, each of which takes `length`.
tally serve(const arrivals& load, nanoseconds length, nanoseconds from, std::size_t workers = 1) {
  std::vector<time_point> free_at(workers);
  detail::shedding_state state;
  tally result;
  for (std::size_t index = 0; index < load.times.size(); ++index) {
    time_point& worker = *std::ranges::min_element(free_at);
    const time_point queued = load.times[index];
    const time_point now = std::max(worker, queued);
    const bool last = index + 1 == load.times.size() || load.times[index + 1] > now;
    const detail::shedding_decision decision = detail::decide_shedding({}, state, {queued, now, last});
    state = decision.next;
    worker = decision.shed ? now : now + length;
    if (queued < time_point(from)) continue;
    ++(decision.shed ? result.shed : result.ran);
    if (!decision.shed) result.longest_wait = std::max(result.longest_wait, now - queued);
  }
  return result;
}

constexpr nanoseconds target = shedding_options{}.target;

TEST(SheddingPolicy, SparesBurstsShorterThanTheInterval) {
  EXPECT_EQ(serve(arrivals().add(95, 100ms, 0s, 10s), 1ms, 0s).shed, 0);
}

TEST(SheddingPolicy, StopsWithinAFewIntervalsOfABurst) {
  for (const auto period : {80ms, 40ms, 25ms, 22ms}) {
    const arrivals load = arrivals().add(20, period, 0s, 10s).add(150, 1h, 1s, 2s);
    EXPECT_GT(serve(load, 1ms, 0s).shed, 0) << period.count();
    EXPECT_EQ(serve(load, 1ms, 1400ms).shed, 0) << period.count();
  }
}

TEST(SheddingPolicy, StopsAsSoonAfterALongOverload) {
  const arrivals load = arrivals().add(1, 200us, 0s, 10s).add(20, 80ms, 10s, 20s);
  EXPECT_EQ(serve(load, 1ms, 10400ms).shed, 0);
}

TEST(SheddingPolicy, ForgetsAnOverloadAfterAnIdleInterval) {
  const arrivals load = arrivals().add(10, 100us, 0s, 1090ms).add(50, 1h, 1200ms, 2s);
  EXPECT_EQ(serve(load, 1ms, 1200ms).shed, 0);
}

TEST(SheddingPolicy, KeepsWaitsShortUnderAStandingOverload) {
  struct overload {
    int size;
    nanoseconds period, length;
    std::size_t workers;
  };
  for (const overload& each :
       {overload{1, 500us, 1ms, 1}, overload{1, 900us, 1ms, 1}, overload{20, 10ms, 1ms, 1},
        overload{1, 7ms, 10ms, 1}, overload{1, 100us, 1ms, 4}, overload{80, 10ms, 1ms, 4}}) {
    SCOPED_TRACE(testing::Message() << each.size << " every " << each.period.count() << " ns");
    const tally result = serve(arrivals().add(each.size, each.period, 0s, 5s), each.length, 1s, each.workers);
    EXPECT_LE(result.longest_wait, target);
    EXPECT_GE(result.ran * each.length, 2s * static_cast<int>(each.workers))
        << "the workers are busy half the time";
  }
}

TEST(SheddingPolicy, KeepsWaitsShortUnderARandomOverload) {
  std::mt19937 dice(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same load each time.
  arrivals load;
  for (time_point now; now < time_point(10s); now += std::chrono::microseconds(dice() % 1000))
    load.times.push_back(now);
  EXPECT_LE(serve(load, 1ms, 1s).longest_wait, target);
}

}  // namespace
}  // namespace millrace::test::shedding_model
