#include "quiescence.hpp"

#include "pool_lock.hpp"
#include "time/timers.hpp"
#include "workers/execution.hpp"
#include "workers/idling.hpp"
#include "workers/staffing.hpp"
#include "workers/thread_context.hpp"
#include "workers/worker_loop.hpp"

#include <algorithm>
#include <concepts>

namespace millrace::detail {
namespace {

constexpr std::chrono::milliseconds poll_period{1};

bool work_waits(pool_lock& lock) noexcept {
  return lock->state() < run_state::stop && (lock.backlog() != 0 || has_due_task(lock.pool));
}

bool idle(pool_lock& lock) noexcept {
  const roster& workers = lock->workers;
  if (workers.on(duty::parked) != workers.count() || workers.on(duty::leaving) != 0) return false;
  if (work_waits(lock) || !lock->waiters.empty() || lock->admitting || !lock->live_coroutines.empty())
    return false;
  if (lock->state() != run_state::running) return true;
  const time_point now = lock->clock.now();
  return std::ranges::none_of(workers.parked(), [&](worker* member) {
    if (retirement_time(lock, *member) > now) return false;
    lock.rouse(*member);
    return true;
  });
}

class last_rounds {
 public:
  explicit last_rounds(pool_core& pool) noexcept
      : lock_(pool), self_(runs_on_this_thread(pool) ? this_thread().self : nullptr) {}

  void run() noexcept {
    constexpr int most_generations = 64;
    for (int generation = 0; generation < most_generations && !quiet(); ++generation) {
      const std::uint64_t posted = lock_->handlers.pushed();
      wait_for([&] {
        return lock_->tasks->synced_size() == 0 && !has_due_task(lock_.pool) &&
               lock_->handlers.removed() >= posted;
      });
      // By index, since the roster may grow meanwhile.
      for (std::size_t index = 0; index < lock_->workers.all().size(); ++index) {
        const worker& member = *lock_->workers.all()[index];
        const std::uint64_t turns = member.turns.get();
        wait_for(
            [&] { return &member == self_ || member.status != duty::busy || member.turns.get() != turns; });
      }
    }
  }

 private:
  [[nodiscard]] bool quiet() noexcept {
    return lock_->workers.on(duty::busy) == (self_ != nullptr ? 1 : 0) && !work_waits(lock_);
  }

  void wait_for(std::predicate auto done) noexcept {
    while (!done() && !given_up_ && lock_->state() < run_state::stop) {
      if (self_ != nullptr && help()) continue;
      given_up_ = stranded(lock_) && !hire_idle(lock_, on_stranding::keep_quiet);
      if (!given_up_ && !done()) lock_.wait(os::now() + poll_period);
    }
  }

  bool help() noexcept {
    job next;
    if (has_due_task(lock_.pool)) pop_due_task(lock_, next);
    const unlocked gap(lock_);
    if (!next.work && !pop_job(lock_.pool, *self_, next)) return false;
    note_turn(*self_, next.kind);
    run_job(lock_.pool, *self_, next);
    return true;
  }

  pool_lock lock_;
  worker* self_;
  bool given_up_ = false;  // No worker exists, and none can be started.
};

}  // namespace

bool wait_until_idle(pool_core& pool, time_point real_deadline) {
  for (;;) {
    // An alarm may make work, and work may set an alarm that is already due.
    if (!pool.alarms->wait_settled(real_deadline)) return false;
    pool_lock lock(pool);
    if (stranded(lock)) hire_idle(lock, on_stranding::keep_quiet);
    if (idle(lock)) {
      pool.trim(never);
      if (pool.alarms->wait_settled(time_point::min())) return true;
      continue;
    }
    const time_point now = os::now();
    if (now >= real_deadline) return false;
    lock.wait(stranded(lock) ? std::min(real_deadline, now + (20 * poll_period)) : real_deadline);
  }
}

void finish_accepted_work(pool_core& pool) noexcept { last_rounds(pool).run(); }

}  // namespace millrace::detail
