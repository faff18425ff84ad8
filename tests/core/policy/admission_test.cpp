#include "core/policy/admission.hpp"

#include "support/small_cases.hpp"
#include "time/scheduling_policy.hpp"

#include <algorithm>

namespace millrace::detail::policy_test {
namespace {

struct arrival {
  admission_view view;
  pool_limits limits;

  /// The whole exchange: admit(), a reservation in a queue with an exact bound, and admit() again if that
  /// fails.
  [[nodiscard]] admission verdict() const {
    const admission first = admit(view, limits);
    if (first != admission::queue) return first;
    const std::ptrdiff_t needed =
        static_cast<std::ptrdiff_t>(view.waiting.tasks) - queue_allowance(view, limits);
    if (std::cmp_less(needed, limits.queue_capacity)) return first;
    admission_view again = view;
    again.queue_full = true;
    return admit(again, limits);
  }

  [[nodiscard]] bool has_room_for(std::size_t tasks) const {
    return excess(view.waiting.tasks + tasks, view.workers.idle()) <= limits.queue_capacity;
  }
  [[nodiscard]] bool at_max() const { return view.workers.counted() >= limits.max_threads; }

  friend std::ostream& operator<<(std::ostream& out, const arrival& one) {
    const admission_view& seen = one.view;
    print(out, seen.state, seen.workers, one.limits);
    return print(out, {{"tasks", seen.waiting.tasks},
                       {"handlers", seen.waiting.handlers},
                       {"waiters_ahead", seen.waiters_ahead},
                       {"spawn_failed", seen.spawn_failed},
                       {"may_wait", seen.may_wait},
                       {"steady", seen.steady}});
  }
};

void vary_races(std::vector<arrival>& cases) {
  vary_flags(cases, {&admission_view::spawn_failed, &admission_view::may_wait, &admission_view::steady});
}

/// Plain tasks, at an open pool with no waiters.
const std::vector<arrival>& arrivals() {
  static const std::vector<arrival> all = [] {
    auto cases = pools<arrival>(plain_worker_sets(), every_limit({handoff, 1, unbounded}));
    vary_backlog(cases, 4, 2);
    vary_races(cases);
    return cases;
  }();
  return all;
}

/// At a pool that cannot grow, so that only the queue decides.
std::vector<arrival> arrivals_behind_waiters() {
  auto cases = pools<arrival>(workers_among({worker_status::running, worker_status::parked}),
                              every_limit({handoff, 2}));
  std::erase_if(cases, [](const arrival& one) { return !one.at_max() || one.limits.core_threads != 1; });
  vary_backlog(cases, 3, 0);
  vary(cases, up_to(3), [](arrival& one) -> auto& { return one.view.waiters_ahead; });
  return cases;
}

auto gets(admission wanted) {
  return [wanted](const auto& one) { return one.verdict() == wanted; };
}

TEST(Admit, FollowsTheFourSteps) {
  auto cases = pools<arrival>(workers_among({worker_status::running, worker_status::parked}),
                              every_limit({handoff, 1, 2, unbounded}));
  vary_backlog(cases, 6, 0);
  EXPECT_TRUE(always(cases, [](const arrival& one) {
    const worker_counts& workers = one.view.workers;
    const step expected = four_steps(workers.live(), workers.idle(), one.view.waiting.tasks, one.limits);
    if (expected == step::reject) return one.verdict() == admission::saturated;
    return one.verdict() == (expected == step::queue ? admission::queue : admission::spawn);
  }));
}

TEST(Admit, TreatsIdleWorkersAlikeAndIgnoresExitingOnes) {
  auto cases = pools<arrival>(every_worker_set(), every_limit({handoff}));
  vary_backlog(cases, 2, 1);
  EXPECT_TRUE(always(cases, [](const arrival& one) {
    arrival plain = one;
    plain.view.workers = plain_form(one.view.workers);
    return one.verdict() == plain.verdict();
  }));
}

TEST(Admit, SaysShutDownExactlyWhenThePoolIsNotRunning) {
  auto cases = pools<arrival>(plain_worker_sets(), every_limit({handoff}));
  vary_state(cases);
  vary_races(cases);
  EXPECT_TRUE(always(cases, [](const arrival& one) {
    return (one.verdict() == admission::shut_down) == (one.view.state != run_state::running);
  }));
}

TEST(Admit, NeverSpawnsAtMaxThreadsOrAfterAFailedStart) {
  EXPECT_TRUE(implies(arrivals(), gets(admission::spawn),
                      [](const arrival& one) { return !one.at_max() && !one.view.spawn_failed; }));
}

TEST(Admit, NeverQueuesPastTheBound) {
  EXPECT_TRUE(
      implies(arrivals(), gets(admission::queue), [](const arrival& one) { return one.has_room_for(1); }));
}

TEST(Admit, NeverRefusesWhileThereIsRoomOrThereMayBe) {
  EXPECT_TRUE(implies(arrivals(), gets(admission::saturated), [](const arrival& one) {
    return !one.has_room_for(1) && (one.at_max() || one.view.spawn_failed) && one.view.steady;
  }));
}

TEST(Admit, SaysNoThreadExactlyWhenAStartFailedAndNoWorkerLives) {
  EXPECT_TRUE(always(arrivals(), [](const arrival& one) {
    return (one.verdict() == admission::no_thread) == (one.view.spawn_failed && one.view.workers.live() == 0);
  }));
}

TEST(Admit, QueuesWithNoWorkerOnlyBehindAStartThatItMayNotWaitFor) {
  EXPECT_TRUE(implies(
      arrivals(),
      [](const arrival& one) { return one.view.workers.live() == 0 && one.verdict() == admission::queue; },
      [](const arrival& one) {
        return one.view.workers[worker_status::starting] != 0 && !one.view.may_wait;
      }));
}

TEST(Admit, RetriesOnlyWhileAnotherThreadIsAboutToSettleIt) {
  EXPECT_TRUE(implies(arrivals(), gets(admission::retry), [](const arrival& one) {
    const worker_counts& workers = one.view.workers;
    return !one.view.steady ||
           (one.view.may_wait && workers.live() == 0 && workers[worker_status::starting] != 0);
  }));
}

TEST(Admit, DoesNotPassTheCoreSizeOnCountsThatAreAboutToChange) {
  EXPECT_TRUE(implies(
      arrivals(), [](const arrival& one) { return !one.view.steady && one.verdict() == admission::spawn; },
      [](const arrival& one) {
        return one.view.workers.live() == 0 || one.view.workers.counted() < one.limits.core_threads;
      }));
}

TEST(Admit, HandsOffOnlyToAWorkerThatNoHandlerNeedsIfThePoolCanGrow) {
  EXPECT_TRUE(implies(
      arrivals(),
      [](const arrival& one) {
        return one.limits.queue_capacity == handoff && !one.at_max() && !one.view.spawn_failed &&
               one.verdict() == admission::queue;
      },
      [](const arrival& one) { return one.view.waiting.total() < one.view.workers.idle(); }));
}

TEST(Admit, LetsANewcomerInExactlyWhenThatCostsNoWaiterItsTurn) {
  EXPECT_TRUE(always(arrivals_behind_waiters(), [](const arrival& one) {
    const bool enters = one.has_room_for(one.view.waiters_ahead + 1);
    return one.verdict() == (enters ? admission::queue : admission::saturated);
  }));
}

TEST(Admit, RefusalsAreTheVerdictsThatGiveAnError) {
  using enum admission;
  for (const admission verdict : {queue, spawn, retry}) EXPECT_FALSE(is_refusal(verdict));
  for (const admission verdict : {saturated, shut_down, no_thread}) EXPECT_TRUE(is_refusal(verdict));
}

struct delayed_arrival {
  schedule_view view;
  pool_limits limits;

  [[nodiscard]] admission verdict() const { return admit_scheduled(view, limits); }
  [[nodiscard]] bool open() const { return view.state == run_state::running; }

  friend std::ostream& operator<<(std::ostream& out, const delayed_arrival& one) {
    print(out, one.view.state, one.view.workers, one.limits);
    return print(
        out,
        {{"full", one.view.full}, {"tried_spawn", one.view.tried_spawn}, {"may_wait", one.view.may_wait}});
  }
};

std::vector<delayed_arrival> delayed_arrivals() {
  auto cases = pools<delayed_arrival>(plain_worker_sets(), every_limit({handoff}));
  vary_state(cases);
  vary_flags(cases, {&schedule_view::full, &schedule_view::tried_spawn, &schedule_view::may_wait});
  return cases;
}

TEST(AdmitScheduled, RefusesOnlyForTheReasonThatItGives) {
  const auto cases = delayed_arrivals();
  EXPECT_TRUE(always(cases, [](const delayed_arrival& one) {
    return (one.verdict() == admission::shut_down) == !one.open();
  }));
  EXPECT_TRUE(
      implies(cases, gets(admission::saturated), [](const delayed_arrival& one) { return one.view.full; }));
  EXPECT_TRUE(implies(cases, gets(admission::no_thread), [](const delayed_arrival& one) {
    return one.view.tried_spawn && one.view.workers.live() == 0;
  }));
}

TEST(AdmitScheduled, StartsAtMostOneWorkerAndOnlyACoreOneOrTheFirst) {
  EXPECT_TRUE(implies(delayed_arrivals(), gets(admission::spawn), [](const delayed_arrival& one) {
    const std::size_t counted = one.view.workers.counted();
    return !one.view.tried_spawn && !one.view.full && counted < one.limits.max_threads &&
           (counted < one.limits.core_threads || one.view.workers.live() == 0);
  }));
}

TEST(AdmitScheduled, StartsAWorkerBelowTheCoreSize) {
  EXPECT_TRUE(implies(
      delayed_arrivals(),
      [](const delayed_arrival& one) {
        return one.open() && !one.view.full && !one.view.tried_spawn &&
               one.view.workers.counted() < std::max<std::size_t>(one.limits.core_threads, 1);
      },
      gets(admission::spawn)));
}

TEST(AdmitScheduled, AcceptsOnlyWithinTheBoundAndWithAWorkerToRunIt) {
  EXPECT_TRUE(implies(delayed_arrivals(), gets(admission::queue), [](const delayed_arrival& one) {
    const worker_counts& workers = one.view.workers;
    return !one.view.full &&
           (workers.live() != 0 || (workers[worker_status::starting] != 0 && !one.view.may_wait));
  }));
}

TEST(AdmitScheduled, RetriesOnlyWhileOthersStartTheFirstWorker) {
  EXPECT_TRUE(implies(delayed_arrivals(), gets(admission::retry), [](const delayed_arrival& one) {
    const worker_counts& workers = one.view.workers;
    return one.view.may_wait && !one.view.tried_spawn && workers.live() == 0 &&
           workers[worker_status::starting] != 0;
  }));
}

}  // namespace
}  // namespace millrace::detail::policy_test
