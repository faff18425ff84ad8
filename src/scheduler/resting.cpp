// Whether a pool can do anything before its clock moves, or something reaches it from outside.

#include "scheduler/scheduler.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

namespace millrace::detail {

std::optional<std::uint64_t> scheduler::rest_mark() const noexcept {
  if (has_due_wall_task()) return std::nullopt;  // The wall thread is about to hand it over.
  const bool jobs_wait = work_waits();
  const bool handlers_wait = jobs_wait && synced_backlog().handlers != 0;
  if (runner_busy_ || (runner_.present && handlers_wait)) return std::nullopt;
  const time_point now = clock_.now();
  std::size_t resting = 0;
  std::uint64_t mark = runner_thread_.jobs_run.load(relaxed);
  for (std::size_t index = 0; index < workers_.size(); ++index) {
    mark += workers_[index].jobs_run.load(acquire);  // Pairs with the release in count_job().
    if (workers_.status(index) != worker_status::running) continue;
    const std::optional<rest_status::rest> rest = workers_[index].rest.current(now);
    if (!rest || (rest->terms.takes_handlers && handlers_wait) ||
        (rest->terms.takes_due_tasks && has_due_task()))
      return std::nullopt;
    mark += rest->number;
    ++resting;
  }
  if (counts().asleep() + resting != counts().threads() || admitting_ || worker_about_to_retire()) {
    return std::nullopt;
  }
  // Jobs may wait only because every worker is held by a task at rest.
  if (jobs_wait && (resting == 0 || counts().asleep() != 0)) return std::nullopt;
  if (controller_owes_worker()) return std::nullopt;
  return mark;
}

bool scheduler::is_stuck(const task_owner& owner) const noexcept {
  for (std::size_t index = 0; index < workers_.size(); ++index) {
    if (workers_.status(index) == worker_status::running && !workers_[index].rest.waits_inside(owner))
      return false;
  }
  return !abandoning_ && (!runner_busy_ || runner_thread_.rest.waits_inside(owner));
}

record_ptr<> scheduler::begin_abandoning(std::vector<record_ptr<>>& candidates, const task_owner& owner,
                                         const awaited_tasks* caller) noexcept {
  const auto is_awaited = [&](const record_ptr<>& coroutine) {
    if (!coroutines_.has_started(*coroutine)) return false;
    for (std::size_t index = 0; index < workers_.size(); ++index) {
      if (workers_[index].rest.waits_for(*coroutine)) return true;
    }
    return runner_thread_.rest.waits_for(*coroutine) || (caller != nullptr && caller->include(*coroutine));
  };
  // In this order: once all are stuck, none changes what it waits for.
  if (!is_stuck(owner)) return {};
  const auto found = std::find_if(candidates.rbegin(), candidates.rend(), is_awaited);
  if (found == candidates.rend()) return {};
  record_ptr<> taken = std::move(*found);
  candidates.erase(std::next(found).base());
  coroutines_.remove_started(*taken);
  abandoning_ = true;
  return taken;
}

}  // namespace millrace::detail
