// The controller of growth::adaptive, against simulated workloads.

#include "sizing/simulated_pool.hpp"

#include <gtest/gtest.h>
#include <algorithm>
#include <concepts>
#include <initializer_list>

namespace millrace::test {
namespace {

using detail::sizing_limits;

constexpr simulated_work sleeping{.computing = 200us, .asleep = 3ms};
constexpr simulated_work computing{.computing = 200us};
constexpr sizing_limits patient{.least = 2, .most = 256, .keep_alive = 60s};
constexpr sizing_limits hasty{.least = 2, .most = 256, .keep_alive = 200ms};

constexpr simulated_machine quiet{};
constexpr simulated_machine crowded{.other_threads = 2};
constexpr simulated_machine overrun{.other_threads = 8};
constexpr simulated_machine larger{.processors = 8};
constexpr simulated_machine portable{.tells_blocked = false};

void on_each(std::initializer_list<simulated_machine> machines,
             std::invocable<simulated_machine> auto check) {
  for (simulated_machine machine : machines) {
    for (machine.seed = 1; machine.seed <= 10; ++machine.seed) {
      SCOPED_TRACE(testing::Message()
                   << machine.processors << " processors, " << machine.other_threads
                   << " other threads, tells blocked " << machine.tells_blocked << ", seed " << machine.seed);
      check(machine);
    }
  }
}

struct fixed_size {
  std::size_t workers = 0;
  double rate = 0;
};

/// The best rate of a sweep, and the fewest workers that come within 3% of it.
fixed_size best_fixed(simulated_machine machine, simulated_work work) {
  const auto rate_of = [&](std::size_t size) {
    return simulated_pool(machine, {size, size}, work).run_for(1s);
  };
  const double best = std::max(rate_of(128), rate_of(256));
  std::size_t size = 2;
  while (rate_of(size) < 0.97 * best) size = std::min<std::size_t>(size + 1 + (size / 8), 256);
  return {size, best};
}

TEST(Controller, SleepingTasksReachTheBestRateWithinASecondOnFewThreads) {
  for (const simulated_machine kind : {quiet, larger, portable}) {
    const fixed_size best = best_fixed(kind, sleeping);
    on_each({kind}, [&](simulated_machine machine) {
      simulated_pool pool(machine, patient, sleeping);
      pool.run_for(700ms);
      EXPECT_GE(pool.run_for(300ms), 0.9 * best.rate);
      EXPECT_GE(pool.run_for(3s), 0.9 * best.rate);
      EXPECT_LE(pool.most_workers, 2 * best.workers);
    });
  }
}

TEST(Controller, SleepingTasksGetTheirShareOfACrowdedMachine) {
  const double enough_for_all_processors = simulated_pool(crowded, {32, 32}, sleeping).run_for(2s);
  on_each({crowded}, [&](simulated_machine machine) {
    simulated_pool pool(machine, patient, sleeping);
    pool.run_for(1s);
    EXPECT_GE(pool.run_for(2s), 0.9 * enough_for_all_processors);
    EXPECT_LE(pool.most_workers, 64U);
  });
}

TEST(Controller, ComputingTasksGetOneWorkerForEachProcessor) {
  for (const nanoseconds length : {200'000ns, 50'000'000ns}) {
    on_each({quiet, crowded, overrun, larger, portable}, [&](simulated_machine machine) {
      simulated_pool pool(machine, patient, {.computing = length});
      pool.run_for(4s);
      EXPECT_GE(pool.workers(), machine.processors);
      EXPECT_LE(pool.most_workers, machine.processors + (machine.tells_blocked ? 0 : 2));
      EXPECT_EQ(pool.decision.reason, sizing_reason::processors_busy);
    });
  }
}

TEST(Controller, WherePreemptedPassesForBlockedTrialsStillSlowTheGrowth) {
  on_each({{.other_threads = 2, .tells_blocked = false}}, [](simulated_machine machine) {
    simulated_pool pool(machine, patient, computing);
    pool.run_for(5s);
    EXPECT_LE(pool.most_workers, 32U);
  });
}

TEST(Controller, TasksBehindOneLockStopTheGrowth) {
  for (const simulated_work work :
       {simulated_work{200us, 0ms, 1}, {20us, 1ms, 1}, {20us, 20ms, 1}, {20us, 100ms, 1}}) {
    on_each({quiet, crowded, portable}, [&](simulated_machine machine) {
      simulated_pool pool(machine, patient, work);
      pool.run_for(10s);
      EXPECT_LE(pool.most_workers, 32U) << work.asleep.count();
    });
  }
}

TEST(Controller, BurstsBehindOneLockDoNotAddUp) {
  on_each({quiet, crowded}, [](simulated_machine machine) {
    simulated_pool pool(machine, patient, {20us, 1ms, 1});
    for (int burst = 0; burst < 100; ++burst) {
      pool.run_for(70ms);
      pool.pause();
    }
    EXPECT_LE(pool.most_workers, 32U);
  });
}

TEST(Controller, FindsTheSizeOfAScarceResource) {
  on_each({quiet}, [](simulated_machine machine) {
    simulated_pool pool(machine, hasty, {.computing = 50us, .asleep = 10ms, .at_once = 16});
    pool.run_for(2s);
    EXPECT_GE(pool.run_for(10s), 0.9 * 1600);
    EXPECT_LE(pool.most_workers, 64U);
  });
}

TEST(Controller, GrowsOnceTheLockIsGoneAndShrinksWhenItIsBack) {
  on_each({quiet}, [](simulated_machine machine) {
    simulated_pool pool(machine, hasty, {200us, 3ms, 1});
    pool.run_for(5s);
    pool.work = sleeping;
    pool.run_for(3s);
    EXPECT_GE(pool.workers(), 30U);
    pool.work.at_once = 1;
    pool.run_for(40s);
    EXPECT_LE(pool.workers(), 16U);
  });
}

TEST(Controller, AHundredTasksThatWaitForEachOtherMeetWithinASecond) {
  on_each({quiet, crowded, overrun, portable}, [](simulated_machine machine) {
    simulated_pool pool(machine, patient, {.computing = 200us, .barrier = 100});
    for (nanoseconds time{}; time < 1s && pool.work.barrier != 0; time += 1ms) pool.run_for(1ms);
    EXPECT_EQ(pool.work.barrier, 0U);
    EXPECT_EQ(pool.most_workers, 100U);
  });
}

TEST(Controller, AStallEndsAtMaxThreads) {
  simulated_pool pool(quiet, patient, {.barrier = 1000});
  pool.run_for(2s);
  EXPECT_EQ(pool.most_workers, 256U);
  EXPECT_EQ(pool.decision.reason, sizing_reason::max_threads);
}

TEST(Controller, AStallOnBusyProcessorsAddsWorkersEverMoreSlowly) {
  simulated_pool pool(quiet, hasty, {.computing = 1h});
  pool.run_for(900ms);
  EXPECT_EQ(pool.workers(), 2U);
  pool.run_for(5s);
  EXPECT_EQ(pool.workers(), 4U);
  pool.run_for(5s);
  EXPECT_EQ(pool.workers(), 5U);
}

TEST(Controller, FollowsASwitchBetweenSleepingAndComputing) {
  on_each({quiet, crowded}, [](simulated_machine machine) {
    simulated_pool pool(machine, hasty, sleeping);
    for (int round = 0; round < 3; ++round) {
      pool.work = sleeping;
      pool.run_for(2s);
      EXPECT_GE(pool.workers(), 30U);
      pool.work = computing;
      pool.run_for(2s);
      EXPECT_LE(pool.workers(), 4U);
    }
  });
}

TEST(Controller, WorkersThatAreNoLongerNeededStayForTheKeepAlive) {
  simulated_pool pool(quiet, {.least = 2, .most = 256, .keep_alive = 3s}, sleeping);
  pool.run_for(1s);
  pool.work = computing;
  pool.run_for(2s);
  EXPECT_GE(pool.workers(), 30U);
  pool.run_for(5s);
  EXPECT_LE(pool.workers(), 4U);
}

TEST(Controller, KeepsWithinItsLimits) {
  on_each({quiet}, [](simulated_machine machine) {
    simulated_pool pool(machine, {.least = 5, .most = 12, .keep_alive = 0s}, sleeping);
    pool.run_for(1s);
    EXPECT_EQ(pool.decision.reason, sizing_reason::max_threads);
    pool.work = computing;
    pool.run_for(1s);
    EXPECT_EQ(pool.most_workers, 12U);
    EXPECT_GE(pool.workers(), 5U);
    EXPECT_LE(pool.workers(), 7U);
  });
}

}  // namespace
}  // namespace millrace::test
