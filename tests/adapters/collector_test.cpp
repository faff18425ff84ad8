#include <millrace/detail/pool_base.hpp>
#include <millrace/prometheus.hpp>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <atomic>
#include <chrono>
#include <memory>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <thread>
#include <utility>

namespace {

using namespace std::chrono_literals;
using millrace::prometheus_collector;
using millrace::detail::task_pool;
using testing::HasSubstr;
using testing::Not;

TEST(Collector, PublishesSettingsAndCounters) {
  task_pool pool({.name = "io", .core_threads = 1, .max_threads = 3, .queue_capacity = millrace::unbounded});
  auto collector = std::make_shared<millrace::prometheus_collector>();
  collector->add(pool);
  pool.submit([] {}).wait();
  pool.submit([] { throw std::runtime_error("failed"); }).wait();
  pool.join();

  const std::string text = collector->text();
  for (const char* line : {
           "# TYPE millrace_tasks_completed_total counter\n",
           "millrace_tasks_completed_total{pool=\"io\"} 2\n",
           "millrace_tasks_failed_total{pool=\"io\"} 1\n",
           "millrace_largest_pool_size{pool=\"io\"} 1\n",
           "millrace_coroutines{pool=\"io\"} 0\n",
           "millrace_outstanding_work{pool=\"io\"} 0\n",
           "millrace_max_threads{pool=\"io\"} 3\n",
           "millrace_queue_capacity{pool=\"io\"} +Inf\n",
           "millrace_state{pool=\"io\",state=\"running\"} 0\n",
           "millrace_state{pool=\"io\",state=\"terminated\"} 1\n",
       }) {
    EXPECT_THAT(text, HasSubstr(line));
  }
  EXPECT_THAT(text, Not(HasSubstr("histogram")));
}

TEST(Collector, PublishesTenantsWithWeightsAndTheRestAsOne) {
  const auto clock = std::make_shared<millrace::manual_clock>();
  const std::string awkward = "a\"b\nc";
  task_pool pool({.name = "p", .queue = millrace::queues::fair({.weights = {{awkward, 4}}}), .clock = clock});
  prometheus_collector collector;
  collector.add(pool);
  pool.submit({.tenant = awkward}, [clock] { clock->advance(3s); }).wait();
  for (const char* tenant : {"stranger", "another"}) pool.execute({.tenant = tenant}, [] {});
  pool.join();

  const std::string text = collector.text();
  EXPECT_THAT(text, HasSubstr(R"(millrace_tenant_weight{pool="p",tenant="a\"b\nc"} 4)"));
  EXPECT_THAT(text, HasSubstr(R"(millrace_tenant_run_time_seconds_total{pool="p",tenant="a\"b\nc"} 3)"));
  EXPECT_THAT(text, HasSubstr(R"(millrace_tenant_tasks_completed_total{pool="p",tenant=""} 2)"));
  EXPECT_THAT(text, Not(HasSubstr("stranger")));
}

TEST(Collector, HistogramsAreCumulativeAndInSeconds) {
  const auto clock = std::make_shared<millrace::manual_clock>();
  task_pool pool({.name = "timed", .core_threads = 1, .clock = clock, .timing = true});
  prometheus_collector collector;
  collector.add(pool);
  pool.submit([] {}).wait();
  pool.submit([clock] { clock->advance(3s); }).wait();
  pool.join();

  const std::string text = collector.text();
  EXPECT_THAT(text, HasSubstr("millrace_run_time_seconds_bucket{pool=\"timed\",le=\"2.097152\"} 1\n"));
  EXPECT_THAT(text, HasSubstr("millrace_run_time_seconds_bucket{pool=\"timed\",le=\"4.194304\"} 2\n"));
  EXPECT_THAT(text, HasSubstr("millrace_run_time_seconds_bucket{pool=\"timed\",le=\"+Inf\"} 2\n"));
  EXPECT_THAT(text, HasSubstr("millrace_run_time_seconds_sum{pool=\"timed\"} 3\n"));
  EXPECT_THAT(text, HasSubstr("millrace_run_time_seconds_count{pool=\"timed\"} 2\n"));
}

TEST(Collector, PoolsShareEachFamily) {
  const task_pool first;
  const task_pool second;
  prometheus_collector collector;
  collector.add(first);
  const auto family_count = collector.Collect().size();
  collector.add(second);
  const auto families = collector.Collect();
  ASSERT_EQ(families.size(), family_count);
  EXPECT_EQ(families.front().metric.size(), 2U);
}

TEST(Collector, LabelsStayText) {
  const task_pool pool({.name = "a\"b\\c\nd\xff"});
  prometheus_collector collector;
  collector.add(pool);
  EXPECT_THAT(collector.text(), HasSubstr("millrace_pool_size{pool=\"a\\\"b\\\\c\\nd\xef\xbf\xbd\"} 0\n"));
}

TEST(Collector, ALabelLosesOnlyTheBytesThatAreNotUtf8) {
  const task_pool pool({.name = "th\xe9 vert, thé noir"});
  prometheus_collector collector;
  collector.add(pool);
  EXPECT_THAT(collector.text(), HasSubstr("pool=\"th\uFFFD vert, thé noir\""));
}

TEST(Registry, RefusesASecondPoolThatWouldHaveTheSameLabel) {
  const task_pool first({.name = "x\xfe"});
  const task_pool second({.name = "x\xff"});
  millrace::pool_registry registry;
  registry.add(first);
  EXPECT_THROW(registry.add(second), std::invalid_argument);
  EXPECT_TRUE(registry.remove(first.name()));
  registry.add(second);
  ASSERT_EQ(registry.pools().size(), 1U);
  EXPECT_EQ(registry.pools().front().name(), second.name());
}

TEST(Registry, TheDestructorOfAPoolsHookMayCallItOnAReadersThread) {
  constexpr int rounds = 2000;
  millrace::pool_registry registry;
  std::atomic<int> hooks_destroyed = 0;
  {
    const std::jthread reader([&registry](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        (void)registry.pools();
        (void)registry.find("brief");
      }
    });
    for (int round = 0; round < rounds; ++round) {
      std::shared_ptr<void> farewell(nullptr, [&](void* /*nothing*/) {
        registry.remove("another");
        ++hooks_destroyed;
      });
      const task_pool brief(
          {.name = "brief", .on_uncaught = [last = std::move(farewell)](const auto&...) {}});
      registry.add(brief);
    }
  }
  EXPECT_EQ(hooks_destroyed, rounds);
}

TEST(Registry, ADestroyedPoolFreesItsNameEvenWhileItIsBeingRead) {
  millrace::pool_registry registry;
  auto first = std::make_unique<task_pool>(millrace::pool_options{.name = "p"});
  registry.add(*first);
  const auto being_read = registry.pools();
  first.reset();

  EXPECT_EQ(being_read.at(0).stats().state, millrace::run_state::terminated);
  EXPECT_FALSE(registry.find("p"));
  EXPECT_TRUE(registry.pools().empty());
  const task_pool second({.name = "p"});
  registry.add(second);
  EXPECT_TRUE(registry.find("p"));
}

}  // namespace
