// Whether a pool can do anything before its clock moves, or something reaches it from outside.

#include "scheduler/scheduler.hpp"
#include "wait/blocked_wait.hpp"

namespace millrace::detail {

std::optional<std::uint64_t> scheduler::rest_mark() const noexcept {
  if (has_due_wall_task()) return std::nullopt;  // The wall thread is about to hand it over.
  const bool jobs_wait = work_waits();
  if (runner_busy_ || (runner_.present && jobs_wait && synced_backlog().handlers != 0)) return std::nullopt;

  if (spares_.aside != nullptr && !worker_stands_aside()) return std::nullopt;
  std::size_t resting = (spares_.idle != nullptr ? 1U : 0U) + (spares_.aside != nullptr ? 1U : 0U);
  std::uint64_t mark = runner_thread_.jobs_run.load(relaxed);
  for (std::size_t index = 0; index < workers_.size(); ++index) {
    const worker& member = workers_[index];
    mark += member.jobs_run.load(acquire) + member.status.times_blocked;  // Pairs with count_job().
    if (!has_job(member)) continue;
    if (member.status.wait == nullptr || !member.status.wait->is_at_rest()) return std::nullopt;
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

}  // namespace millrace::detail
