#pragma once

// What a worker does when it has no job.

#include "core/policy/snapshot.hpp"

#include <cstdint>

namespace millrace::detail {

/// The pool as one idle worker sees it.
struct idle_view {
  worker_status status = worker_status::searching;  ///< Or one of the three sleeping statuses.
  bool slept = false;                               ///< It has been asleep since it last tried to take a job.
  bool take_failed = false;                         ///< It has just tried to take a job, and found none.
  bool period_over = false;                         ///< It is the standby, and its period has passed.

  bool stopping = false;
  bool surplus = false;
  bool expired = false;      ///< Its keep-alive has run out, or the pool is closing and expects no more work.
  bool has_handoff = false;  ///< A task was admitted past the capacity because this worker was idle.

  bool due_task = false;      ///< A delayed task is due, and is this worker's to take.
  bool ran_due_task = false;  ///< The last job was a due task, so the queues have their turn.
  bool jobs = false;          ///< Jobs are waiting, not counting lone jobs.
  bool lone_jobs = false;     ///< Another worker's own queue holds just the job that it will run next.
  bool io_ready = false;  ///< The driver probably has more operations ready than other workers are running.
  bool waiters = false;   ///< Producers wait for room, and have not been offered this worker.

  bool others_running = false;
  bool other_standby = false;
  bool progress = false;  ///< A job was taken or the driver polled since this worker fell asleep.
  bool may_spin = false;

  bool needs_poller = false;   ///< The pool has a driver, and no other worker waits in it.
  bool other_polling = false;  ///< Another worker polled last, and may be expected to poll again.
};

enum class idle_action : std::uint8_t {
  retire,
  run_due_task,
  take_job,
  serve_io,  ///< Polls without waiting, as a running worker.
  back_off,  ///< Pauses: the job that it could not take is still on its way into the queue.
  admit_waiters,
  spin,
  poll,
  stand_by,
  park
};

constexpr bool may_take_lone_job(const idle_view& view) noexcept {
  // A worker that goes from one due task to the next may never sleep, or never for a whole period.
  if (view.ran_due_task && view.due_task) return true;
  if (view.status != worker_status::searching) return view.period_over;
  return view.slept || !view.others_running;
}

constexpr idle_action idle_step(const idle_view& view) noexcept {
  if (view.stopping || (view.surplus && !view.has_handoff)) return idle_action::retire;
  const idle_action take = view.take_failed ? idle_action::back_off : idle_action::take_job;
  if (view.has_handoff) return take;

  // A parked worker that was not notified leaves the jobs to the worker that became idle last, but does not
  // retire while jobs wait.
  const bool searching = view.status == worker_status::searching;
  const bool looks = view.status != worker_status::parked || view.expired;
  const bool has_job = looks && (view.jobs || (view.lone_jobs && may_take_lone_job(view)));
  const bool has_io = looks && view.io_ready;
  if (view.due_task && !((has_job || has_io) && view.ran_due_task)) return idle_action::run_due_task;
  if (has_io) return idle_action::serve_io;
  if (has_job) return take;

  // Waiting producers are offered this worker only now, or they would starve handlers and due tasks.
  if (searching && view.waiters) return idle_action::admit_waiters;
  if (view.lone_jobs && !view.other_standby) return idle_action::stand_by;
  if (view.expired) return idle_action::retire;

  // Two workers that took turns to poll would wake each other for every event.
  if (view.needs_poller && !(view.others_running && view.other_polling)) return idle_action::poll;
  if (searching && view.may_spin && !view.needs_poller) return idle_action::spin;
  if (view.other_standby) return idle_action::park;
  if (view.needs_poller || (searching && view.others_running)) return idle_action::stand_by;
  const bool stays_standby = view.status == worker_status::standby && (!view.period_over || view.progress);
  return stays_standby ? idle_action::stand_by : idle_action::park;
}

}  // namespace millrace::detail
