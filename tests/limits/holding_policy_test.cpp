#include "core/policy/holding.hpp"
#include "limits/fairness.hpp"

#include <gtest/gtest.h>
#include <array>
#include <concepts>
#include <cstddef>

namespace millrace::detail {
namespace {

constexpr std::size_t by_key = 0, by_tenant = 2, limit_kinds = 3;
using limit_views = std::array<limit_view, limit_kinds>;

void for_each_small_room(const std::invocable<const room_view&> auto& visit) {
  constexpr std::size_t values = 4;
  for (std::size_t code = 0; code < values * values * values * values; ++code) {
    visit(room_view{code % values, code / values % values, code / values / values % values,
                    code / values / values / values});
  }
}

TEST(Holding, TaskIsHeldAtItsFirstLimitWithoutAPermitAndOnlyInAFreePlace) {
  for_each_small_room([](const room_view& room) {
    for (std::size_t first = 0; first < limit_kinds; ++first) {
      limit_views limits;
      for (std::size_t kind = first; kind < limit_kinds; ++kind) limits.at(kind).has_free_permit = false;
      const gate_decision decision = decide_at_gates(limits, room, false);
      const bool fits =
          room.held < room.capacity && room.held + room.queued < room.capacity + room.idle_workers;
      EXPECT_EQ(decision.held_at, first);
      EXPECT_EQ(decision.refused_by, fits ? no_limit : first);
      EXPECT_FALSE(decision.new_worker_would_do);
      EXPECT_EQ(decide_at_gates(limits, room, true).refused_by, no_limit);
    }
  });
}

TEST(Holding, TaskThatMayRunAndHasNoBoundIsLeftToAdmission) {
  for_each_small_room([](const room_view& room) {
    limit_views limits;
    limits[by_tenant].leaves_room = true;  // It holds no place yet.
    const gate_decision decision = decide_at_gates(limits, room, false);
    EXPECT_EQ(decision.held_at, no_limit);
    EXPECT_EQ(decision.refused_by, no_limit);
  });
}

TEST(Holding, BoundRefusesOnlyATaskThatWouldWait) {
  for_each_small_room([](const room_view& room) {
    limit_views limits;
    limits[by_key].most_waiting = 0;
    const gate_decision decision = decide_at_gates(limits, room, false);
    const bool would_wait = room.queued >= room.idle_workers;
    EXPECT_EQ(decision.refused_by, would_wait ? by_key : no_limit);
    EXPECT_EQ(decision.new_worker_would_do, would_wait);
  });
}

TEST(Holding, NobodyPassesAWaitingProducerButAReplacement) {
  limit_views limits;
  limits[by_tenant].producers_ahead = true;
  const room_view room{.capacity = 8, .idle_workers = 1};
  EXPECT_EQ(decide_at_gates(limits, room, false).refused_by, by_tenant);
  EXPECT_EQ(decide_at_gates(limits, room, true).refused_by, no_limit);
}

TEST(Holding, GateThatHoldsNothingBackRefusesWithoutAPermitAndNoNewWorkerWouldHelp) {
  for_each_small_room([](const room_view& room) {
    limit_views limits;
    limits[1] = {.has_free_permit = false, .holds_back = false};
    for (const bool replaces : {false, true}) {
      const gate_decision decision = decide_at_gates(limits, room, replaces);
      EXPECT_EQ(decision.refused_by, 1U);
      EXPECT_FALSE(decision.new_worker_would_do);
    }
  });
}

TEST(TenantTime, OneThatReturnsKeepsItsDebtAndHasBankedNothing) {
  EXPECT_EQ(time_on_return(900, 500, true, 100), 900);
  EXPECT_EQ(time_on_return(0, 500, false, 100), 500);
  EXPECT_EQ(time_on_return(0, 500, true, 100), 550);
}

}  // namespace
}  // namespace millrace::detail
