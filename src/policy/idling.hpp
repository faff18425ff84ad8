#pragma once

// What a worker does when it has no job, and what the fallback poller does.

#include "policy/snapshot.hpp"

#include <cstdint>

namespace millrace::detail {

/// The pool as one idle worker sees it.
struct idle_view {
  worker_status status = worker_status::searching;  ///< That, or one of the three that are asleep.
  bool slept = false;                               ///< It has been asleep since it last tried to take a job.
  bool take_failed = false;                         ///< It has just tried, and found none.
  bool period_over = false;                         ///< It is the standby, and its period has passed.

  bool stopping = false;
  bool surplus = false;
  bool expired = false;  ///< Its keep-alive has run out, or the pool is closing and expects no more work.
  bool claimed = false;  ///< A task was admitted past the capacity because this worker was idle.

  bool due_task = false;      ///< One is due, and is this worker's to take.
  bool ran_due_task = false;  ///< The last job was one, so the queues have their turn.
  bool jobs = false;          ///< Some wait, other than lone ones.
  bool lone_jobs = false;     ///< Another worker's own queue holds just the job that it will run next.
  bool waiters = false;       ///< Producers wait for room, and have not been offered this worker.

  bool others_running = false;
  bool other_standby = false;
  bool progress = false;  ///< A job was taken or the reactor polled since this worker fell asleep.
  bool may_spin = false;

  bool needs_poller = false;   ///< The pool has a reactor, and no other worker waits in it.
  bool other_polling = false;  ///< Another worker polled last, and may be expected to poll again.
};

enum class idle_action : std::uint8_t {
  retire,
  run_due_task,
  take_job,
  back_off,  ///< The job that it could not take is still on its way into the queue.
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
  if (view.stopping || (view.surplus && !view.claimed)) return idle_action::retire;
  const idle_action take = view.take_failed ? idle_action::back_off : idle_action::take_job;
  if (view.claimed) return take;

  // A parked worker that nobody has called leaves the jobs to the one that became idle last, but does not
  // retire while they wait.
  const bool searching = view.status == worker_status::searching;
  const bool looks = view.status != worker_status::parked || view.expired;
  const bool has_job = looks && (view.jobs || (view.lone_jobs && may_take_lone_job(view)));
  if (view.due_task && !(has_job && view.ran_due_task)) return idle_action::run_due_task;
  if (has_job) return take;

  // Only now does it count as room for a waiting producer, or those would starve handlers and due tasks.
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

/// That of the thread that polls when no worker can.
enum class fallback_status : std::uint8_t {
  off,
  watching,  ///< Wakes after a short time, to see whether the workers still poll.
  polling
};

struct fallback_view {
  worker_counts workers{};
  bool period_over = false;
  bool workers_polled = false;  ///< During that period, or since it began to poll.
};

constexpr fallback_status fallback_step(fallback_status status, const fallback_view& view) noexcept {
  const bool needed = view.workers.responsive() == 0;
  if (view.workers.live() == 0) return fallback_status::polling;
  if (status == fallback_status::off) return needed ? fallback_status::watching : fallback_status::off;
  if (status == fallback_status::watching && !view.period_over) return status;
  // Going on watching while there is traffic saves the workers from having to wake it for each event.
  if (view.workers_polled) return fallback_status::watching;
  return needed ? fallback_status::polling : fallback_status::off;
}

}  // namespace millrace::detail
