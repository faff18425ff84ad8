#include "observe/wait_tracer.hpp"

#include "base/escaping.hpp"
#include "base/wording.hpp"
#include "observe/snapshots.hpp"
#include "wait/wait_survey.hpp"

#include <millrace/detail/limiter_waiter.hpp>

#include <algorithm>
#include <span>
#include <utility>

namespace millrace::detail {
namespace {

using surveyed_task = wait_survey::task_node;

constexpr std::size_t longest_chain = 8, longest_cycle_shown = 32, most_deadlocks = 10;
constexpr std::size_t most_nodes_searched = 100'000;
/// A task, and the limit or the wait that comes next.
constexpr wait_survey::bounds one_link{.listed = 64, .followed = 2};
constexpr wait_survey::bounds one_search{.listed = 256, .nodes = 2048};
constexpr wait_graph::relations dependency = wait_survey::hard_dependency | wait_survey::presumed_dependency;

std::optional<std::chrono::nanoseconds> time_suspended(const surveyed_task& task) {
  const std::optional<suspension>& state = task.needs.suspended;
  return state ? elapsed(state->since, task.pool()->clock().now()) : std::nullopt;
}

wait_link link_to(const surveyed_task& awaited) {
  return {.task = snapshot_of(*awaited.record, time_suspended(awaited)),
          .pool = awaited.pool() != nullptr ? awaited.pool()->name() : std::string()};
}

/// `next` is what `task` waits for, or the holder of the permit that it lacks. It may be null.
wait_link link_between(const surveyed_task& task, const surveyed_task* next) {
  wait_link link = next != nullptr ? link_to(*next) : wait_link{};
  if (task.limit == nullptr) return link;
  link.reason = wait_reason::permit;
  const work_snapshot labels = snapshot_of(*task.record);
  link.limit = task.needs.source->describe({.key = labels.key, .tenant = labels.tenant});
  return link;
}

/// For a task that waits for no other. Empty if it runs, or is on its way.
std::optional<wait_link> last_link(const surveyed_task& task) {
  const task_needs& needs = task.needs;
  if (task.pool() != nullptr && task.record->location_in(*task.pool()) == task_location::waiter_queue)
    return wait_link{wait_reason::room};
  if (needs.lacks == obstacle::thread) return wait_link{wait_reason::worker};
  if (needs.lacks == obstacle::time) return wait_link{wait_reason::time};
  if (!needs.suspended) return std::nullopt;
  if (const auto request = needs.limiter_request.lock())
    return wait_link{wait_reason::limiter, "limiter " + in_quotes(shown_part(request->limiter_name()))};
  const auto needs_room = [](const awaited_work& work) {
    return work.only_admission && work.task->waiting();
  };
  if (std::ranges::any_of(needs.awaited, needs_room)) return wait_link{wait_reason::room};
  return wait_link{needs.awaited.size() < one_link.listed ? wait_reason::outside : wait_reason::task};
}

/// The first task that the survey's own waits for, or null.
const surveyed_task* next_task(wait_survey& survey) {
  const surveyed_task& task = *survey[0].task;
  const wait_survey::node from =
      task.limit != nullptr ? task.limit->at : survey.wait_above(*task.record).value_or(0);
  const auto targets =
      survey.graph().targets_of(from, task.limit != nullptr ? wait_survey::needs : wait_survey::names);
  return targets.empty() ? nullptr : survey[targets.front()].task;
}

wait_reason reason_of(const blocked_wait& wait) noexcept {
  if (wait.subject == nullptr || wait.subject->kind == wait_kind::handler) return wait_reason::pool;
  if (wait.subject->kind == wait_kind::sleep) return wait_reason::time;
  return wait.subject->kind == wait_kind::room ? wait_reason::room : wait_reason::task;
}

/// How long every task of a cycle has waited, as far as that is known. Needs the registry's lock.
std::optional<std::chrono::nanoseconds> age_of(const wait_survey& survey,
                                               std::span<const wait_survey::node> cycle) {
  std::optional<std::chrono::nanoseconds> suspended, blocked;
  const auto lower = [](auto& least, std::optional<std::chrono::nanoseconds> age) {
    if (age) least = std::min(*age, least.value_or(*age));
  };
  for (const wait_survey::node at : cycle) {
    if (survey[at].task != nullptr) lower(suspended, time_suspended(*survey[at].task));
    if (survey[at].wait != nullptr) lower(blocked, elapsed(survey[at].wait->since, os::now()));
  }
  return suspended ? suspended : blocked;
}

}  // namespace

wait_chain wait_tracer::chain_of(const thread_status& thread) {
  std::vector<record_ptr> awaited;
  const std::optional<wait_reason> reason =
      visit_.read([&](blocked_waits& /*all*/) -> std::optional<wait_reason> {
        if (thread.wait == nullptr) return std::nullopt;
        if (thread.wait->subject != nullptr) thread.wait->subject->list_tasks(awaited, 1);
        return reason_of(*thread.wait);
      });
  if (!reason) return {};
  if (reason != wait_reason::task || awaited.empty()) return {{*reason}};

  wait_chain chain = chain_of(awaited.front());
  const task_progress progress = awaited.front()->watch(false);
  chain.insert(chain.begin(), link_to({.at = 0, .record = awaited.front(), .progress = progress}));
  return chain;
}

wait_chain wait_tracer::chain_of(const record_ptr& task) {
  suspect(task);
  wait_chain chain;
  std::vector<record_ptr> seen{task};
  while (chain.size() < longest_chain) {
    wait_survey survey;
    std::optional<wait_reason> of_thread;
    visit_.read([&](blocked_waits& all) {
      survey.take(all, seen.back(), one_link);
      if (const auto above = survey.wait_above(*seen.back())) of_thread = reason_of(*survey[*above].wait);
    });
    const surveyed_task& last = *survey[0].task;
    const surveyed_task* next =
        of_thread.value_or(wait_reason::task) == wait_reason::task ? next_task(survey) : nullptr;
    if (next == nullptr && last.limit == nullptr) {
      if (auto link = of_thread ? wait_link{*of_thread} : last_link(last)) chain.push_back(std::move(*link));
      break;
    }
    chain.push_back(link_between(last, next));
    if (next == nullptr || std::ranges::count(seen, next->record) != 0) break;
    seen.push_back(next->record);
  }
  return chain;
}

struct wait_tracer::found_cycle {
  std::vector<record_ptr> tasks;  ///< In order, from the one with the lowest id.
  deadlock_snapshot shown;
};

std::optional<wait_tracer::found_cycle> wait_tracer::cycle_behind(const record_ptr& task) {
  wait_survey survey;
  std::vector<wait_survey::node> cycle;
  const auto age = visit_.read([&](blocked_waits& all) {
    survey.take(all, task, one_search);
    if (const std::vector<bool> stuck = survey.graph().stuck(dependency); stuck[0])
      cycle = survey.graph().cycle_behind(0, stuck, dependency);
    return age_of(survey, cycle);
  });
  nodes_searched_ += survey.graph().size();

  std::vector<const surveyed_task*> tasks;
  for (const wait_survey::node at : cycle) {
    if (survey[at].task != nullptr) tasks.push_back(survey[at].task);
  }
  if (tasks.empty()) return std::nullopt;
  std::ranges::rotate(
      tasks, std::ranges::min_element(tasks, {}, [](const auto* one) { return one->record->ids.own; }));

  found_cycle found{{}, {snapshot_of(*tasks.front()->record, age)}};
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    found.tasks.push_back(tasks[index]->record);
    if (index < longest_cycle_shown)
      found.shown.waits_for.push_back(link_between(*tasks[index], tasks[(index + 1) % tasks.size()]));
  }
  return found;
}

std::vector<deadlock_snapshot> wait_tracer::deadlocks() {
  std::vector<deadlock_snapshot> all;
  for (const record_ptr& task : suspects_) {
    if (all.size() == most_deadlocks || nodes_searched_ >= most_nodes_searched) break;
    const std::optional<found_cycle> found = cycle_behind(task);
    const auto is_same = [&](const deadlock_snapshot& known) {
      return known.first.id == found->shown.first.id;
    };
    if (!found || std::ranges::any_of(all, is_same)) continue;
    // A survey reads one task after another. Waits that are still there in a second were all there at once.
    std::optional<found_cycle> again = cycle_behind(task);
    if (again && again->tasks == found->tasks) all.push_back(std::move(again->shown));
  }
  return all;
}

}  // namespace millrace::detail
