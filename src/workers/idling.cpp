#include "workers/idling.hpp"

#include "admission/waiting_room.hpp"
#include "insight/watchdog.hpp"
#include "time/timers.hpp"
#include "workers/pace_gauge.hpp"
#include "workers/thread_context.hpp"
#include "workers/worker_loop.hpp"

#include <algorithm>

namespace millrace::detail {
namespace {

std::size_t workers_needed(pool_lock& lock) noexcept {
  const std::size_t kept = lock->config.allow_core_timeout ? 0 : lock->config.core_threads;
  return std::max<std::size_t>(kept, lock->delayed.empty() ? 0 : 1);
}

/// One stretch of idleness of one worker.
class idle_spell {
 public:
  idle_spell(pool_core& pool, worker& self, job& next) noexcept : lock_(pool), self_(self), next_(next) {}

  bool run() noexcept {
    if (unwanted()) return resign();
    enlist();
    for (bool may_spin = true;; seen_idle_ = true) {
      if (unwanted()) return resign();
      if (work_in_sight()) {
        if (would_get_in_the_way()) {
          stand_by();
        } else if (!unwanted() && take()) {
          return true;
        }
      } else if (self_.status == duty::awake) {
        if (offer_self() || (std::exchange(may_spin, false) && spin())) continue;
        stop_looking();
      } else if (stays_parked()) {
        if (retires()) return resign();
        park();
        may_spin = true;
      }
    }
  }

 private:
  void enlist() noexcept {
    seen_idle_ = self_.status != duty::busy;
    if (!seen_idle_) self_.idle_since = lock_->clock.now();
    lock_.assign(self_, duty::awake);
  }

  /// An idle worker is room, but only once it has found nothing to do: otherwise waiting producers would
  /// starve handlers and due tasks. False if there was nobody to tell. Lets go of the lock meanwhile.
  bool offer_self() noexcept {
    if (std::exchange(lock_->wants_admitter, false)) offered_ = false;
    if (std::exchange(offered_, true) || lock_->waiters.empty()) return false;
    lock_.assign(self_, duty::arriving);
    admit_waiters(lock_);
    lock_.assign(self_, duty::awake);
    return true;
  }

  /// Whether a task was admitted past the capacity on the strength of this worker being idle.
  [[nodiscard]] bool spoken_for(std::size_t queued) const noexcept {
    return excess(queued, lock_->config.queue_capacity) >= lock_->workers.idle();
  }

  [[nodiscard]] bool unwanted() const noexcept {
    if (lock_->signalled(signal::stopping)) return true;
    if (!lock_->signalled(signal::surplus)) return false;
    return self_.status == duty::busy || !spoken_for(lock_->tasks->synced_size());
  }

  [[nodiscard]] bool queued_work() const noexcept {
    return lock_->tasks->size() != 0 || lock_->handlers.size() != 0;
  }

  /// Due tasks go to the most recently idle worker, as all work does.
  [[nodiscard]] bool minds_timers() const noexcept {
    return self_.status == duty::awake || lock_->workers.parked().back() == &self_;
  }

  [[nodiscard]] bool work_in_sight() const noexcept {
    return (self_.status == duty::awake && queued_work()) || (minds_timers() && has_due_task(lock_.pool));
  }

  /// Calls on a worker for each job that waits, the most recently idle first. False if that takes in this
  /// one.
  bool stays_parked() noexcept {
    const std::size_t backlog = lock_->workers.dozer != nullptr ? 0 : lock_.backlog();
    while (self_.status == duty::parked && lock_->workers.on(duty::awake) < backlog) {
      worker& latest = *lock_->workers.parked().back();
      lock_.assign(latest, duty::awake);
      if (&latest != &self_) lock_.rouse(latest);
    }
    return self_.status == duty::parked;
  }

  [[nodiscard]] bool retires() noexcept {
    if (lock_->signalled(signal::closing)) {
      // Behind a dozer, a worker parks although work may wait.
      return lock_->workers.dozer == nullptr && (lock_->workers.idle() > 1 || !expects_work(lock_));
    }
    const time_point limit = retirement_time(lock_, self_);
    // Behind a dozer, it may also be parked although a task was admitted in its name.
    return limit != never && lock_->clock.now() >= limit && !spoken_for(lock_->tasks->synced_size());
  }

  /// Stops being idle. Whatever work it will not take itself must not wait for it.
  void step_out(duty next, std::size_t will_take) noexcept {
    lock_.assign(self_, next);
    if (lock_->signalled(signal::unattended) && lock_.backlog() > will_take) wake_one(lock_);
    tend_timers(lock_);
  }

  bool resign() noexcept {
    step_out(duty::leaving, 0);
    // The last one may have been kept past its keep-alive, with no wake-up set.
    if (lock_->workers.live() == 1) lock_.rouse_all();
    if (lock_->workers.live() == 0) lock_->trim(never);
    return false;
  }

  /// Releases the lock if it succeeds.
  bool take() noexcept {
    const bool only_tasks = seen_idle_ && spoken_for(lock_->tasks->size());
    const bool queue_has_turn = only_tasks || (self_.last_kind == job_kind::due_task && queued_work());
    arm_watchdog(lock_);
    if (!queue_has_turn && has_due_task(lock_.pool)) {
      pop_due_task(lock_, next_);
      step_out(duty::busy, 0);
      return true;
    }

    lock_->workers.takers.fetch_add(1);
    self_.taking = true;
    step_out(duty::busy, 1);
    lock_.unlock();
    next_.kind = job_kind::task;
    const bool found = only_tasks ? lock_->tasks->try_pop(next_.work) : pop_job(lock_.pool, self_, next_);
    if (!found) {
      lock_.lock();
      lock_.assign(self_, duty::awake);
    }
    self_.taking = false;
    lock_->workers.takers.fetch_sub(1);
    if (found) return true;

    self_.last_kind = job_kind::task;  // The queue has had its turn.
    if (queued_work()) {
      // A place is reserved, and its task is on the way.
      const unlocked gap(lock_);
      patience_.wait();
    }
    return false;
  }

  /// Lets go of the lock meanwhile.
  bool would_get_in_the_way() noexcept {
    const std::size_t busy = lock_->workers.on(duty::busy);
    if (busy == 0 || self_.status != duty::awake || has_due_task(lock_.pool)) return false;
    seen_idle_ = true;
    const unlocked gap(lock_);
    pace_gauge gauge(lock_.pool);
    cpu_relax(16);
    return gauge.brisk(busy);
  }

  /// Stays out for as long as the busy workers keep their pace. Lets go of the lock meanwhile.
  void stand_by() noexcept {
    // Also how long work can wait, twice over at worst, when those workers meet a long job.
    constexpr std::chrono::microseconds doze{100};
    if (offer_self()) return;
    if (lock_->workers.dozer != nullptr) return stop_looking();
    const std::size_t busy = lock_->workers.on(duty::busy);
    if (busy == 0) return;
    lock_->workers.dozer = &self_;
    {
      const unlocked gap(lock_);
      pace_gauge gauge(lock_.pool);
      while (!self_.wakeup.park_until(os::now() + doze) && gauge.brisk(busy) &&
             !lock_->signalled(signal::stopping | signal::surplus)) {
      }
    }
    lock_->workers.dozer = nullptr;
    if (lock_->signalled(signal::closing)) lock_.rouse_all();  // They stayed because of this one.
  }

  void stop_looking() noexcept {
    lock_.assign(self_, duty::parked);
    worker* dozer = lock_->workers.dozer;
    if (dozer != nullptr && lock_->workers.on(duty::busy) == 0) lock_.rouse(*dozer);
  }

  /// False if it did not even try.
  bool spin() noexcept {
    if (lock_->workers.has_spinner || lock_->signalled(signal::closing) || !self_.searching.allows_spin()) {
      return false;
    }
    lock_->workers.has_spinner = true;
    {
      const unlocked gap(lock_);
      self_.searching.spin([this] { return queued_work(); });
    }
    lock_->workers.has_spinner = false;
    return true;
  }

  void park() noexcept {
    self_.watching = minds_timers() ? lock_->delayed.next_due() : never;
    const bool closing = lock_->signalled(signal::closing);
    const time_point until = std::min(self_.watching, closing ? never : retirement_time(lock_, self_));
    time_point real_time = lock_->clock.real_time_of(until);
    const bool punctual = self_.watching != never;
    if (lock_->workers.on(duty::parked) == lock_->workers.live()) {
      real_time = std::min(real_time, lock_->trim(os::now()));
      lock_.announce();
    }
    const unlocked gap(lock_);
    if (punctual && !std::exchange(this_thread().has_sharp_timers, true)) os::sharpen_timers();
    self_.wakeup.park_until(real_time);
  }

  pool_lock lock_;
  worker& self_;
  job& next_;
  backoff patience_;
  bool seen_idle_ = false;  // Whether it has let go of the lock while idle, so that others could count on it.
  bool offered_ = false;
};

}  // namespace

bool wait_for_job(pool_core& pool, worker& self, job& next) noexcept {
  if (!idle_spell(pool, self, next).run()) return false;
  if (next.kind != job_kind::task) offer_room(pool);  // See call_admitter(). For a task, the caller does it.
  return true;
}

void wake_one(pool_lock& lock) noexcept {
  if (lock->workers.on(duty::awake) != 0 || lock->workers.parked().empty()) return;
  worker& latest = *lock->workers.parked().back();
  lock.assign(latest, duty::awake);
  lock.rouse(latest);
}

bool call_admitter(pool_lock& lock) noexcept {
  if (lock->signalled(signal::surplus)) return false;
  wake_one(lock);
  if (lock->workers.on(duty::awake) == 0) return false;
  if (worker* dozer = lock->workers.dozer) lock.rouse(*dozer);
  lock->wants_admitter = true;
  return true;
}

time_point retirement_time(pool_lock& lock, const worker& member) noexcept {
  return lock->workers.live() > workers_needed(lock) ? after(member.idle_since, lock->config.keep_alive)
                                                     : never;
}

void start_keep_alives(pool_lock& lock) noexcept {
  if (lock->workers.live() == workers_needed(lock) + 1) lock.rouse_all();
}

bool expects_work(pool_lock& lock) noexcept { return lock->tracked.load() > 1 || !lock->delayed.empty(); }

}  // namespace millrace::detail
