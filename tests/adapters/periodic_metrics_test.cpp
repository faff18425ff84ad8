// Periodic tasks as metrics.

#include "support/eventually.hpp"
#include "support/gate.hpp"
#include "support/test_pool.hpp"

#include <millrace/prometheus.hpp>

#include <gtest/gtest.h>
#include <chrono>
#include <exception>
#include <map>
#include <memory>
#include <source_location>
#include <stdexcept>
#include <string>

namespace millrace::test {
namespace {

using namespace std::chrono_literals;

class PeriodicMetrics : public testing::Test {
 protected:
  using by_task = std::map<std::string, double>;

  PeriodicMetrics() {
    clock->advance(1h);  // So that no time is taken for "never".
    collector.add(pool);
  }

  [[nodiscard]] by_task read(const std::string& suffix) const {
    by_task values;
    for (const auto& family : collector.Collect()) {
      if (family.name != "millrace_periodic_" + suffix) continue;
      for (const auto& sample : family.metric) {
        const double value = sample.gauge.value + sample.counter.value;
        EXPECT_TRUE(values.emplace(sample.label.back().value, value).second) << "a label is repeated";
      }
    }
    return values;
  }

  [[nodiscard]] double wall_seconds() const {
    return std::chrono::duration<double>(clock->wall_now().time_since_epoch()).count();
  }

  void advance(std::chrono::nanoseconds length) {
    clock->advance(length);
    ASSERT_TRUE(pool.wait_idle(patience));
  }

  static void throw_error() { throw std::runtime_error("no disk"); }

  std::shared_ptr<manual_clock> clock = std::make_shared<manual_clock>();
  scheduled_test_pool pool{
      {.core_threads = 1, .on_uncaught = [](const std::exception_ptr& /*expected*/) {}, .clock = clock}};
  prometheus_collector collector;
};

TEST_F(PeriodicMetrics, CountRunsAndFailuresAndDateTheLastSuccess) {
  const double start = wall_seconds();
  pool.schedule_at_fixed_rate(1min, 1min,
                              [runs = 0]() mutable {
                                if (++runs > 1) throw_error();
                              },
                              {.name = "trim", .continue_after_error = true});
  EXPECT_EQ(read("last_success_timestamp_seconds"), (by_task{{"trim", 0}}));
  for (int run = 0; run < 3; ++run) advance(1min);

  const by_task expected{{"runs_total", 3},
                         {"failures_total", 2},
                         {"failures_in_a_row", 2},
                         {"ended_by_error", 0},
                         {"running", 0},
                         {"overdue_seconds", 0},
                         {"period_seconds", 60},
                         {"scheduled_timestamp_seconds", start},
                         {"last_success_timestamp_seconds", start + 60}};
  for (const auto& [suffix, value] : expected) EXPECT_DOUBLE_EQ(read(suffix).at("trim"), value) << suffix;
}

TEST_F(PeriodicMetrics, NamesakesAreOneAndTheWorstOfThemShows) {
  pool.schedule_at_fixed_rate(1min, 1min, [] {}, {.name = "beat\xfe"});
  pool.schedule_at_fixed_rate(1min, 1min, throw_error, {.name = "beat\xff", .continue_after_error = true});
  advance(1min);
  EXPECT_EQ(read("runs_total"), (by_task{{"beat\uFFFD", 2}}));
  EXPECT_EQ(read("failures_in_a_row"), (by_task{{"beat\uFFFD", 1}}));
  EXPECT_EQ(read("last_success_timestamp_seconds"), (by_task{{"beat\uFFFD", 0}}));
}

TEST_F(PeriodicMetrics, ATaskWithNoNameIsLabelledByItsOrigin) {
  const auto here = std::source_location::current();
  for (int count = 0; count < 2; ++count)
    pool.schedule_by([](wall_time after) { return after + 24h; }, [] {}, {}, here);
  EXPECT_EQ(read("period_seconds"),
            (by_task{{"periodic_metrics_test.cpp:" + std::to_string(here.line()), 0}}));
}

TEST_F(PeriodicMetrics, AnEndedTaskShowsUntilItIsScheduledAgain) {
  const auto here = std::source_location::current();
  pool.schedule_at_fixed_rate(1min, 1min, throw_error, {.name = "sync"}, here);
  advance(1min);
  EXPECT_EQ(read("ended_by_error"), (by_task{{"sync", 1}}));
  EXPECT_EQ(read("running"), (by_task{{"sync", 0}}));

  pool.schedule_at_fixed_rate(1min, 1min, [] {}, {.name = "sync"}, here);
  advance(1min);
  EXPECT_EQ(read("ended_by_error"), (by_task{{"sync", 0}}));
  EXPECT_DOUBLE_EQ(read("last_success_timestamp_seconds").at("sync"), wall_seconds());
}

TEST_F(PeriodicMetrics, ARunThatHangsAndOneThatItDelaysAreToldApart) {
  const gate stuck;
  pool.schedule_at_fixed_rate(0s, 1min, stuck.waiter(), {.name = "hung"});
  ASSERT_TRUE(stuck.await_arrivals());
  pool.schedule_at_fixed_rate(1min, 1min, [] {}, {.name = "delayed"});
  clock->advance(11min);
  EXPECT_EQ(read("running"), (by_task{{"hung", 1}, {"delayed", 0}}));
  EXPECT_EQ(read("overdue_seconds"), (by_task{{"hung", 0}, {"delayed", 600}}));
}

}  // namespace
}  // namespace millrace::test
