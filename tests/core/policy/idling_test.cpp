#include "core/policy/idling.hpp"

#include "support/small_cases.hpp"

#include <functional>

namespace millrace::detail::policy_test {
namespace {

struct idler {
  idle_view view;

  [[nodiscard]] bool does(idle_action action) const { return idle_step(view) == action; }
  [[nodiscard]] bool sleeps() const {
    return does(idle_action::poll) || does(idle_action::stand_by) || does(idle_action::park);
  }
  [[nodiscard]] bool goes_for_a_job() const {
    return does(idle_action::take_job) || does(idle_action::back_off);
  }
  [[nodiscard]] bool works() const { return goes_for_a_job() || does(idle_action::run_due_task); }
  [[nodiscard]] bool is(worker_status status) const { return view.status == status; }
  /// Neither stop() nor a lowered `max_threads` is sending it away.
  [[nodiscard]] bool wanted() const { return !view.stopping && !view.surplus; }
  /// It sees no work, and no reason to leave.
  [[nodiscard]] bool undisturbed() const {
    return wanted() && !view.expired && !view.has_handoff && !view.due_task && !view.jobs &&
           !view.lone_jobs && !view.waiters;
  }

  friend std::ostream& operator<<(std::ostream& out, const idler& one) {
    const idle_view& seen = one.view;
    worker_counts self;
    self[seen.status] = 1;
    print(out, self);
    return print(out, {{"slept", seen.slept},
                       {"take_failed", seen.take_failed},
                       {"period_over", seen.period_over},
                       {"stopping", seen.stopping},
                       {"surplus", seen.surplus},
                       {"expired", seen.expired},
                       {"claimed", seen.has_handoff},
                       {"due_task", seen.due_task},
                       {"ran_due_task", seen.ran_due_task},
                       {"jobs", seen.jobs},
                       {"lone_jobs", seen.lone_jobs},
                       {"waiters", seen.waiters},
                       {"others_running", seen.others_running},
                       {"other_standby", seen.other_standby},
                       {"progress", seen.progress},
                       {"may_spin", seen.may_spin},
                       {"needs_poller", seen.needs_poller},
                       {"other_polling", seen.other_polling}});
  }
};

/// Leaves out only what the fields' own meanings rule out.
const std::vector<idler>& idlers() {
  static const std::vector<idler> all = [] {
    using enum worker_status;
    std::vector<idler> cases(1);
    vary(cases, std::array{searching, standby, polling, parked},
         [](idler& one) -> auto& { return one.view.status; });
    vary_flags(cases, {&idle_view::slept, &idle_view::take_failed, &idle_view::period_over,
                       &idle_view::progress, &idle_view::other_standby});
    std::erase_if(cases, [](const idler& one) {
      const idle_view& view = one.view;
      return (!one.is(searching) && !view.slept) || (view.take_failed && view.slept) ||
             (one.is(standby) ? view.other_standby : view.period_over);
    });
    vary_flags(cases,
               {&idle_view::stopping, &idle_view::surplus, &idle_view::expired, &idle_view::has_handoff,
                &idle_view::due_task, &idle_view::ran_due_task, &idle_view::jobs, &idle_view::lone_jobs,
                &idle_view::waiters, &idle_view::others_running, &idle_view::may_spin,
                &idle_view::needs_poller, &idle_view::other_polling});
    return cases;
  }();
  return all;
}

auto chooses(idle_action action) {
  return [action](const idler& one) { return one.does(action); };
}

TEST(IdleStep, EveryWorkerRetiresAfterAStop) {
  EXPECT_TRUE(
      implies(idlers(), [](const idler& one) { return one.view.stopping; }, chooses(idle_action::retire)));
}

TEST(IdleStep, AWorkerThatATaskCountsOnGoesForItUnlessStopping) {
  EXPECT_TRUE(implies(
      idlers(), [](const idler& one) { return one.view.has_handoff && !one.view.stopping; },
      std::mem_fn(&idler::goes_for_a_job)));
}

TEST(IdleStep, ASurplusWorkerTakesNoOtherWork) {
  EXPECT_TRUE(implies(
      idlers(), [](const idler& one) { return one.view.surplus && !one.view.has_handoff; },
      chooses(idle_action::retire)));
}

TEST(IdleStep, AnyOtherRetiresOnlyAfterItsKeepAliveAndLeavesNoWorkBehind) {
  EXPECT_TRUE(implies(
      idlers(), [](const idler& one) { return one.wanted() && one.does(idle_action::retire); },
      [](const idler& one) {
        const idle_view& view = one.view;
        return view.expired && !view.jobs && !view.due_task && (!view.lone_jobs || view.other_standby);
      }));
}

TEST(IdleStep, OnlyAParkedWorkerSleepsOnWhileJobsWait) {
  EXPECT_TRUE(implies(
      idlers(),
      [](const idler& one) { return one.wanted() && one.view.jobs && !one.is(worker_status::parked); },
      std::mem_fn(&idler::works)));
}

// Otherwise a spurious wake-up would restart the keep-alive of a worker that the pool can do without.
TEST(IdleStep, AParkedWorkerThatNobodyCalledTakesNoJob) {
  EXPECT_TRUE(implies(
      idlers(), [](const idler& one) { return one.is(worker_status::parked) && one.goes_for_a_job(); },
      [](const idler& one) { return one.view.has_handoff || one.view.expired; }));
}

TEST(IdleStep, NeverSleepsPastADeadline) {
  EXPECT_TRUE(implies(idlers(), std::mem_fn(&idler::sleeps), [](const idler& one) {
    // The standby sleeps until the end of its period, so it alone may outstay its keep-alive.
    const bool guards_lone_job = one.view.lone_jobs && one.does(idle_action::stand_by);
    return !one.view.due_task && (!one.view.expired || guards_lone_job);
  }));
}

// As when the capacity is lowered under a backlog. Parking on a deadline that has passed would be a spin.
TEST(IdleStep, AParkedWorkerPastItsKeepAliveGoesForTheBacklog) {
  EXPECT_TRUE(implies(
      idlers(),
      [](const idler& one) {
        return one.wanted() && one.is(worker_status::parked) && one.view.expired && one.view.jobs;
      },
      std::mem_fn(&idler::works)));
}

TEST(IdleStep, GoesOnlyForWorkThatIsThere) {
  EXPECT_TRUE(implies(idlers(), chooses(idle_action::run_due_task),
                      [](const idler& one) { return one.view.due_task; }));
  EXPECT_TRUE(implies(idlers(), std::mem_fn(&idler::goes_for_a_job), [](const idler& one) {
    return one.view.has_handoff || one.view.jobs || one.view.lone_jobs;
  }));
}

TEST(IdleStep, BacksOffExactlyAfterAFailedTake) {
  EXPECT_TRUE(implies(idlers(), std::mem_fn(&idler::goes_for_a_job), [](const idler& one) {
    return one.does(idle_action::back_off) == one.view.take_failed;
  }));
}

TEST(IdleStep, DueTasksAndQueuedJobsTakeTurns) {
  EXPECT_TRUE(implies(
      idlers(),
      [](const idler& one) {
        return one.wanted() && one.is(worker_status::searching) && one.view.due_task && one.view.jobs &&
               !one.view.has_handoff;
      },
      [](const idler& one) { return one.does(idle_action::run_due_task) != one.view.ran_due_task; }));
}

TEST(IdleStep, AdmitsWaitersAfterAllWorkAndBeforeItSleepsOrRetires) {
  EXPECT_TRUE(implies(idlers(), chooses(idle_action::admit_waiters), [](const idler& one) {
    return one.view.waiters && one.is(worker_status::searching) && !one.view.jobs && !one.view.due_task;
  }));
  EXPECT_TRUE(implies(
      idlers(),
      [](const idler& one) { return one.wanted() && one.is(worker_status::searching) && one.view.waiters; },
      [](const idler& one) { return one.works() || one.does(idle_action::admit_waiters); }));
}

TEST(IdleStep, SpinsOnlyWhenAllowedAndNeverInPlaceOfPolling) {
  EXPECT_TRUE(implies(idlers(), chooses(idle_action::spin), [](const idler& one) {
    return one.view.may_spin && one.is(worker_status::searching) && !one.view.needs_poller;
  }));
}

TEST(IdleStep, ThereIsAtMostOneStandbyAndOnePoller) {
  EXPECT_TRUE(implies(idlers(), chooses(idle_action::stand_by),
                      [](const idler& one) { return !one.view.other_standby; }));
  EXPECT_TRUE(
      implies(idlers(), chooses(idle_action::poll), [](const idler& one) { return one.view.needs_poller; }));
}

TEST(IdleStep, NeverLeavesTheReactorWithNeitherAPollerNorAStandby) {
  EXPECT_TRUE(implies(
      idlers(),
      [](const idler& one) { return one.view.needs_poller && one.sleeps() && !one.view.other_standby; },
      [](const idler& one) { return !one.does(idle_action::park); }));
}

TEST(IdleStep, PollsUnlessARunningWorkerIsExpectedTo) {
  EXPECT_TRUE(implies(
      idlers(), [](const idler& one) { return one.undisturbed() && one.view.needs_poller; },
      [](const idler& one) {
        return one.does(idle_action::poll) != (one.view.others_running && one.view.other_polling);
      }));
}

TEST(IdleStep, NeverSleepsOnALoneJobWithoutAStandby) {
  EXPECT_TRUE(implies(
      idlers(), [](const idler& one) { return one.view.lone_jobs && one.sleeps(); },
      [](const idler& one) { return one.view.other_standby || one.does(idle_action::stand_by); }));
}

TEST(IdleStep, TheStandbyTakesALoneJobWhenItsPeriodEndsAndNoSooner) {
  EXPECT_TRUE(implies(
      idlers(),
      [](const idler& one) {
        const idle_view& view = one.view;
        return one.wanted() && one.is(worker_status::standby) && view.lone_jobs && !view.jobs &&
               !view.has_handoff && !view.due_task;
      },
      [](const idler& one) {
        return one.does(one.view.period_over ? idle_action::take_job : idle_action::stand_by);
      }));
}

// A series whose period is shorter than the standby's would otherwise keep that from ever ending.
TEST(IdleStep, ALoneJobHasItsTurnBetweenTwoDueTasks) {
  EXPECT_TRUE(implies(
      idlers(),
      [](const idler& one) {
        const idle_view& view = one.view;
        return one.wanted() && !one.is(worker_status::parked) && view.lone_jobs && view.ran_due_task &&
               view.due_task;
      },
      std::mem_fn(&idler::goes_for_a_job)));
}

TEST(IdleStep, ASearchingWorkerLeavesALoneJobToItsOwnerUnlessItWasWokenOrNobodyRuns) {
  EXPECT_TRUE(implies(
      idlers(),
      [](const idler& one) {
        const idle_view& view = one.view;
        return one.wanted() && one.is(worker_status::searching) && view.lone_jobs && !view.jobs &&
               !view.has_handoff && !view.due_task;
      },
      [](const idler& one) { return one.goes_for_a_job() == (one.view.slept || !one.view.others_running); }));
}

// Without a standby, each lone job would cost its poster a wake-up.
TEST(IdleStep, KeepsAStandbyWhileWorkFlows) {
  EXPECT_TRUE(implies(
      idlers(),
      [](const idler& one) {
        const idle_view& view = one.view;
        const bool flows = one.is(worker_status::standby)
                               ? view.progress || !view.period_over
                               : one.is(worker_status::searching) && view.others_running;
        return flows && one.sleeps() && !view.needs_poller && !view.other_standby;
      },
      chooses(idle_action::stand_by)));
}

TEST(IdleStep, AnIdlePoolStopsWakingWithinOnePeriod) {
  EXPECT_TRUE(implies(
      idlers(),
      [](const idler& one) {
        return one.undisturbed() && !one.view.others_running && !one.view.progress &&
               one.does(idle_action::stand_by);
      },
      [](const idler& one) { return one.is(worker_status::standby) && !one.view.period_over; }));
}

TEST(IdleStep, ServesIoThatIsReadyUnlessADueTaskHasItsTurn) {
  std::vector<idler> cases = idlers();
  for (idler& one : cases) one.view.io_ready = true;
  EXPECT_TRUE(implies(
      cases,
      [](const idler& one) {
        return one.wanted() && !one.view.has_handoff && !one.is(worker_status::parked);
      },
      [](const idler& one) {
        return one.does(one.view.due_task && !one.view.ran_due_task ? idle_action::run_due_task
                                                                    : idle_action::serve_io);
      }));
}

}  // namespace
}  // namespace millrace::detail::policy_test
