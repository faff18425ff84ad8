#include "core/policy/growth.hpp"

#include "support/small_cases.hpp"

#include <algorithm>
#include <functional>

namespace millrace::detail::policy_test {
namespace {

constexpr std::array every_cause{spawn_cause::handler_posted, spawn_cause::backlog,  spawn_cause::core_raised,
                                 spawn_cause::prestart,       spawn_cause::task_due, spawn_cause::stranded};

struct workload {
  growth_view view;
  pool_limits limits;

  [[nodiscard]] bool wants(spawn_cause cause) const { return wants_worker(cause, view, limits); }
  [[nodiscard]] bool wants_any() const {
    return std::ranges::any_of(every_cause, [this](spawn_cause cause) { return wants(cause); });
  }
  [[nodiscard]] bool runs_work() const {
    return view.state == run_state::running || view.state == run_state::shutdown;
  }
  [[nodiscard]] bool may_grow() const { return runs_work() && view.workers.counted() < limits.max_threads; }

  /// How many workers the pool has once it has started all that `cause` calls for.
  [[nodiscard]] std::size_t size_after(spawn_cause cause) const {
    workload grown = *this;
    while (grown.view.workers.counted() <= most_threads && grown.wants(cause))
      ++grown.view.workers[worker_status::preparing];
    return grown.view.workers.counted();
  }

  friend std::ostream& operator<<(std::ostream& out, const workload& one) {
    print(out, one.view.state, one.view.workers, one.limits);
    return print(out, {{"tasks", one.view.waiting.tasks},
                       {"handlers", one.view.waiting.handlers},
                       {"has_scheduled", one.view.has_scheduled}});
  }
};

const std::vector<workload>& workloads() {
  static const std::vector<workload> all = [] {
    auto cases = pools<workload>(plain_worker_sets(), every_limit({handoff, 1, unbounded}));
    vary_state(cases);
    vary_backlog(cases, 2, 2);
    vary_flags(cases, {&growth_view::has_scheduled});
    return cases;
  }();
  return all;
}

TEST(WantsWorker, NeverAtMaxThreadsAfterAStopOrWithoutACause) {
  EXPECT_TRUE(always(workloads(), [](const workload& one) {
    return !one.wants(spawn_cause::none) && (one.may_grow() || !one.wants_any());
  }));
}

TEST(WantsWorker, HandlersFollowTheFourSteps) {
  auto cases = pools<workload>(workers_among({worker_status::running, worker_status::parked}),
                               every_limit({handoff, 1, 2, unbounded}));
  vary_backlog(cases, 0, 6);
  EXPECT_TRUE(implies(
      cases, [](const workload& one) { return one.view.waiting.handlers != 0; },
      [](const workload& one) {
        // The backlog already holds the handler that was posted.
        const step expected = four_steps(one.view.workers.live(), one.view.workers.idle(),
                                         one.view.waiting.handlers - 1, one.limits);
        return one.wants(spawn_cause::handler_posted) == (expected == step::new_worker);
      }));
}

TEST(WantsWorker, AHandlerDoesNotCountOnAWorkerThatATaskWasHandedTo) {
  EXPECT_TRUE(implies(
      workloads(),
      [](const workload& one) {
        return one.may_grow() && one.limits.queue_capacity == handoff && one.view.waiting.handlers != 0 &&
               one.view.waiting.total() > one.view.workers.idle();
      },
      [](const workload& one) {
        return one.wants(spawn_cause::handler_posted) && one.wants(spawn_cause::backlog);
      }));
}

TEST(WantsWorker, NotForABacklogThatTheIdleWorkersCover) {
  EXPECT_TRUE(implies(
      workloads(),
      [](const workload& one) { return one.view.workers.counted() != 0 && one.wants(spawn_cause::backlog); },
      [](const workload& one) { return one.view.waiting.total() > one.view.workers.idle(); }));
}

TEST(WantsWorker, NotPastTheCoreSizeWhileHandlersFitTheCapacity) {
  EXPECT_TRUE(implies(
      workloads(),
      [](const workload& one) {
        return one.limits.grow == growth::queue_first &&
               one.view.waiting.handlers <= one.limits.queue_capacity;
      },
      [](const workload& one) {
        const std::size_t most =
            std::max({one.view.workers.counted(), one.limits.core_threads, std::size_t{1}});
        return one.size_after(spawn_cause::backlog) <= most &&
               one.size_after(spawn_cause::handler_posted) <= most;
      }));
}

TEST(WantsWorker, NotForAClosingPoolThatHasNoWork) {
  EXPECT_TRUE(implies(
      workloads(),
      [](const workload& one) {
        return one.view.state == run_state::shutdown && one.view.waiting.total() == 0 &&
               !one.view.has_scheduled;
      },
      [](const workload& one) { return !one.wants_any(); }));
}

TEST(WantsWorker, AHigherCoreSizeStartsOneForEachJobThatHasNone) {
  EXPECT_TRUE(implies(workloads(), std::mem_fn(&workload::runs_work), [](const workload& one) {
    const std::size_t had = one.view.workers.counted();
    const std::size_t unserved = excess(one.view.waiting.total(), one.view.workers.idle());
    return one.size_after(spawn_cause::core_raised) ==
           had + std::min(unserved, excess(one.limits.core_threads, had));
  }));
}

TEST(WantsWorker, PrestartingFillsTheCoreOfARunningPool) {
  EXPECT_TRUE(implies(
      workloads(), [](const workload& one) { return one.view.state == run_state::running; },
      [](const workload& one) {
        return one.size_after(spawn_cause::prestart) ==
               std::max(one.view.workers.counted(), one.limits.core_threads);
      }));
}

TEST(WantsWorker, ADueTaskAddsOneIfNoWorkerIsIdle) {
  EXPECT_TRUE(implies(workloads(), std::mem_fn(&workload::may_grow), [](const workload& one) {
    const bool needs_one = one.view.has_scheduled && one.view.workers.idle() == 0;
    return one.size_after(spawn_cause::task_due) == one.view.workers.counted() + (needs_one ? 1 : 0);
  }));
}

TEST(WantsWorker, TheControllerCountsOnNoWorkerThatIsKeptForDueTasks) {
  EXPECT_TRUE(implies(workloads(), std::mem_fn(&workload::may_grow), [](const workload& one) {
    workload all_kept = one;
    all_kept.view.idle_for_due_tasks = one.view.workers.idle();
    const std::size_t waiting = one.view.waiting.total();
    return one.wants(spawn_cause::controller) == (waiting > one.view.workers.idle()) &&
           all_kept.wants(spawn_cause::controller) == (waiting != 0);
  }));
}

TEST(WantsWorker, TreatsIdleWorkersAlikeAndIgnoresExitingOnes) {
  auto cases = pools<workload>(every_worker_set(), every_limit({handoff}));
  vary_backlog(cases, 1, 1);
  EXPECT_TRUE(always(cases, [](const workload& one) {
    workload plain = one;
    plain.view.workers = plain_form(one.view.workers);
    return std::ranges::all_of(every_cause,
                               [&](spawn_cause cause) { return one.wants(cause) == plain.wants(cause); });
  }));
}

TEST(Stranded, IsWorkThatShouldRunAndHasNoThread) {
  EXPECT_TRUE(always(workloads(), [](const workload& one) {
    const bool has_work =
        one.view.waiting.tasks != 0 || one.view.waiting.handlers != 0 || one.view.has_scheduled;
    return is_stranded(one.view) == (has_work && one.runs_work() && one.view.workers.threads() == 0);
  }));
}

TEST(Stranded, EndsWithTheNextPostOrWait) {
  EXPECT_TRUE(always(workloads(), [](const workload& one) {
    if (!is_stranded(one.view)) return !one.wants(spawn_cause::stranded);
    return one.size_after(spawn_cause::stranded) == 1 && one.wants(spawn_cause::handler_posted) &&
           one.wants(spawn_cause::backlog);
  }));
}

TEST(WorkersKept, AreTheCoreUnlessItMayTimeOutAndOneForScheduledTasks) {
  for (const std::size_t core : up_to(most_threads)) {
    EXPECT_EQ(workers_kept(core, false, false), core);
    EXPECT_EQ(workers_kept(core, true, false), 0U);
    EXPECT_EQ(workers_kept(core, false, true), core == 0 ? 1U : core);
    EXPECT_EQ(workers_kept(core, true, true), 1U);
  }
}

}  // namespace
}  // namespace millrace::detail::policy_test
