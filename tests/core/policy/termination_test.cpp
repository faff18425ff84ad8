#include "core/policy/termination.hpp"

#include "core/policy/growth.hpp"
#include "support/small_cases.hpp"

namespace millrace::detail::policy_test {
namespace {

struct closing_pool {
  termination_view view;

  [[nodiscard]] bool in(run_state state) const { return view.state == state; }
  [[nodiscard]] bool deserted() const { return view.workers.threads() == 0 && !view.in_call; }

  friend std::ostream& operator<<(std::ostream& out, const closing_pool& one) {
    const termination_view& seen = one.view;
    print(out << " state=" << to_string(seen.state), seen.workers);
    return print(out, {{"outstanding_work", seen.outstanding_work},
                       {"has_scheduled", seen.has_scheduled},
                       {"has_backlog", seen.has_backlog},
                       {"runs_handlers", seen.runs_handlers},
                       {"in_call", seen.in_call}});
  }
};

std::vector<closing_pool> closing_pools() {
  std::vector<closing_pool> cases(1);
  vary(cases, every_worker_set(), [](closing_pool& one) -> auto& { return one.view.workers; });
  vary_state(cases);
  vary_flags(cases,
             {&termination_view::outstanding_work, &termination_view::has_scheduled,
              &termination_view::has_backlog, &termination_view::runs_handlers, &termination_view::in_call});
  return cases;
}

bool terminates(const closing_pool& one) { return may_terminate(one.view); }

TEST(MayTerminate, OnlyOnceAndOnlyAfterEveryThreadAndCallHasLeft) {
  EXPECT_TRUE(implies(closing_pools(), terminates, [](const closing_pool& one) {
    return one.deserted() && (one.in(run_state::shutdown) || one.in(run_state::stop));
  }));
}

TEST(MayTerminate, AfterAShutdownWaitsForTasksHandlersAndOutstandingWork) {
  EXPECT_TRUE(implies(
      closing_pools(), [](const closing_pool& one) { return one.in(run_state::shutdown) && one.deserted(); },
      [](const closing_pool& one) {
        return terminates(one) !=
               (one.view.has_backlog || one.view.has_scheduled || one.view.outstanding_work);
      }));
}

TEST(MayTerminate, AfterAStopWaitsForNothingElse) {
  EXPECT_TRUE(implies(
      closing_pools(), [](const closing_pool& one) { return one.in(run_state::stop) && one.deserted(); },
      terminates));
}

// Otherwise join() would hang.
TEST(MayTerminate, ADesertedPoolEndsOrStartsAWorkerOrAwaitsOutstandingWork) {
  EXPECT_TRUE(implies(
      closing_pools(),
      [](const closing_pool& one) {
        return one.in(run_state::shutdown) && one.deserted() && !one.view.outstanding_work;
      },
      [](const closing_pool& one) {
        const termination_view& view = one.view;
        const growth_view growing{
            view.state, view.workers, {view.has_backlog ? 1U : 0U, 0}, view.has_scheduled};
        return terminates(one) != wants_worker(spawn_cause::stranded, growing, {});
      }));
}

TEST(ExpectsWork, AlwaysWhileRunningAndNeverAfterAStop) {
  EXPECT_TRUE(implies(
      closing_pools(), [](const closing_pool& one) { return !one.in(run_state::shutdown); },
      [](const closing_pool& one) { return expects_work(one.view) == one.in(run_state::running); }));
}

TEST(ExpectsWork, AJoiningPoolKeepsItsWorkersWhileSomethingCanStillGiveThemAJob) {
  EXPECT_TRUE(implies(
      closing_pools(), [](const closing_pool& one) { return one.in(run_state::shutdown); },
      [](const closing_pool& one) {
        if (one.view.outstanding_work || one.view.has_scheduled) return expects_work(one.view);
        // Idle workers must not keep each other alive.
        if (one.view.workers[worker_status::running] == 0) return !expects_work(one.view);
        return expects_work(one.view) == one.view.runs_handlers;
      }));
}

}  // namespace
}  // namespace millrace::detail::policy_test
