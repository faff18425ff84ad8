// Limiters in the Prometheus collector.

#include "support/errors.hpp"
#include "support/limiter_request.hpp"
#include "support/test_pool.hpp"

#include <millrace/prometheus.hpp>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace millrace::test {
namespace {

TEST(CollectedLimiter, PublishesItsFiguresBesideAPoolOfTheSameName) {
  test_pool pool({.name = "x\xFF"});
  test_limiter bytes({.name = "x\xFF", .capacity = 10});
  prometheus_collector collector;
  collector.add(pool);
  collector.add(bytes);
  const auto held = bytes.try_acquire(7);
  for (int count = 0; count < 2; ++count) ask_for(bytes, 11);
  for (int count = 0; count < 3; ++count) ask_for(bytes, 4)->expire();
  for (int count = 0; count < 4; ++count) ask_for(bytes, 4)->cancel();
  for (int count = 0; count < 5; ++count) ask_for(bytes, 4);

  const std::string text = collector.text();
  for (const auto& [metric, value] : {std::pair{"capacity", "10"},
                                      {"in_use", "7"},
                                      {"waiters", "5"},
                                      {"acquired_total", "1"},
                                      {"rejected_total", "2"},
                                      {"expired_total", "3"},
                                      {"cancelled_total", "4"}}) {
    EXPECT_THAT(text, testing::HasSubstr("\nmillrace_limiter_" + std::string(metric) +
                                         "{limiter=\"x\xEF\xBF\xBD\"} " + value + '\n'));
  }
  EXPECT_THAT(text, testing::HasSubstr("millrace_pool_size{pool=\"x\xEF\xBF\xBD\"} 0"));
}

TEST(CollectedLimiter, ItsNameIsTakenUntilItIsRemovedOrDestroyed) {
  std::optional<test_limiter> first(limiter_options{.name = "bytes", .capacity = 1});
  const test_limiter second({.name = "bytes", .capacity = 2});
  prometheus_collector collector;
  collector.add(*first);
  EXPECT_THAT(message_thrown_by<std::invalid_argument>([&] { collector.add(second); }),
              testing::HasSubstr("a limiter named \"bytes\""));
  const auto survivor = first->try_acquire(1);
  first.reset();
  EXPECT_EQ(collector.text(), "");
  collector.add(second);
  EXPECT_EQ(collector.limiters().at(0).capacity, 2U);
  EXPECT_FALSE(collector.remove("bytes"));
  EXPECT_TRUE(collector.remove_limiter("bytes"));
  EXPECT_FALSE(collector.remove_limiter("bytes"));
  EXPECT_EQ(collector.text(), "");
}

}  // namespace
}  // namespace millrace::test
