#include "core/policy/signals.hpp"

#include "core/policy/admission.hpp"
#include "core/policy/growth.hpp"
#include "support/small_cases.hpp"

namespace millrace::detail::policy_test {
namespace {

struct signalling_pool {
  signal_view view;
  pool_limits limits;

  [[nodiscard]] signal_bits bits() const { return signals_for(view, limits); }
  [[nodiscard]] bool raises(signal_bits bit) const { return (bits() & bit) != 0; }
  [[nodiscard]] bool has(worker_status status) const { return view.workers[status] != 0; }

  friend std::ostream& operator<<(std::ostream& out, const signalling_pool& one) {
    print(out, one.view.state, one.view.workers, one.limits);
    return print(out, {{"has_waiters", one.view.has_waiters},
                       {"destroying", one.view.destroying},
                       {"has_driver", one.view.has_driver}});
  }
};

std::vector<signalling_pool> open_pools() {
  auto cases = pools<signalling_pool>(every_worker_set(), every_limit({handoff, 1}));
  vary_flags(cases, {&signal_view::has_waiters});
  return cases;
}

bool for_every_backlog(std::predicate<backlog> auto property) {
  for (std::size_t tasks = 0; tasks <= 2; ++tasks) {
    for (std::size_t handlers = 0; handlers <= 2; ++handlers) {
      if (!property(backlog{tasks, handlers})) return false;
    }
  }
  return true;
}

// A pool that is not running needs no signal: its queue is closed.
TEST(Signals, WheneverAdmissionIsSkippedItWouldHaveQueuedToo) {
  EXPECT_TRUE(implies(
      open_pools(), [](const signalling_pool& one) { return may_skip_admission(one.bits()); },
      [](const signalling_pool& one) {
        return for_every_backlog([&](backlog waiting) {
          admission_view view{.workers = one.view.workers,
                              .waiting = waiting,
                              .waiters_ahead = one.view.has_waiters ? 1U : 0U,
                              .may_wait = true};
          for (const bool steady : {false, true}) {
            view.steady = steady;
            // The fast path fills the queue up to its capacity, so the slow one must offer no less.
            if (admit(view, one.limits) != admission::queue || queue_allowance(view, one.limits) < 0)
              return false;
          }
          return !one.view.has_waiters;
        });
      }));
}

TEST(Signals, AdmissionIsSkippedWheneverAnyBacklogWouldBeQueued) {
  EXPECT_TRUE(implies(
      open_pools(),
      [](const signalling_pool& one) { return !one.view.has_waiters && !may_skip_admission(one.bits()); },
      [](const signalling_pool& one) {
        return !for_every_backlog([&](backlog waiting) {
          return admit({.workers = one.view.workers, .waiting = waiting, .may_wait = true}, one.limits) ==
                 admission::queue;
        });
      }));
}

TEST(Signals, WithoutGrowNoJobWithinTheCapacityCallsForAWorker) {
  EXPECT_TRUE(implies(
      open_pools(), [](const signalling_pool& one) { return !one.raises(signal::grow); },
      [](const signalling_pool& one) {
        return for_every_backlog([&](backlog waiting) {
          const growth_view view{.workers = one.view.workers, .waiting = waiting};
          return waiting.handlers > one.limits.queue_capacity ||
                 (!wants_worker(spawn_cause::handler_posted, view, one.limits) &&
                  !wants_worker(spawn_cause::backlog, view, one.limits));
        });
      }));
}

TEST(Signals, WorkersOfAPoolOfOneOrOfOneBeingDestroyedPostInOrder) {
  auto cases = pools<signalling_pool>(every_worker_set(), every_limit({handoff}));
  vary_flags(cases, {&signal_view::destroying});
  EXPECT_TRUE(always(cases, [](const signalling_pool& one) {
    const bool parallel = one.view.workers.live() > 1 && one.limits.max_threads > 1;
    return one.raises(signal::in_order) == (!parallel || one.view.destroying);
  }));
}

TEST(Signals, EachPlainFactHasABitOfItsOwn) {
  auto cases = pools<signalling_pool>(plain_worker_sets(), every_limit({handoff}));
  vary_state(cases);
  vary_flags(cases, {&signal_view::has_waiters, &signal_view::has_driver});
  EXPECT_TRUE(always(cases, [](const signalling_pool& one) {
    const signal_view& view = one.view;
    const bool open = view.state == run_state::running;
    return one.raises(signal::stopping) == (!open && view.state != run_state::shutdown) &&
           one.raises(signal::surplus) == (view.workers.live() > one.limits.max_threads) &&
           one.raises(signal::no_worker) == (view.workers.live() == 0) &&
           one.raises(signal::waiters) == view.has_waiters && one.raises(signal::driver) == view.has_driver;
  }));
}

TEST(MustNotify, WakesASleeperExactlyWhenNobodyElseWillComeForTheJob) {
  const auto cases = open_pools();
  for (const bool lone : {false, true}) {
    EXPECT_TRUE(always(cases,
                       [lone](const signalling_pool& one) {
                         using enum worker_status;
                         const bool has_sleeper = one.has(standby) || one.has(polling) || one.has(parked);
                         const bool somebody_comes = one.has(searching) || (lone && one.has(standby));
                         return must_notify(one.bits(), lone) == (has_sleeper && !somebody_comes);
                       }))
        << "lone=" << lone;
  }
}

}  // namespace
}  // namespace millrace::detail::policy_test
