// The pure parts of a review: the graph, and when a spare is called.

#include "wait/spare_policy.hpp"
#include "wait/wait_graph.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <chrono>
#include <random>
#include <vector>

namespace millrace::detail {
namespace {

using namespace std::chrono_literals;

struct plain_node {
  bool needs_any = false;
  std::vector<std::pair<std::size_t, bool>> edges{};  // With whether the question sees it.
};

std::vector<bool> stuck_by_repetition(const std::vector<plain_node>& nodes) {
  std::vector<bool> stuck(nodes.size(), true);
  const auto is_free = [&stuck](const auto& edge) { return !edge.second || !stuck[edge.first]; };
  for (std::size_t step = 0; step < nodes.size() * nodes.size(); ++step) {
    const auto& [needs_any, edges] = nodes[step % nodes.size()];
    const bool ends = needs_any ? edges.empty() || std::ranges::any_of(edges, is_free)
                                : std::ranges::all_of(edges, is_free);
    if (ends) stuck[step % nodes.size()] = false;
  }
  return stuck;
}

TEST(WaitGraph, AgreesWithRepetitionAndFindsACycleBehindEachStuckNode) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::size_t cycles = 0;
  for (int round = 0; round < 5000; ++round) {
    std::vector<plain_node> nodes(1 + (random() % 6));
    wait_graph graph;
    for (std::size_t count = 0; count < nodes.size(); ++count) graph.add();
    for (std::size_t from = 0; from < nodes.size(); ++from) {
      nodes[from].needs_any = random() % 2 == 0;
      if (nodes[from].needs_any) graph.needs_any(from);
      for (auto left = random() % 3; left != 0; --left) {
        const auto [to, is_seen] = nodes[from].edges.emplace_back(random() % nodes.size(), random() % 4 != 0);
        graph.link(from, to, is_seen ? 3 : 2);
      }
    }
    const std::vector<bool> stuck = graph.stuck(1);
    ASSERT_EQ(stuck, stuck_by_repetition(nodes)) << round;
    for (std::size_t start = 0; start < nodes.size(); ++start) {
      if (!stuck[start]) continue;
      const std::vector<std::size_t> cycle = graph.cycle_behind(start, stuck, 1);
      ++cycles;
      for (std::size_t index = 0; index < cycle.size(); ++index) {
        EXPECT_TRUE(stuck[cycle[index]]);
        EXPECT_NE(
            std::ranges::count(nodes[cycle[index]].edges, std::pair(cycle[(index + 1) % cycle.size()], true)),
            0);
      }
    }
  }
  EXPECT_GT(cycles, 1000U);
}

constexpr time_point began{1h};

spare_view all_blocked_for(std::chrono::milliseconds length) {
  return {.has_place = true,
          .all_blocked = true,
          .may_run_handlers = true,
          .now = began + length,
          .last_blocked = began,
          .last_progress = began};
}

TEST(DecideSpare, CallsOneAtOnceOnlyIfNoWaitCanEndWithoutIt) {
  spare_view view = all_blocked_for(0ms);
  view.needed_tasks = true;
  EXPECT_FALSE(decide_spare(view).calls_spare);
  EXPECT_EQ(decide_spare(view).look_again, began + 1s);
  view.stuck = true;
  EXPECT_TRUE(decide_spare(view).calls_spare && decide_spare(view).is_certain);
  EXPECT_FALSE(decide_spare(view).runs_handlers);
}

TEST(DecideSpare, PresumesThatACoroutineNeedsAHandlerAfterTenMilliseconds) {
  for (const auto length : {9ms, 10ms}) {
    spare_view view = all_blocked_for(length);
    view.needs_handlers = true;
    EXPECT_FALSE(decide_spare(view).calls_spare);
    EXPECT_EQ(decide_spare(view).look_if_handler_waits, began + 10ms);
    view.handlers_wait = true;
    EXPECT_EQ(decide_spare(view).calls_spare, length == 10ms);
    EXPECT_FALSE(decide_spare(view).is_certain);
  }
}

TEST(DecideSpare, NeverAsksToLookAgainAtOnceAtWorkThatItLeaves) {
  for (unsigned bits = 0; bits < 512; ++bits) {
    for (const auto length : {0ms, 10ms, 1000ms}) {
      const auto bit = [bits](unsigned number) { return (bits >> number & 1U) != 0; };
      const spare_view view{bit(0), bit(1), bit(2), bit(3),         bit(4), bit(5),
                            bit(6), bit(7), bit(8), began + length, began,  began};
      const spare_decision decision = decide_spare(view);
      EXPECT_TRUE(view.has_place || !decision.calls_spare) << bits;
      EXPECT_TRUE(view.may_run_handlers || view.names_handler || !decision.runs_handlers) << bits;
      EXPECT_GT(decision.look_again, view.now) << bits;
      EXPECT_TRUE(!view.handlers_wait || decision.look_if_handler_waits > view.now) << bits;
      EXPECT_TRUE(!view.needed_tasks || decision.calls_spare || decision.look_again != never) << bits;
    }
  }
}

}  // namespace
}  // namespace millrace::detail
