// The limiter's count, its line and its permits, without Asio.

#include "support/limiter_request.hpp"
#include "support/pool_test.hpp"

#include <cstddef>
#include <limits>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

namespace millrace::test {
namespace {

TEST(Limiter, RefusesACapacityOfZero) {
  const auto left_out = [] { return test_limiter({.name = "bytes"}).stats(); };
  EXPECT_TRUE(mentions(message_thrown_by<std::invalid_argument>(left_out), "capacity"));
  test_limiter slots({.capacity = 1});
  EXPECT_TRUE(mentions(message_thrown_by<std::invalid_argument>([&] { slots.set_capacity(0); }), "capacity"));
  EXPECT_EQ(slots.stats().capacity, 1U);
}

TEST(Limiter, HasANameOfItsOwnByDefault) {
  const test_limiter first({.capacity = 1});
  const test_limiter second({.capacity = 1});
  EXPECT_TRUE(mentions(first.stats().name, "limiter-"));
  EXPECT_NE(first.stats().name, second.stats().name);
}

TEST(Limiter, APermitGivesBackOnceHoweverItIsMoved) {
  test_limiter slots({.capacity = 10});
  test_limiter::permit kept = slots.try_acquire(3);
  {
    test_limiter::permit other = slots.try_acquire(7);
    EXPECT_FALSE(slots.try_acquire(1));
    kept = std::move(other);
    EXPECT_EQ(slots.stats().in_use, 7U);
  }
  test_limiter::permit& same = kept;
  kept = std::move(same);
  EXPECT_EQ(kept.amount(), 7U);
  EXPECT_EQ(slots.stats().in_use, 7U);
  kept.reset();
  kept.reset();
  EXPECT_FALSE(kept);
  EXPECT_EQ(kept.amount(), 0U);
  EXPECT_EQ(slots.stats().in_use, 0U);
  EXPECT_EQ(slots.stats().acquired, 2U);
  EXPECT_EQ(slots.stats().rejected, 1U);
}

TEST(Limiter, VastAmountsDoNotOverflow) {
  constexpr std::size_t most = std::numeric_limits<std::size_t>::max();
  test_limiter bytes({.capacity = most});
  auto two = bytes.try_acquire(2);
  EXPECT_FALSE(bytes.try_acquire(most - 1));
  EXPECT_TRUE(bytes.try_acquire(most - 2));
  const auto everything = ask_for(bytes, most);
  EXPECT_EQ(everything->deliveries, 0);
  two.reset();
  EXPECT_EQ(everything->granted.amount(), most);
  bytes.set_capacity(1);
  EXPECT_FALSE(bytes.try_acquire(1));
}

TEST(Limiter, NobodyPassesAWaiterButARequestForNothing) {
  test_limiter slots({.capacity = 3});
  auto held = slots.try_acquire(2);
  const auto large = ask_for(slots, 3);
  const auto small = ask_for(slots, 1);
  EXPECT_FALSE(slots.try_acquire(1));
  EXPECT_TRUE(slots.try_acquire(0));
  EXPECT_EQ(slots.stats().waiters, 2U);
  held.reset();
  EXPECT_TRUE(large->granted);
  EXPECT_FALSE(small->granted);
  large->granted.reset();
  EXPECT_TRUE(small->granted);
}

TEST(Limiter, ThoseBehindAWaiterThatLeavesAreServed) {
  test_limiter slots({.capacity = 4});
  const auto held = slots.try_acquire(2);
  const std::vector line{ask_for(slots, 3), ask_for(slots, 1), ask_for(slots, 4), ask_for(slots, 1)};
  line[0]->cancel();
  EXPECT_TRUE(line[0]->failed_with(operation_aborted()));
  EXPECT_TRUE(line[1]->granted);
  EXPECT_FALSE(line[3]->granted);
  line[2]->expire();
  EXPECT_TRUE(line[2]->failed_with(errc::expired));
  line[3]->cancel();
  EXPECT_TRUE(line[3]->granted);
  EXPECT_EQ(slots.stats().cancelled, 1U);
  EXPECT_EQ(slots.stats().expired, 1U);
}

TEST(Limiter, TooMuchOrTooManyIsSaturated) {
  test_limiter slots({.capacity = 2, .max_waiters = 1});
  EXPECT_TRUE(ask_for(slots, 3)->failed_with(errc::saturated));
  const auto held = slots.try_acquire(2);
  EXPECT_EQ(ask_for(slots, 1)->deliveries, 0);
  EXPECT_TRUE(ask_for(slots, 1)->failed_with(errc::saturated));
  EXPECT_EQ(slots.stats().rejected, 2U);
}

TEST(Limiter, ANewCapacityTakesNothingBackAndDecidesWaiters) {
  test_limiter slots({.capacity = 4});
  const auto held = slots.try_acquire(4);
  const std::vector line{ask_for(slots, 2), ask_for(slots, 3), ask_for(slots, 1)};
  slots.set_capacity(2);
  EXPECT_EQ(slots.stats().in_use, 4U);
  EXPECT_TRUE(line[1]->failed_with(errc::saturated));
  EXPECT_EQ(slots.stats().waiters, 2U);
  slots.set_capacity(7);
  EXPECT_TRUE(line[0]->granted && line[2]->granted);
}

TEST(Limiter, DestructionAbortsWaitersAndLeavesPermitsValid) {
  std::optional<test_limiter> slots(limiter_options{.capacity = 2});
  const detail::weak_limiter weak(*slots);
  auto held = slots->try_acquire(1);
  const std::vector line{ask_for(*slots, 2), ask_for(*slots, 1)};
  slots.reset();
  EXPECT_FALSE(weak.lock());
  held.reset();
  for (const auto& each : line) EXPECT_TRUE(each->failed_with(operation_aborted()));
}

TEST(Limiter, AChainOfReleasesKeepsItsOrderAndDoesNotRecurse) {
  constexpr int length = 65'536;
  test_limiter slots({.capacity = 1});
  auto held = slots.try_acquire(1);
  numbers served;
  for (int number = 0; number < length; ++number) {
    ask_for(slots, 1, [&served, number](limiter_request& self) {
      self.granted.reset();
      served.push_back(number);  // Recursion would reverse these.
    });
  }
  held.reset();
  EXPECT_TRUE(served == count_to(length));
}

TEST(Limiter, ADeliveryMayCloseItsOwnHome) {
  test_limiter slots({.capacity = 1});
  const auto home = detail::make_waiter_home();
  auto held = slots.try_acquire(1);
  const auto first = ask_for(slots, 1, [&](limiter_request&) { close_waiter_home(*home); }, home);
  const auto second = ask_for(slots, 1, {}, home);
  held.reset();
  EXPECT_TRUE(first->granted);
  EXPECT_EQ(second->abandonments, 1);
  EXPECT_EQ(second->deliveries, 0);
  EXPECT_EQ(ask_for(slots, 1, {}, home)->abandonments, 1);
  EXPECT_EQ(slots.stats().waiters, 0U);
}

TEST(Limiter, APermitComesBackFromATaskHoweverThatEnds) {
  test_limiter slots({.capacity = 1});
  const auto holder = [&] {
    auto held = slots.try_acquire(1);
    EXPECT_TRUE(held);
    return [held = std::move(held)] {};
  };
  const auto is_back = [&] { return eventually([&] { return slots.stats().in_use == 0; }); };
  test_pool pool({.core_threads = 1, .max_threads = 1, .queue_capacity = 1});
  pool.submit(holder()).get();
  EXPECT_TRUE(is_back());
  const blocker stuck(pool);

  auto cancelled = pool.submit(holder());
  EXPECT_TRUE(cancelled.cancel());
  EXPECT_TRUE(is_back());
  pool.purge();

  pool.execute(nothing);
  EXPECT_EQ(error_thrown_by([&] { pool.execute(holder()); }), errc::saturated);
  EXPECT_TRUE(is_back());

  pool.reconfigure({.on_full = rejection::discard_oldest()});
  auto evicted = pool.submit(holder());
  pool.execute(nothing);
  EXPECT_EQ(error_of(evicted), errc::evicted);
  EXPECT_TRUE(is_back());

  pool.execute(holder());
  pool.stop();
  EXPECT_TRUE(is_back());
}

}  // namespace
}  // namespace millrace::test
