#include "io/fallback_policy.hpp"

#include "support/small_cases.hpp"

#include <functional>

namespace millrace::detail::policy_test {
namespace {

struct fallback_case {
  struct facts {
    worker_counts workers{};
    bool is_runner = false, in_order = false, stopped = false, runner_serves = false;
    bool period_over = false, others_served = false;
  };

  fallback_status status = fallback_status::off;
  facts view;

  [[nodiscard]] fallback_view seen(bool period_over, bool others_served) const {
    fallback_view made = view.is_runner
                             ? runner_view(view.workers, view.stopped)
                             : io_thread_view(view.workers, view.in_order, view.stopped, view.runner_serves);
    made.period_over = period_over;
    made.others_served = others_served;
    return made;
  }
  [[nodiscard]] fallback_status next() const {
    return fallback_step(status, seen(view.period_over, view.others_served));
  }
  /// After one whole period in which nobody else served, and no worker changed its status.
  [[nodiscard]] fallback_status settled() const { return fallback_step(next(), seen(true, false)); }

  [[nodiscard]] bool all_in_user_code() const {
    return view.workers.live() ==
           view.workers[worker_status::running] + view.workers[worker_status::preparing];
  }

  friend std::ostream& operator<<(std::ostream& out, const fallback_case& one) {
    print(out, one.view.workers);
    return print(out, {{"watching", one.status == fallback_status::watching},
                       {"serving", one.status == fallback_status::serving},
                       {"is_runner", one.view.is_runner},
                       {"in_order", one.view.in_order},
                       {"stopped", one.view.stopped},
                       {"runner_serves", one.view.runner_serves},
                       {"period_over", one.view.period_over},
                       {"others_served", one.view.others_served}});
  }
};

std::vector<fallback_case> fallback_cases(bool stopped = false) {
  using enum fallback_status;
  using facts = fallback_case::facts;
  std::vector<fallback_case> cases(1);
  cases.front().view.stopped = stopped;
  vary(cases, std::array{off, watching, serving}, [](fallback_case& one) -> auto& { return one.status; });
  vary(cases, every_worker_set(), [](fallback_case& one) -> auto& { return one.view.workers; });
  vary_flags(cases, {&facts::is_runner, &facts::in_order, &facts::runner_serves, &facts::period_over,
                     &facts::others_served});
  return cases;
}

TEST(FallbackStep, ServesAtOnceWhenThereIsNoWorker) {
  EXPECT_TRUE(implies(
      fallback_cases(), [](const fallback_case& one) { return one.view.workers.live() == 0; },
      [](const fallback_case& one) { return one.next() == fallback_status::serving; }));
}

TEST(FallbackStep, ServesWithinOnePeriodWhenEveryWorkerIsStuck) {
  EXPECT_TRUE(
      implies(fallback_cases(), std::mem_fn(&fallback_case::all_in_user_code), [](const fallback_case& one) {
        return one.next() != fallback_status::off && one.settled() == fallback_status::serving;
      }));
}

TEST(FallbackStep, BesideAnIdleWorkerOnlyTheIoThreadWaitsAndOnlyWhereOrderAllows) {
  EXPECT_TRUE(
      implies(fallback_cases(), std::not_fn(&fallback_case::all_in_user_code), [](const fallback_case& one) {
        if (!one.view.is_runner && !one.view.in_order) return one.settled() == fallback_status::serving;
        return one.next() != fallback_status::serving && one.settled() == fallback_status::off;
      }));
}

TEST(FallbackStep, GivesBusyWorkersAWholePeriod) {
  EXPECT_TRUE(implies(
      fallback_cases(),
      [](const fallback_case& one) {
        return one.view.workers.live() != 0 && one.next() == fallback_status::serving;
      },
      [](const fallback_case& one) {
        const bool waited = one.status == fallback_status::watching && one.view.period_over;
        return !one.view.others_served && (waited || one.status == fallback_status::serving);
      }));
}

TEST(FallbackStep, AfterAStopTheIoThreadServesOnlyUntilTheOtherThreadsHaveLeft) {
  EXPECT_TRUE(always(fallback_cases(true), [](const fallback_case& one) {
    const worker_counts& workers = one.view.workers;
    const bool others_remain = one.view.runner_serves || workers.threads() != 0;
    if (others_remain && !one.view.is_runner) return one.settled() == fallback_status::serving;
    return one.next() == fallback_status::off;
  }));
}

TEST(FallbackStep, IsNeverLeftAsleepOnAWrongAnswer) {
  for (const bool stopped : {false, true}) {
    EXPECT_TRUE(implies(
        fallback_cases(stopped),
        [](const fallback_case& one) { return one.status != fallback_status::watching; },
        [](const fallback_case& one) {
          const fallback_view view = one.seen(true, false);
          return must_wake_fallback(one.status, view) == (fallback_step(one.status, view) != one.status);
        }));
  }
}

TEST(ContextWork, IsDrainedOnlyIfThePoolHadNoneOfItsOwnUntilTheContextStopped) {
  using enum context_work;
  EXPECT_EQ(after_event(guarded, true), guarded);
  const context_work released = after_event(guarded, false);
  EXPECT_TRUE(holds_off_termination(released));
  EXPECT_FALSE(holds_off_termination(after_restart(after_event(released, false))));
  EXPECT_EQ(after_restart(after_event(after_event(released, true), false)), guarded);
  EXPECT_EQ(after_event(drained, true), guarded);
}

TEST(ContextWork, AContextThatIsNotSharedOrThatAUserStoppedIsLeftAsItWas) {
  using enum context_work;
  EXPECT_FALSE(holds_off_termination(after_event(unshared, false)));
  EXPECT_EQ(after_restart(unshared), unshared);
  EXPECT_EQ(after_restart(guarded), guarded);
}

TEST(Fallback, OneThreadPollsAtATimeOnlyInAPoolOfOneThatHasNoRunner) {
  EXPECT_TRUE(keeps_io_in_order({.max_threads = 1}, false));
  EXPECT_FALSE(keeps_io_in_order({.max_threads = 1}, true));
  EXPECT_FALSE(keeps_io_in_order({.max_threads = 2}, false));
}

}  // namespace
}  // namespace millrace::detail::policy_test
