#include "support/dice.hpp"
#include "support/pool_test.hpp"

#include <map>

namespace millrace::test {
namespace {

/// Does to a pool of one worker, and to a sorted map and some arithmetic, the same things.
class SchedulingModel : public pool_test {
 protected:
  enum class repeat { catch_up, coalesce, fixed_delay };

  struct modelled_series {
    periodic handle;
    repeat kind;
    std::chrono::milliseconds period;
    time_point next;
    std::uint64_t runs = 0;
  };

  void schedule_once() {
    const int id = next_id++;
    const time_point due = clock->now() + random.millis_below(200);
    pending[{due, id}] = random.one_in(2) ? pool.schedule(due, ran.adder(id))
                                          : pool.schedule(due - clock->now(), ran.adder(id));
  }

  void cancel_once() {
    if (pending.empty()) return;
    const auto victim = std::next(pending.begin(), static_cast<std::ptrdiff_t>(random.below(pending.size())));
    EXPECT_TRUE(victim->second.cancel());
    pending.erase(victim);
  }

  void replace_a_series() {
    if (series.size() == 4) {
      const auto victim = series.begin() + static_cast<std::ptrdiff_t>(random.below(4));
      EXPECT_TRUE(victim->handle.cancel());
      series.erase(victim);
    }
    const auto kind = static_cast<repeat>(random.below(3));
    const auto first = random.millis_below(20);
    const auto period = 1ms + random.millis_below(20);
    const auto missed = kind == repeat::coalesce ? missed_runs::coalesce : missed_runs::catch_up;
    series.push_back({kind == repeat::fixed_delay
                          ? pool.schedule_with_fixed_delay(first, period, nothing)
                          : pool.schedule_at_fixed_rate(first, period, nothing, {.missed = missed}),
                      kind, period, clock->now() + first});
  }

  void run_the_model() {
    const time_point now = clock->now();
    for (; !pending.empty() && pending.begin()->first.first <= now; pending.erase(pending.begin())) {
      expected.push_back(pending.begin()->first.second);
      EXPECT_FALSE(pending.begin()->second.cancel());
    }
    for (modelled_series& each : series) {
      if (each.next > now) continue;
      const auto missed = (now - each.next) / each.period + 1;
      each.runs += each.kind == repeat::catch_up ? static_cast<std::uint64_t>(missed) : 1;
      each.next = each.kind == repeat::fixed_delay ? now + each.period : each.next + missed * each.period;
    }
  }

  dice random = dice::from_environment();
  scheduled_test_pool pool{{.core_threads = 1, .clock = clock}};
  int next_id = 0;
  std::map<std::pair<time_point, int>, future<void>> pending;
  std::vector<modelled_series> series;
  numbers expected;
};

TEST_F(SchedulingModel, AgreesWithThePoolAfterEveryStep) {
  for (int step = 0; step < 3000; ++step) {
    SCOPED_TRACE(step);
    const std::size_t choice = random.below(20);
    if (choice < 12) {
      schedule_once();
    } else if (choice < 16) {
      cancel_once();
    } else if (choice < 17) {
      replace_a_series();
    } else {
      clock->advance(random.millis_below(15));
    }
    ASSERT_TRUE(pool.wait_idle(patience));
    run_the_model();
    ASSERT_EQ(ran.entries(), expected);
    ASSERT_EQ(pool.stats().scheduled, pending.size() + series.size());
    for (const modelled_series& each : series) {
      ASSERT_EQ(each.handle.runs(), each.runs);
      ASSERT_EQ(each.handle.next_run(), each.next);
    }
  }
  EXPECT_TRUE(counters_balance(pool));
}

}  // namespace
}  // namespace millrace::test
