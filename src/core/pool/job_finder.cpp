#include "core/pool/job_finder.hpp"

#include "core/pool/notifying.hpp"

#include <algorithm>

namespace millrace::detail {

void job_finder::begin_with(job& next) noexcept {
  const time_point now = os::now();
  last_look_ = now;
  effort_ = 0;
  if (!ran_due_task_) {
    // The worker has been idle, so the driver has been polled meanwhile.
    share_.handlers_ran_out();
    last_poll_ = now;
    poll_overdue_ = false;
  }
  if (next.kind == job_kind::task || next.kind == job_kind::due_task) {
    share_.task_began(now);
    ran_due_task_ = false;
  } else if (next.kind == job_kind::io) {
    has_io_ = true;
    polled_in_vain_ = false;
    if (!take_handler(next)) poll_for_job(next);
  }
}

/// Always returns false: a repeating task may be rescheduled, and the scheduler must arrange its wake-up.
bool job_finder::end_due_task() noexcept {
  const time_point now = os::now();
  share_.task_ended(now);
  ran_due_task_ = true;
  poll_overdue_ = has_io_ && (poll_overdue_ || now - last_poll_ >= period);
  return false;
}

/// Reads the clock and updates the time share. Returns true if it is the handlers' turn and it found a job.
bool job_finder::update_time_share(bool after_task, job& next) noexcept {
  const time_point now = os::now();
  after_task ? share_.task_ended(now) : share_.handler_ended(now);
  if (effort_ >= stride_ || (after_task && has_io_)) check_starvation(now);
  if (share_.is_handlers_turn()) {
    if (continue_handlers_turn(after_task, next)) return true;
    share_.handlers_ran_out();
  }
  share_.task_began(now);
  return false;
}

/// Keeps a flood of jobs from starving I/O, or the queue of a worker that is blocked.
void job_finder::check_starvation(time_point now) noexcept {
  // A job that takes longer than this is worth a thread's wake-up.
  constexpr std::chrono::microseconds slow_job{25};
  const auto elapsed = now - std::exchange(last_look_, now);
  const bool jobs_are_slow = elapsed >= std::exchange(effort_, 0) * slow_job;
  stride_ = elapsed < period ? std::min(2 * stride_, has_io_ ? longest_stride_with_io : longest_stride) : 1;
  if (has_io_ && now - last_poll_ >= period) poll_overdue_ = true;

  if (now < next_probe_) return;
  next_probe_ = now + period;
  probe_is_due_ = true;
  if (has_io_) share_io_backlog(now, jobs_are_slow);
}

/// Never steals twice in a row, or a task that keeps posting would starve this worker's other handlers.
bool job_finder::take_stalled_handler(job& next) noexcept {
  probe_is_due_ = false;
  next.kind = job_kind::handler;
  took_stalled_ = !took_stalled_ && queues_.handlers().try_steal_stalled(self_.index, probe_, next.work);
  if (took_stalled_) notify_of_local_jobs(pool_, self_);
  return took_stalled_;
}

/// Asio does not show how many operations are ready, so this runs some ahead of their completions. Another
/// worker is woken if there are enough, and slow ones become a backlog for which the pool can grow.
void job_finder::share_io_backlog(time_point now, bool jobs_are_slow) noexcept {
  if (!pool_.signalled(signal::notify) && (!jobs_are_slow || queues_.tasks().size() != 0)) return;
  const unsigned enough = jobs_are_slow ? 2 : 6;
  unsigned found = 0;
  while ((found < enough || (jobs_are_slow && os::now() < now + period)) && poll()) ++found;
  if (found >= enough && pool_.signalled(signal::notify)) {
    pool_.update_quietly([](scheduler& state) { state.io_backlog_found(); });
  }
}

bool job_finder::continue_handlers_turn(bool after_task, job& next) noexcept {
  if (take_handler(next)) return true;
  const bool tasks_are_long = share_.last_task_took() >= period;
  if (tasks_are_long && steal(true, next)) return true;
  // After a short task, poll only if overdue. After a handler, poll: it may have started an operation.
  if (after_task || !has_io_) return false;
  if (poll_for_job(next)) return true;
  if (!tasks_are_long || queues_.tasks().size() == 0) return false;

  // Another thread in the driver may hold that operation, whose completion would then wait out the next task.
  constexpr std::chrono::milliseconds longest_recall{20};
  pool_.io().recall_other_pollers(std::min(share_.turn_ends(), os::now() + longest_recall));
  polled_in_vain_ = false;
  return poll_for_job(next);
}

bool job_finder::steal(bool take_lone, job& next) noexcept {
  if (!queues_.try_steal_handler(self_.index, take_lone, next)) return false;
  notify_of_local_jobs(pool_, self_);
  return true;
}

bool job_finder::poll() noexcept {
  // An operation may have stopped the pool.
  const bool found = !pool_.signalled(signal::stopping) && pool_.io().poll();
  last_poll_ = last_look_;
  polled_in_vain_ = !found;
  poll_overdue_ = poll_overdue_ && found;
  if (found) self_.current.show({}, true);
  return found;
}

}  // namespace millrace::detail
