// A limiter's releases against cancellation, expiry, a new capacity and destruction.

#include "interleavings/rig.hpp"
#include "support/errors.hpp"
#include "support/limiter_request.hpp"

#include <optional>
#include <vector>

namespace millrace::interleavings {
namespace {

using test::ask_for;
using test::limiter_request;
using test::test_limiter;

void told_under_no_lock(limiter_request& /*told*/) {
  check(simulation::mutexes_held() == 0, "a waiter is told under no lock");
  simulation::step();
}

void release_against_leaving(void (limiter_request::*leave)(), error_code error) {
  test_limiter slots({.capacity = 3});
  auto held = slots.try_acquire(2);
  const auto first = ask_for(slots, 2, told_under_no_lock);
  const auto second = ask_for(slots, 1, told_under_no_lock);
  const bool releases = coin();
  race({[&] {
          if (releases) held.reset();
        },
        [&] { (*first.*leave)(); }});
  check(either_way(first->failed_with(error)) || (first->deliveries == 1 && first->granted),
        "a waiter gets either its permit or its error");
  check(second->deliveries == 1 && second->granted, "the next waiter is served");
  const limiter_stats counted = slots.stats();
  check(counted.acquired + counted.cancelled + counted.expired == 3, "each request is counted once");
  check(slots.stats().in_use == held.amount() + first->granted.amount() + 1,
        "in_use is the sum of the permits");
}

void release_against_cancel() {
  release_against_leaving(&limiter_request::cancel, test::operation_aborted());
}

void release_against_expiry() { release_against_leaving(&limiter_request::expire, errc::expired); }

void arrival_against_release_and_expiry() {
  simulation::race_probe guarded;
  test_limiter slots({.capacity = 1});
  auto held = slots.try_acquire(1);
  const auto newcomer = std::make_shared<limiter_request>(slots, 1);
  newcomer->on_delivery = [&](limiter_request& self) {
    if (self.granted) guarded.write();
  };
  const bool expires = coin();
  race({[&] { limiter_request::start(newcomer, nullptr); },
        [&] {
          guarded.write();
          held.reset();
        },
        [&] {
          if (expires) newcomer->expire();
        }});
  check(newcomer->deliveries == 1, "a waiter is told once");
  check(slots.stats().acquired + slots.stats().expired == 2, "each request is counted once");
  check(either_way(!newcomer->error) || expires, "no release is missed");
  check(slots.stats().in_use == newcomer->granted.amount(), "in_use is the sum of the permits");
}

void release_against_new_capacity() {
  test_limiter slots({.capacity = 3});
  auto held = slots.try_acquire(3);
  const auto large = ask_for(slots, 3, told_under_no_lock);
  const auto small = ask_for(slots, 1, told_under_no_lock);
  race({[&] { held.reset(); }, [&] { slots.set_capacity(2); }});
  if (either_way(static_cast<bool>(large->granted))) {
    check(small->deliveries == 0, "nothing is granted beyond the capacity");
    large->granted.reset();
  } else {
    check(large->failed_with(errc::saturated), "a waiter that can never fit is refused");
  }
  check(small->granted && slots.stats().in_use == 1, "the next waiter is served");
}

void release_against_destruction() {
  std::optional<test_limiter> slots(limiter_options{.capacity = 1});
  auto held = slots->try_acquire(1);
  const auto first = ask_for(*slots, 1, told_under_no_lock);
  const auto second = ask_for(*slots, 1, told_under_no_lock);
  race({[&] { held.reset(); }, [&] { slots.reset(); }});
  check(
      either_way(first->failed_with(test::operation_aborted())) || (first->deliveries == 1 && first->granted),
      "a waiter gets either its permit or its error");
  check(second->failed_with(test::operation_aborted()), "destruction aborts the rest");
}

void release_against_end_of_context() {
  simulation::race_probe context;
  test_limiter slots({.capacity = 1});
  auto held = slots.try_acquire(1);
  const auto home = detail::make_waiter_home();
  const auto post = [&](limiter_request& self) {
    simulation::step();
    context.read();
    self.granted.reset();
  };
  const auto resident = ask_for(slots, 1, post, home);
  const auto outsider = ask_for(slots, 1, told_under_no_lock);
  race({[&] { held.reset(); },
        [&] {
          close_waiter_home(*home);
          context.write();
        }});
  either_way(resident->deliveries == 1);
  check(resident->deliveries + resident->abandonments == 1, "a waiter is either told or abandoned");
  check(static_cast<bool>(outsider->granted), "an abandoned waiter's permit passes on");
}

void order_under_two_releases() {
  test_limiter slots({.capacity = 2});
  auto one = slots.try_acquire(1);
  auto other = slots.try_acquire(1);
  std::vector<int> served;
  for (const int number : {0, 1, 2}) {
    ask_for(slots, 1, [&served, number](limiter_request& self) {
      told_under_no_lock(self);
      served.push_back(number);
      self.granted.reset();
    });
  }
  race({[&] { one.reset(); }, [&] { other.reset(); },
        [&] {
          const auto late = slots.try_acquire(1);
          check(!late || slots.stats().waiters == 0, "try_acquire passes no waiter");
        }});
  check(served == std::vector{0, 1, 2}, "waiters are told in order");
  check(slots.stats().in_use == 0, "everything comes back");
}

const scenario_group limiter_scenarios("Limiter", resizing::left_out,
                                       {{"ReleaseAgainstCancel", release_against_cancel},
                                        {"ReleaseAgainstExpiry", release_against_expiry},
                                        {"ArrivalAgainstReleaseAndExpiry",
                                         arrival_against_release_and_expiry},
                                        {"ReleaseAgainstNewCapacity", release_against_new_capacity},
                                        {"ReleaseAgainstDestruction", release_against_destruction},
                                        {"ReleaseAgainstEndOfContext", release_against_end_of_context},
                                        {"OrderUnderTwoReleases", order_under_two_releases}});

}  // namespace
}  // namespace millrace::interleavings
