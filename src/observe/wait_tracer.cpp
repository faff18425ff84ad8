#include "observe/wait_tracer.hpp"

#include "base/escaping.hpp"
#include "base/wording.hpp"
#include "observe/snapshots.hpp"
#include "wait/registry.hpp"
#include "wait/wait_survey.hpp"

#include <millrace/detail/limiter_waiter.hpp>

#include <boost/container_hash/hash.hpp>

#include <algorithm>
#include <span>
#include <utility>

namespace millrace::detail {
namespace {

using surveyed_task = wait_survey::task_node;

constexpr std::size_t longest_chain = 8, longest_cycle_shown = 32, most_deadlocks = 10;
constexpr std::size_t most_suspects = 10'000, most_nodes_searched = 100'000;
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
  std::optional<std::chrono::nanoseconds> least;
  for (const wait_survey::node at : cycle) {
    std::optional<std::chrono::nanoseconds> age;
    if (survey[at].task != nullptr) age = time_suspended(*survey[at].task);
    if (survey[at].wait != nullptr) age = elapsed(survey[at].wait->since, os::now());
    if (age) least = std::min(*age, least.value_or(*age));
  }
  return least;
}

/// Adds what `task` waits for to `chain`. Returns the task that the chain goes on with, if any.
weak_record extend(wait_chain& chain, const weak_record& task) {
  const wait_registry::visit visit;
  const record_ptr owned = task.lock();
  if (!owned) return {};
  wait_survey survey;
  std::optional<wait_reason> of_thread;
  visit.read([&](blocked_waits& all) {
    survey.take(all, owned, one_link);
    if (const auto above = survey.wait_above(*owned)) of_thread = reason_of(*survey[*above].wait);
  });
  const surveyed_task& first = *survey[0].task;
  const surveyed_task* next =
      of_thread.value_or(wait_reason::task) == wait_reason::task ? next_task(survey) : nullptr;
  if (next != nullptr || first.limit != nullptr) {
    chain.push_back(link_between(first, next));
  } else if (auto link = of_thread ? wait_link{*of_thread} : last_link(first)) {
    chain.push_back(std::move(*link));
  }
  return weak_record(next != nullptr ? next->record.get() : nullptr);
}

/// Begins with the task that has the lowest id. Adds what it has looked at to `nodes`.
std::optional<deadlock_snapshot> cycle_behind(const weak_record& task, std::size_t& nodes) {
  const wait_registry::visit visit;
  const record_ptr owned = task.lock();
  if (!owned) return std::nullopt;
  wait_survey survey;
  std::vector<wait_survey::node> cycle;
  const auto age = visit.read([&](blocked_waits& all) {
    survey.take(all, owned, one_search);
    if (const std::vector<bool> stuck = survey.graph().stuck(dependency); stuck[0])
      cycle = survey.graph().cycle_behind(0, stuck, dependency);
    return age_of(survey, cycle);
  });
  nodes += survey.graph().size();

  std::vector<const surveyed_task*> tasks;
  for (const wait_survey::node at : cycle) {
    if (survey[at].task != nullptr) tasks.push_back(survey[at].task);
  }
  if (tasks.empty()) return std::nullopt;
  std::ranges::rotate(
      tasks, std::ranges::min_element(tasks, {}, [](const auto* one) { return one->record->ids.own; }));
  deadlock_snapshot found{snapshot_of(*tasks.front()->record, age)};
  for (std::size_t index = 0; index < std::min(tasks.size(), longest_cycle_shown); ++index)
    found.waits_for.push_back(link_between(*tasks[index], tasks[(index + 1) % tasks.size()]));
  return found;
}

}  // namespace

wait_chain wait_tracer::chain_of(const thread_status& thread) {
  weak_record first;
  wait_link link;
  {
    const wait_registry::visit visit;
    std::vector<record_ptr> awaited;
    const bool is_blocked = visit.read([&](blocked_waits& /*all*/) {
      if (thread.wait == nullptr) return false;
      link.reason = reason_of(*thread.wait);
      if (link.reason == wait_reason::task) thread.wait->subject->list_tasks(awaited, 1);
      return true;
    });
    if (!is_blocked) return {};
    if (awaited.empty()) return {link};
    link = link_to({.at = 0, .record = awaited.front(), .progress = awaited.front()->watch(false)});
    first = weak_record(awaited.front().get());
  }
  wait_chain chain = chain_of(first);
  chain.insert(chain.begin(), std::move(link));
  return chain;
}

wait_chain wait_tracer::chain_of(const weak_record& task) {
  prime_suspects_.push_back(task);
  wait_chain chain;
  std::vector<std::uint64_t> seen;
  for (weak_record next = task; next && chain.size() < longest_chain; next = extend(chain, next)) {
    if (std::ranges::count(seen, next->ids.own) != 0) break;
    seen.push_back(next->ids.own);
  }
  return chain;
}

void wait_tracer::suspect(const weak_record& task) {
  const std::size_t place = std::uniform_int_distribution<std::size_t>(0, suspects_offered_++)(chance_);
  if (suspects_.size() < most_suspects) {
    suspects_.push_back(task);
    std::swap(suspects_[place], suspects_.back());
  } else if (place < most_suspects) {
    suspects_[place] = task;
  }
}

std::vector<deadlock_snapshot> wait_tracer::deadlocks(
    const std::function<bool(const deadlock_snapshot&)>& is_wanted) {
  std::vector<deadlock_snapshot> all;
  bool is_slow = false;
  for (const auto* list : {&prime_suspects_, &suspects_}) {
    for (const weak_record& task : *list) {
      if (all.size() == most_deadlocks || nodes_searched_ >= most_nodes_searched) return all;
      // So that no deadline waits for this search.
      if (nodes_searched_ > one_search.nodes && !std::exchange(is_slow, true))
        timer_thread::expect_user_code();
      const std::optional<deadlock_snapshot> found = cycle_behind(task, nodes_searched_);
      if (!found || !is_wanted(*found) ||
          std::ranges::count(all, fingerprint_of(*found), fingerprint_of) != 0)
        continue;
      // A survey reads one task after another. Waits that are still there in a second were all there at once.
      std::optional<deadlock_snapshot> again = cycle_behind(task, nodes_searched_);
      if (again && fingerprint_of(*again) == fingerprint_of(*found)) all.push_back(std::move(*again));
    }
  }
  return all;
}

std::size_t fingerprint_of(const deadlock_snapshot& deadlock) noexcept {
  std::size_t hash = 0;
  for (const wait_link& link : deadlock.waits_for) boost::hash_combine(hash, link.task ? link.task->id : 0);
  return hash;
}

}  // namespace millrace::detail
