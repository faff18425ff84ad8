#include "policy/small_cases.hpp"
#include "queues/job.hpp"

#include <algorithm>
#include <set>
#include <string>

namespace millrace::detail::policy_test {
namespace {

constexpr int promised = 8;    // By docs/tasks.md.
constexpr int endless = 1000;  // Where a turn is taken never to end.

/// A worker, and the jobs that it has run: t for a task, d for a due task, h for a handler and o for an
/// operation.
struct history {
  turns order;
  std::string jobs;

  friend std::ostream& operator<<(std::ostream& out, const history& one) {
    return out << " \"" << one.jobs << '"';
  }
};

/// Every history of up to three runs, with lengths on both sides of each limit.
std::vector<history> histories() {
  constexpr std::array kinds{std::pair{job_kind::task, 't'}, std::pair{job_kind::due_task, 'd'},
                             std::pair{job_kind::handler, 'h'}, std::pair{job_kind::io_operation, 'o'}};
  std::vector<history> all(1);
  std::size_t first = 0;
  for (int run = 0; run < 3; ++run) {
    for (const std::size_t end = all.size(); first < end; ++first) {
      for (const auto& [kind, letter] : kinds) {
        for (const int length : {1, 6, 7, 8, 17}) {
          history longer = all[first];
          for (int count = 0; count < length; ++count) longer.order.note(kind);
          longer.jobs.append(static_cast<std::size_t>(length), letter);
          all.push_back(std::move(longer));
        }
      }
    }
  }
  return all;
}

/// Runs jobs of this kind for as long as it is their turn, and returns how many.
int finish_turn(turns& order, job_kind kind) {
  int count = 0;
  for (; count < endless && order.tasks_first() == (kind == job_kind::task); ++count) order.note(kind);
  return count;
}

int trailing(const std::string& jobs, const char* letters) {
  return static_cast<int>(jobs.size() - (jobs.find_last_not_of(letters) + 1));
}

TEST(Turns, TasksYieldInTimeToLeaveRoomForADueOne) {
  EXPECT_TRUE(always(histories(), [](history one) {
    const int more = finish_turn(one.order, job_kind::task);
    return more == 0 || trailing(one.jobs, "td") + more + 1 <= promised;
  }));
}

TEST(Turns, HandlersYieldWithinThePromise) {
  EXPECT_TRUE(always(histories(), [](history one) {
    const int more = finish_turn(one.order, job_kind::handler);
    const auto had = std::count(one.jobs.end() - trailing(one.jobs, "ho"), one.jobs.end(), 'h');
    return more == 0 || had + more <= promised;
  }));
}

TEST(Turns, TwoBacklogsGetEqualShares) {
  EXPECT_TRUE(always(histories(), [](history one) {
    finish_turn(one.order, job_kind::handler);
    finish_turn(one.order, job_kind::task);
    const int handlers = finish_turn(one.order, job_kind::handler);
    return handlers > 1 && finish_turn(one.order, job_kind::task) == handlers;
  }));
}

TEST(Turns, OperationsCountForLessThanHandlersButCannotStarveTasks) {
  EXPECT_TRUE(implies(
      histories(), [](const history& one) { return one.jobs.ends_with('t'); },
      [](history one) {
        finish_turn(one.order, job_kind::task);
        const int operations = finish_turn(one.order, job_kind::io_operation);
        return operations > promised && operations < endless;
      }));
}

TEST(Turns, EndingTheTaskTurnLeavesAnyOtherAlone) {
  EXPECT_TRUE(always(histories(), [](history one) {
    turns ended = one.order;
    ended.end_task_turn();
    if (trailing(one.jobs, "ho") == 0) return !ended.tasks_first();
    return finish_turn(ended, job_kind::handler) == finish_turn(one.order, job_kind::handler);
  }));
}

// The two low bits choose which of four queues is tried first.
TEST(Turns, AnyFourRoundsInARowDifferInTheirLowBits) {
  EXPECT_TRUE(always(histories(), [](history one) {
    std::set<unsigned> seen;
    for (const job_kind kind :
         {job_kind::handler, job_kind::task, job_kind::io_operation, job_kind::handler}) {
      seen.insert(one.order.next_round() % 4);
      one.order.note(kind);
    }
    return seen.size() == 4;
  }));
}

}  // namespace
}  // namespace millrace::detail::policy_test
