#include "wait/wait_survey.hpp"

#include "wait/spare_policy.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace millrace::detail {
namespace {

/// How long a task may take to move from one container to the next.
constexpr std::chrono::milliseconds transit_time{2};

}  // namespace

void wait_survey::take(blocked_waits& registered, pool_core* pool) {
  unindexed_ = &registered;
  for (blocked_wait& wait : registered) {
    if (pool == nullptr || wait.worker_of == pool) node_for_wait(&wait);
  }
  follow_all();
}

void wait_survey::take(blocked_waits& registered, const record_ptr& first, bounds most) {
  bounds_ = most;
  unindexed_ = &registered;
  task_for(first, false);
  follow_all();
}

void wait_survey::follow_all() {
  for (node at = 0; at < std::min(meanings_.size(), most().followed) && meanings_.size() < most().nodes;
       ++at) {
    const meaning next = meanings_[at];
    if (next.wait != nullptr) follow_wait(at, *next.wait);
    if (next.task != nullptr) follow_task(*next.task);
    if (next.limit != nullptr) follow_holders(*next.limit);
  }
}

std::optional<wait_survey::node> wait_survey::node_of(const blocked_wait* wait) const noexcept {
  const auto found = nodes_.find(wait);
  return found != nodes_.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<wait_survey::node> wait_survey::wait_above(const task_record& record) const noexcept {
  const auto task = nodes_.find(&record);
  if (task == nodes_.end()) return std::nullopt;
  const auto found = waits_by_thread_.find(meanings_[task->second].task->progress.blocked_thread);
  return found != waits_by_thread_.end() ? node_of(found->second) : std::nullopt;
}

wait_survey::node wait_survey::add(const void* key, meaning what) {
  meanings_.push_back(what);
  return nodes_[key] = graph_.add();
}

std::optional<wait_survey::node> wait_survey::node_for_wait(blocked_wait* wait) {
  if (const auto known = node_of(wait)) return known;
  if (wait == nullptr || !wait->is_blocked()) return std::nullopt;
  return waits_.emplace_back(add(wait, {.wait = wait}));
}

wait_survey::task_node& wait_survey::task_for(const record_ptr& record, bool end_matters) {
  if (const auto found = nodes_.find(&*record); found != nodes_.end()) {
    if (end_matters && record->watch(true).has_ended())
      look_again_ = std::min(look_again_, os::now() + transit_time);
    return *meanings_[found->second].task;
  }
  task_node& task = tasks_.emplace_back(task_node{graph_.size(), record, record->watch(end_matters)});
  add(&*record, {.task = &task});
  if (task.progress.blocked_thread != 0 && unindexed_ != nullptr) {
    for (blocked_wait& wait : *std::exchange(unindexed_, nullptr)) waits_by_thread_[wait.thread] = &wait;
  }
  if (task.pool() == nullptr) return task;
  task.needs = needs_of(
      *task.pool(), *record, [this](const void* limit) { return limits_by_address_.contains(limit); },
      most().listed);
  if (task.needs.limit == nullptr) return task;
  const limit_node*& known = limits_by_address_[task.needs.limit];
  if (known == nullptr) {
    limit_node& added = limits_.emplace_back(limit_node{graph_.size(), task});
    add(&added, {.limit = &added});
    known = &added;
  }
  task.limit = known;
  return task;
}

wait_survey::pool_node& wait_survey::pool_for(pool_core& pool) {
  if (const auto found = nodes_.find(&pool); found != nodes_.end()) return *meanings_[found->second].pool;
  pool_node& added = pools_.emplace_back(
      pool_node{graph_.size(), pool.pin(), bounds_ ? thread_census{} : spares_of(pool).look_at_threads()});
  add(&pool, {.pool = &added});
  if (added.threads.runner != nullptr) node_for_wait(added.threads.runner->wait);
  // An edge that no query sees stands for a thread that will come free.
  graph_.needs_any(added.at);
  if (added.threads.has_free_worker) graph_.link(added.at, added.at, 0);
  for (const thread_status* thread : added.threads.busy) {
    const std::optional<node> wait = node_for_wait(thread->wait);
    graph_.link(added.at, wait.value_or(added.at), wait ? for_a_thread : 0);
  }
  return added;
}

void wait_survey::follow_wait(node at, blocked_wait& wait) {
  const wait_kind kind = wait.subject->kind;
  if (kind == wait_kind::any_result) graph_.needs_any(at);

  const std::size_t first = listed_.size();
  wait.subject->list_tasks(listed_, most().listed);
  if (listed_.size() - first == most().listed) graph_.link(at, at, 0);
  for (std::size_t next = first; next < listed_.size(); ++next) {
    task_node& task = task_for(listed_[next], kind == wait_kind::any_result);
    const task_progress& progress = task.progress;
    if (kind == wait_kind::handler && progress.is_waiting()) {
      graph_.link(at, pool_for(*wait.subject->handlers_pool()).at, for_a_thread);
    }
    // A group's destructor does not wait for a member that it is inside.
    if (kind == wait_kind::join && progress.blocked_thread == wait.thread) continue;

    const bool answers_at_timeout = progress.has_timeout && kind <= wait_kind::any_result;
    const bool may_run_it = wait.runs_tasks && wait.worker_of == task.pool() && kind <= wait_kind::join &&
                            (!answers_at_timeout || task.record->is_resumable);
    if (task.needs.lacks == obstacle::thread && may_run_it) {
      if (!wait.is_resuming) overlooked_.push_back(task.record);
      task.needs.lacks = obstacle::none;
    }
    const bool ends_by_itself =
        progress.has_ended() || kind == wait_kind::room ||
        (progress.is_waiting() ? progress.expires && !lacks_only_permits_of(task, wait) : answers_at_timeout);
    const bool is_needed = !answers_at_timeout || !gets_no_spare(task, wait.worker_of);
    graph_.link(at, task.at,
                (ends_by_itself ? 0 : hard_dependency) | (is_needed ? needs : 0) |
                    (progress.has_ended() ? 0 : names));
    if (task.first_needed_by != nullptr) continue;
    task.first_needed_by = &wait;
    task.first_unstarted = progress.is_waiting() ? &task : nullptr;
  }
}

/// Whether the waiting thread holds every permit that `task` could get, so that the task can only time out.
bool wait_survey::lacks_only_permits_of(const task_node& task, const blocked_wait& wait) {
  if (task.limit == nullptr || task.needs.source->rules.counts_workers) return false;
  return std::ranges::all_of(task.limit->first.needs.holders, [&](const record_ptr& holder) {
    return holder && task_for(holder, true).progress.blocked_thread == wait.thread;
  });
}

/// In a single-threaded pool, a spare that ran a timed task would keep the task's waiter past the timeout.
bool wait_survey::gets_no_spare(const task_node& task, const task_owner* waiting_in) {
  return task.progress.has_timeout && task.progress.is_waiting() && !task.record->is_resumable &&
         task.pool() != nullptr && task.pool() == waiting_in &&
         pool_for(*task.pool()).threads.max_threads == 1;
}

void wait_survey::follow_task(task_node& task) {
  const auto thread = waits_by_thread_.find(task.progress.blocked_thread);
  if (const auto above = thread != waits_by_thread_.end() ? node_for_wait(thread->second) : std::nullopt) {
    graph_.link(task.at, *above, hard_dependency | needs);
  }
  if (task.pool() == nullptr) return;

  const obstacle lacks = task.needs.lacks;
  if (lacks == obstacle::thread) graph_.link(task.at, pool_for(*task.pool()).at, for_a_thread);
  if (lacks == obstacle::time) look_again_ = std::min(look_again_, task.needs.real_due);
  // The task may get its permit and still have no room, which nothing announces.
  if (lacks == obstacle::unlisted_holders) look_again_ = std::min(look_again_, os::now() + stall_presumption);
  if (task.limit != nullptr) graph_.link(task.at, task.limit->at, hard_dependency | needs);
  if (task.record->is_resumable) follow_awaited(task);
}

void wait_survey::follow_holders(const limit_node& limit) {
  graph_.needs_any(limit.at);
  for (const record_ptr& record : limit.first.needs.holders) {
    task_node* holder = record ? &task_for(record, true) : nullptr;
    if (holder == nullptr || holder->progress.has_ended()) {
      look_again_ = std::min(look_again_, os::now() + transit_time);
      graph_.link(limit.at, limit.at, 0);
    } else {
      const bool may_expire = holder->progress.is_waiting() && holder->progress.expires;
      link_task(limit.at, limit.first, *holder, may_expire ? needs : hard_dependency | needs);
    }
  }
}

/// These edges are never `hard_dependency`: Asio does not say which operation a coroutine is suspended on.
void wait_survey::follow_awaited(task_node& coroutine) {
  pool_for(*coroutine.pool());
  const bool is_asleep = coroutine.needs.suspended && coroutine.needs.lacks != obstacle::thread;
  for (const awaited_work& work : coroutine.needs.awaited) {
    if (work.only_admission || meanings_.size() >= most().nodes) continue;
    const std::size_t first = listed_.size();
    work.task ? listed_.push_back(work.task) : work.group->watch_members(listed_, most().listed);
    for (std::size_t next = first; next < listed_.size(); ++next) {
      task_node& awaited = task_for(listed_[next], false);
      const task_progress& progress = awaited.progress;
      if (!work.task || !gets_no_spare(awaited, coroutine.pool()))
        link_task(coroutine.at, coroutine, awaited, needs);
      if (!bounds_ || !is_asleep || work.role == await_role::callback || progress.has_ended()) continue;
      const bool ends_by_itself = work.role == await_role::optional || coroutine.progress.times_out ||
                                  progress.times_out || (progress.is_waiting() && progress.expires);
      graph_.link(coroutine.at, awaited.at, ends_by_itself ? names : names | presumed_dependency);
    }
  }
}

void wait_survey::link_task(node from, const task_node& on_behalf_of, task_node& to,
                            wait_graph::relations kinds) {
  graph_.link(from, to.at, kinds);
  if (to.first_needed_by != nullptr) return;
  to.first_needed_by = on_behalf_of.first_needed_by;
  const bool is_first = on_behalf_of.first_unstarted == nullptr && to.progress.is_waiting();
  to.first_unstarted = is_first ? &to : on_behalf_of.first_unstarted;
}

}  // namespace millrace::detail
