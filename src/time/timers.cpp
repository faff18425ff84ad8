#include "time/timers.hpp"

#include "admission/departure.hpp"
#include "termination.hpp"
#include "workers/staffing.hpp"

namespace millrace::detail {
namespace {

bool could_use_worker(const pool_core& pool) noexcept {
  return pool.workers.idle() == 0 && pool.workers.count() < pool.config.max_threads &&
         pool.state() < run_state::stop;
}

void set_growth_alarm(pool_core& pool, time_point due) noexcept;

void grow_for_due_task(pool_core& pool) noexcept {
  pool_lock lock(pool);
  pool.alarms->cancel(std::exchange(pool.growth_alarm, {}));
  if (could_use_worker(pool) && has_due_task(pool) && !hire_idle(lock)) {
    constexpr std::chrono::milliseconds retry_period{100};
    return set_growth_alarm(pool, after(pool.clock.now(), retry_period));
  }
  tend_timers(lock);
}

void set_growth_alarm(pool_core& pool, time_point due) noexcept {
  pool.alarms->cancel(std::exchange(pool.growth_alarm, {}));
  try {
    pool.growth_alarm = pool.alarms->set(due, timebase::pool, [weak = pool.weak_from_this()] {
      if (const auto live = weak.lock()) grow_for_due_task(*live);
    });
  } catch (const std::exception&) {
    // Ignored: while a worker lives, a thread that cannot be started only limits growth.
  }
}

/// Returns the entry's reference.
delay_queue::entry remove(pool_lock& lock, const delay_queue::entry& found) noexcept {
  const delay_queue::entry removed = lock->delayed.remove(found);
  lock->delayed.shrink_to(lock->delayed.one_shots() + lock->series.size());
  lock.publish();
  return removed;
}

}  // namespace

void tend_timers(pool_lock& lock) noexcept {
  const time_point due = lock->delayed.next_due();
  if (due == never || lock->workers.on(duty::awake) != 0) return;
  if (!lock->workers.parked().empty()) {
    worker& latest = *lock->workers.parked().back();
    if (latest.watching <= due) return;
    latest.watching = due;
    lock.rouse(latest);
  } else if (could_use_worker(lock.pool) && due < lock->growth_alarm.when) {
    set_growth_alarm(lock.pool, due);
  }
}

void push_delayed(pool_lock& lock, task_record& record, time_point due) noexcept {
  lock->delayed.push(due, record);
  lock.publish();
}

void pop_due_task(pool_lock& lock, job& next) noexcept {
  const delay_queue::entry first = remove(lock, lock->delayed.front());
  next = {task_access::adopt(*first.record, first.record->origin), job_kind::due_task, first.due};
}

bool allows_series(pool_lock& lock) noexcept {
  if (lock->state() == run_state::running) return true;
  return lock->state() == run_state::shutdown && lock->schedule_limits.run_periodic_after_shutdown &&
         !lock->destroying;
}

void condemn_delayed(pool_lock& lock) noexcept {
  const bool keep_series = allows_series(lock);
  const bool keep_delayed = lock->schedule_limits.run_delayed_after_shutdown && !lock->destroying;
  const time_point now = lock->clock.now();
  lock->delayed.condemn_if([&](const delay_queue::entry& entry) {
    // One that is never due would keep the pool from terminating.
    return entry.due == never || (entry.record->is_series ? !keep_series : !keep_delayed && entry.due > now);
  });
  lock.publish();
}

void unschedule(pool_core& pool, task_record& record) noexcept {
  pool_lock lock(pool);
  const delay_queue::entry* found = pool.delayed.find(record);
  if (found == nullptr) return;
  remove(lock, *found);
  // A worker may have been staying for this alone.
  if (pool.delayed.empty() && (pool.config.core_threads == 0 || pool.config.allow_core_timeout))
    lock.rouse_all();
  settle(lock);
  lock.unlock();
  count_ended(pool, record);
  record.let_go();
}

bool claim_if_due(pool_core& pool, task_record& record, time_point& due) noexcept {
  pool_lock lock(pool);
  const delay_queue::entry* found = pool.delayed.find(record);
  if (found == nullptr || found->due == delay_queue::condemned || found->due > pool.clock.now()) return false;
  if (!record.claim()) return false;
  due = remove(lock, *found).due;
  record.let_go();  // Never the last: the caller holds the future.
  return true;
}

}  // namespace millrace::detail
