#include "workers/worker_loop.hpp"

#include "admission/waiting_room.hpp"
#include "time/timers.hpp"
#include "workers/execution.hpp"
#include "workers/idling.hpp"

#include <utility>

namespace millrace::detail {
namespace {

/// Finds a job without the pool's lock, if nothing calls for it. `streak` counts such finds.
bool find_quickly(pool_core& pool, const worker& self, job& next, unsigned streak) noexcept {
  // A due task may have put its series back, and leaves it to the slow path to see that somebody watches it.
  if (self.last_kind == job_kind::due_task) return false;
  if (pool.signalled(signal::stopping | signal::surplus) || has_due_task(pool)) return false;
  if (pop_job(pool, self, next)) return true;
  if (streak < 2 || controlled) return false;
  // It has caught up with a producer in full flow. Letting that get ahead keeps the two off each other's
  // cache lines.
  cpu_relax(64);
  return pop_job(pool, self, next);
}

}  // namespace

loop_end run_jobs(pool_core& pool, worker& self, task first) noexcept {
  job next{.work = std::move(first)};
  // One that was hired idle must pass through the slow path to stop being so.
  if (!next.work && !wait_for_job(pool, self, next)) return loop_end::retired;
  for (unsigned streak = 0;;) {
    if (pool.signalled(signal::waiters | signal::stopping)) [[unlikely]] {
      if (next.kind == job_kind::task) offer_room(pool);
      if (next.kind == job_kind::handler && pool.signalled(signal::stopping)) next.work = {};
    }
    note_turn(self, next.kind);
    const bool returned = !next.work || run_job(pool, self, next);
    self.turns.add();
    if (!returned) [[unlikely]]
      return loop_end::job_threw;

    if (find_quickly(pool, self, next, streak)) [[likely]] {
      streak += streak < 2 ? 1 : 0;
    } else if (wait_for_job(pool, self, next)) {
      streak = 0;
    } else {
      return loop_end::retired;
    }
  }
}

}  // namespace millrace::detail
