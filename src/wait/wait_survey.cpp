#include "wait/wait_survey.hpp"

#include "policy/spares.hpp"
#include "tasks/group_state.hpp"

#include <algorithm>

namespace millrace::detail {
namespace {

/// How long a task may take to get from one place to the next.
constexpr std::chrono::milliseconds transit_time{2};

bool is_limit(obstacle lacks) noexcept { return lacks >= obstacle::key && lacks <= obstacle::tenant; }

}  // namespace

void wait_survey::take(const linked_list<blocked_wait>& waits) {
  for (blocked_wait* wait = waits.front(); wait != nullptr;
       wait = linked_list<blocked_wait>::after(wait->link)) {
    if (wait->is_blocked()) waits_by_thread_[wait->thread] = add(wait, {.wait = wait});
  }
  wait_count_ = meanings_.size();
  for (node at = 0; at < wait_count_; ++at) follow_wait(at);
  // NOLINTNEXTLINE(modernize-loop-convert): it grows.
  for (std::size_t next = 0; next < tasks_.size(); ++next) follow_task(tasks_[next]);
}

std::optional<wait_survey::node> wait_survey::node_of(const blocked_wait* wait) const noexcept {
  const auto found = nodes_.find(wait);
  return found != nodes_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<wait_survey::node> wait_survey::wait_above(const task_record& record) const noexcept {
  const auto task = nodes_.find(&record);
  if (task == nodes_.end()) return std::nullopt;
  const auto found = waits_by_thread_.find(meanings_[task->second].task->progress.blocked_thread);
  return found != waits_by_thread_.end() ? std::optional(found->second) : std::nullopt;
}

wait_survey::node wait_survey::add(const void* key, meaning what) {
  meanings_.push_back(what);
  return nodes_[key] = graph_.add();
}

wait_survey::task_node& wait_survey::task_for(const record_ptr<>& record, bool end_matters) {
  if (const auto found = nodes_.find(&*record); found != nodes_.end()) {
    task_node& known = *meanings_[found->second].task;
    if (end_matters && record->watch(true).has_ended())
      look_again_ = std::min(look_again_, os::now() + transit_time);
    return known;
  }
  task_node& task = tasks_.emplace_back(task_node{graph_.size(), record, record->watch(end_matters)});
  add(&*record, {.task = &task});
  if (task.pool() != nullptr) task.needs = task.pool()->needs_of(*record);
  return task;
}

wait_survey::pool_node& wait_survey::pool_for(wait_host& pool) {
  if (const auto found = nodes_.find(&pool); found != nodes_.end()) return *meanings_[found->second].pool;
  pool_node& added = pools_.emplace_back(pool_node{graph_.size(), pool.pin(), pool.look_at_threads()});
  add(&pool, {.pool = &added});
  const auto& busy = added.threads.busy;
  const auto is_blocked = [this](const thread_status* thread) { return node_of(thread->wait).has_value(); };
  if (added.threads.has_free_worker || !std::ranges::all_of(busy, is_blocked)) return added;
  graph_.needs_any(added.at);
  for (const thread_status* thread : busy) graph_.link(added.at, nodes_.at(thread->wait), for_a_thread);
  return added;
}

void wait_survey::follow_wait(node at) {
  blocked_wait& wait = *meanings_[at].wait;
  const wait_kind kind = wait.subject->kind;
  if (kind == wait_kind::any_result) graph_.needs_any(at);

  const std::size_t first = listed_.size();
  wait.subject->list_tasks(listed_);
  for (std::size_t next = first; next < listed_.size(); ++next) {
    task_node& task = task_for(listed_[next], kind == wait_kind::any_result);
    const task_progress& progress = task.progress;
    if (kind == wait_kind::handler && progress.is_waiting()) {
      graph_.link(at, pool_for(*wait.subject->handlers_pool()).at, for_a_thread);
    }
    // A group's destructor does not wait for a member that it is inside.
    if (kind == wait_kind::join && progress.blocked_thread == wait.thread) continue;

    const bool answers_at_timeout = progress.has_timeout && kind <= wait_kind::any_result;
    const bool ends_by_itself =
        progress.has_ended() || kind == wait_kind::room ||
        (progress.is_waiting() ? progress.expires && !lacks_only_turns_of(task, wait) : answers_at_timeout);
    const bool may_run_it = wait.runs_tasks && wait.worker_of == task.pool() && kind <= wait_kind::join &&
                            (!answers_at_timeout || task.record->is_coroutine);
    if (task.needs.lacks == obstacle::thread && may_run_it) {
      overlooked_.push_back(task.record);
      graph_.link(at, task.at, 0);
      continue;
    }
    const bool is_needed = !answers_at_timeout || !gets_no_spare(task, wait.worker_of);
    graph_.link(at, task.at, (ends_by_itself ? 0 : for_good) | (is_needed ? needs : 0));
    if (task.first_needed_by != nullptr) continue;
    task.first_needed_by = &wait;
    task.first_unstarted = progress.is_waiting() ? &task : nullptr;
  }
}

/// Such a task could only ever time out, so its wait need not last until then.
bool wait_survey::lacks_only_turns_of(const task_node& task, const blocked_wait& wait) {
  if (task.needs.lacks != obstacle::key && task.needs.lacks != obstacle::group) return false;
  return std::ranges::all_of(task.needs.holders, [&](const record_ptr<>& holder) {
    return holder && task_for(holder, true).progress.blocked_thread == wait.thread;
  });
}

/// Where one thread runs at a time, a spare that ran a task would keep its waiter past its timeout.
bool wait_survey::gets_no_spare(const task_node& task, const task_owner* waiting_in) {
  return task.progress.has_timeout && task.progress.is_waiting() && !task.record->is_coroutine &&
         task.pool() != nullptr && task.pool() == waiting_in &&
         pool_for(*task.pool()).threads.max_threads == 1;
}

void wait_survey::follow_task(task_node& task) {
  if (const auto above = wait_above(*task.record)) graph_.link(task.at, *above, for_good | needs);
  if (task.pool() == nullptr) return;

  const obstacle lacks = task.needs.lacks;
  if (lacks == obstacle::thread) graph_.link(task.at, pool_for(*task.pool()).at, for_a_thread);
  if (lacks == obstacle::time) look_again_ = std::min(look_again_, task.needs.real_due);
  // It may get its permit and still have no room, which nothing announces.
  if (lacks == obstacle::coroutine_limit) look_again_ = std::min(look_again_, os::now() + stall_presumption);
  if (is_limit(lacks)) follow_holders(task);
  if (task.record->is_coroutine) follow_awaited(task);
}

void wait_survey::follow_holders(task_node& task) {
  graph_.needs_any(task.at);
  for (const record_ptr<>& record : task.needs.holders) {
    task_node* holder = record ? &task_for(record, true) : nullptr;
    if (holder == nullptr || holder->progress.has_ended()) {
      look_again_ = std::min(look_again_, os::now() + transit_time);
      graph_.link(task.at, task.at, 0);
    } else {
      const bool may_expire = holder->progress.is_waiting() && holder->progress.expires;
      link_tasks(task, *holder, may_expire ? needs : for_good | needs);
    }
  }
}

/// Never `for_good`: Asio does not say whether the coroutine is suspended on that very operation.
void wait_survey::follow_awaited(task_node& coroutine) {
  pool_for(*coroutine.pool());
  for (const awaited_work& work : coroutine.needs.awaited) {
    if (work.task) {
      task_node& awaited = task_for(work.task, false);
      if (!gets_no_spare(awaited, coroutine.pool())) link_tasks(coroutine, awaited, needs);
      continue;
    }
    const std::size_t first = listed_.size();
    work.group->watch_members(listed_);
    for (std::size_t next = first; next < listed_.size(); ++next) {
      link_tasks(coroutine, task_for(listed_[next], false), needs);
    }
  }
}

void wait_survey::link_tasks(task_node& from, task_node& to, wait_graph::relations kinds) {
  graph_.link(from.at, to.at, kinds);
  if (to.first_needed_by != nullptr) return;
  to.first_needed_by = from.first_needed_by;
  to.first_unstarted =
      from.first_unstarted == nullptr && to.progress.is_waiting() ? &to : from.first_unstarted;
}

}  // namespace millrace::detail
