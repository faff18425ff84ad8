#include "support/pool_test.hpp"

#include <functional>
#include <limits>

namespace millrace::test {
namespace {

/// A huge duration of each kind that overflows in its own way.
class Forever : public pool_test, public testing::WithParamInterface<int> {
 protected:
  const any_duration forever = std::vector<any_duration>{
      std::chrono::nanoseconds::max(), std::chrono::hours::max(),
      std::chrono::duration<std::uint64_t, std::nano>::max(),
      std::chrono::duration<double>(
          std::numeric_limits<double>::infinity())}[static_cast<std::size_t>(GetParam())];
};
INSTANTIATE_TEST_SUITE_P(Units, Forever, testing::Range(0, 4));

TEST_P(Forever, NeverComesAndHoldsUpNothingElse) {
  scheduled_test_pool pool(wired());
  auto never = pool.schedule(forever.checked("delay"), nothing);
  const periodic unstarted = pool.schedule_at_fixed_rate(forever, 1s, nothing);
  const periodic rate = pool.schedule_at_fixed_rate(1s, forever, nothing);
  const periodic coalesced =
      pool.schedule_at_fixed_rate(1s, forever, nothing, {.missed = missed_runs::coalesce});
  const periodic delay = pool.schedule_with_fixed_delay(1s, forever, nothing);
  auto soon = pool.schedule(1s, answer);
  advance(pool, 1s);
  EXPECT_TRUE(soon.ready());
  advance(pool, forever);
  advance(pool, forever);
  EXPECT_GT(clock->now(), time_point(std::chrono::years(290)));
  EXPECT_FALSE(never.ready());
  EXPECT_EQ(unstarted.runs(), 0U);
  for (const periodic& once : {rate, coalesced, delay}) EXPECT_EQ(once.runs(), 1U);
}

TEST_P(Forever, IsWaitedOutRatherThanTakenAsPast) {
  scheduled_test_pool pool({.core_threads = 1, .queue_capacity = 1, .on_full = rejection::wait(forever)});
  const auto slow = [] { return this_task::sleep_for(2ms); };
  EXPECT_TRUE(pool.submit(slow).wait_for(forever));
  for (int each = 0; each < 3; ++each) pool.execute(slow);
  EXPECT_TRUE(pool.wait_idle(forever));
  EXPECT_TRUE(pool.invoke_all(std::vector{slow}, forever).front().get());
  EXPECT_TRUE(pool.invoke_any(std::vector{slow}, forever));
  auto sleeper = pool.submit([&] {
    ran.add(0);
    return this_task::sleep_for(forever);
  });
  ASSERT_TRUE(ran.await_size(1));
  sleeper.cancel();
  EXPECT_FALSE(value_of(sleeper));
  pool.schedule(2ms, nothing);
  EXPECT_TRUE(pool.shutdown_gracefully(forever));

  scheduled_test_pool other({.core_threads = 1});
  other.schedule(2ms, nothing);
  other.shutdown();
  EXPECT_TRUE(other.await_termination(forever));
}

using Durations = pool_test;

TEST_F(Durations, OfAnyUnitRoundUpToANanosecond) {
  EXPECT_EQ(any_duration(std::chrono::duration<int, std::pico>(1)).checked("length"), 1ns);
  EXPECT_EQ(any_duration(std::chrono::duration<int, std::ratio<1, 3>>(1)).checked("length"), 333'333'334ns);
  EXPECT_EQ(any_duration(std::chrono::duration<float, std::milli>(1.5F)).checked("length"), 1500us);
  EXPECT_EQ(any_duration(std::chrono::days(2)).checked("length"), 48h);
}

TEST_F(Durations, AHugeTimePointMeansNever) {
  scheduled_test_pool pool({.core_threads = 1});
  pool.schedule(time_point::max(), ran.adder(1));
  pool.schedule(std::chrono::time_point<std::chrono::steady_clock, std::chrono::hours>::max(), ran.adder(2));
  pool.schedule(std::chrono::hours::max(), ran.adder(3));
  EXPECT_EQ(value_of(pool.schedule(1ms, answer)), 42);
  EXPECT_EQ(ran.size(), 0U);
}

TEST_F(Durations, TheLongestInAnOptionMeansNever) {
  constexpr auto longest = std::chrono::nanoseconds::max();
  journal<trouble> reports;
  test_pool pool(
      wired({.keep_alive = longest,
             .allow_core_timeout = true,
             .watchdog = watchdog_options{.long_task = longest,
                                          .stalled_backlog = longest,
                                          .on_report = [&](auto& report) { reports.add(report.kind); }},
             .shedding = shedding_options{.target = longest, .interval = longest}}));
  blocker busy(pool);
  auto result = pool.submit({.max_wait = longest, .timeout = longest}, answer);
  clock->advance(std::chrono::years(100));
  busy.open();
  EXPECT_EQ(value_of(result), 42);
  advance(pool, 0s);
  advance(pool, std::chrono::years(100));
  EXPECT_EQ(pool.stats().pool_size, 1U);
  EXPECT_EQ(reports.size(), 0U);
}

TEST_F(Durations, NotANumberIsRefusedByNameAndChangesNothing) {
  const std::chrono::duration<double> nan(std::numeric_limits<double>::quiet_NaN());
  scheduled_test_pool pool(wired());
  auto pending = pool.schedule(1h, answer);
  const std::vector functions{answer};
  const std::vector<std::pair<std::string, std::function<void()>>> calls{
      {"delay", [&] { pool.schedule(nan, nothing); }},
      {"time", [&] { pool.schedule(clock->now() + nan, nothing); }},
      {"first", [&] { pool.schedule_at_fixed_rate(nan, 1s, nothing); }},
      {"period", [&] { pool.schedule_at_fixed_rate(1s, nan, nothing); }},
      {"first", [&] { pool.schedule_with_fixed_delay(nan, 1s, nothing); }},
      {"delay", [&] { pool.schedule_with_fixed_delay(1s, nan, nothing); }},
      {"timeout", [&] { pending.wait_for(nan); }},
      {"timeout", [&] { pool.wait_idle(nan); }},
      {"timeout", [&] { pool.await_termination(nan); }},
      {"timeout", [&] { pool.invoke_all(functions, nan); }},
      {"timeout", [&] { pool.invoke_any(functions, nan); }},
      {"timeout", [&] { rejection::wait(nan); }},
      {"grace", [&] { pool.shutdown_gracefully(nan); }},
      {"length", [&] { this_task::sleep_for(nan); }},
      {"step", [&] { clock->advance(nan); }}};
  for (const auto& [argument, call] : calls) {
    EXPECT_TRUE(mentions(message_thrown_by<std::invalid_argument>(call), argument));
  }
  EXPECT_EQ(pool.stats().accepted, 1U);
  EXPECT_FALSE(pool.is_shutdown());
}

}  // namespace
}  // namespace millrace::test
