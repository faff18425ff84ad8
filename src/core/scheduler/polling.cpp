// The scheduler's events for workers that poll the `driver`.

#include "core/scheduler/scheduler.hpp"

#include <algorithm>
#include <chrono>

namespace millrace::detail {

/// If every idle worker is parked, one becomes the standby, and takes over the driver when nobody has polled.
void scheduler::ensure_standby_for_driver() noexcept {
  const std::size_t responsive = counts().responsive();
  if (!is_polling_ || responsive == 0 || responsive != counts()[worker_status::parked]) return;
  worker& sleeper = *workers_.next_to_wake();
  assign(sleeper, worker_status::standby);
  begin_standby_period(sleeper);
  wake(sleeper.wakeup);
}

/// A poller that ignores an interrupt is probably in an operation that blocks, so growth treats it as
/// running. Admission, whose bounds are exact, still treats it as idle: it may only have been preempted.
void scheduler::check_for_stuck_pollers(bool any_unanswered) noexcept {
  constexpr std::chrono::milliseconds time_to_leave{2};
  has_stuck_poller_ = false;
  if (!any_unanswered) return;
  const time_point now = os::now();
  for (std::size_t index = 0; index < workers_.size(); ++index) {
    worker& member = workers_[index];
    if (!is_idle(workers_.status(index)) || !member.wakeup.is_interrupted()) continue;
    time_point& answer_due = workers_.times(member).answer_due;
    answer_due = std::min(answer_due, now + time_to_leave);
    if (now < answer_due) continue;
    assign(member, worker_status::preparing);
    has_stuck_poller_ = true;
  }
  if (!has_stuck_poller_) return;
  const growth_view view = view_for_growth();
  const bool handed_off = excess(view.waiting.tasks, held_.queue_limit()) > view.workers.idle();
  spawn_if_wanted(has_due_task() ? spawn_cause::task_due : spawn_cause::none);
  spawn_if_wanted(handed_off ? spawn_cause::controller : spawn_cause::backlog);
}

std::size_t scheduler::stuck_pollers() const noexcept {
  if (!has_stuck_poller_) return 0;
  const time_point now = os::now();
  std::size_t stuck = 0;
  for (std::size_t index = 0; index < workers_.size(); ++index) {
    const worker& member = workers_[index];
    const bool overdue = member.wakeup.is_interrupted() && workers_.times(member).answer_due <= now;
    if (overdue && workers_.status(index) == worker_status::preparing) ++stuck;
  }
  return stuck;
}

bool scheduler::poller_found_work(worker& self) noexcept {
  if (workers_.status(self.index) == worker_status::running) return true;
  // A task that was admitted because this worker was idle must not wait behind a completion.
  if (excess(queues_.tasks().size(), held_.queue_limit()) >= counts().idle()) return false;
  workers_.set_role(self, worker_role::ordinary);
  stop_idling(self, worker_status::running, false);
  return true;
}

void scheduler::wake_poller(const worker* except) noexcept {
  for (worker* sleeper : workers_.asleep()) {
    if (sleeper != except && workers_.status(sleeper->index) == worker_status::polling) {
      wake(sleeper->wakeup);
    }
  }
}

}  // namespace millrace::detail
