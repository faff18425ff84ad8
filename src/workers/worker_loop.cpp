#include "workers/worker_loop.hpp"

#include "admission/waiting_room.hpp"
#include "time/timers.hpp"
#include "workers/execution.hpp"
#include "workers/idling.hpp"

#include <algorithm>
#include <utility>

namespace millrace::detail {
namespace {

/// A run of jobs found without the pool's lock.
class streak {
 public:
  void extend() noexcept { length_ += length_ < 2 ? 1 : 0; }

  /// For a worker that has caught up with a producer in full flow. Letting that get ahead keeps the two off
  /// each other's cache lines, so the pause grows while the flow lasts. False if there is no such flow.
  bool pause() noexcept {
    constexpr unsigned longest_pause = 256;
    if (std::exchange(length_, 0) < 2 || controlled) return false;
    cpu_relax(std::exchange(pauses_, std::min(2 * pauses_, longest_pause)));
    return true;
  }

 private:
  unsigned length_ = 0;
  unsigned pauses_ = 64;
};

/// Finds a job without the pool's lock, if nothing calls for it.
bool find_quickly(pool_core& pool, const worker& self, job& next, streak& flow) noexcept {
  // A due task may have put its series back, and leaves it to the slow path to see that somebody watches it.
  if (self.last_kind == job_kind::due_task) return false;
  if (pool.signalled(signal::stopping | signal::surplus) || has_due_task(pool)) return false;
  do {
    if (pop_job(pool, self, next)) {
      flow.extend();
      return true;
    }
    next.follows = never;
  } while (flow.pause());
  return false;
}

}  // namespace

loop_end run_jobs(pool_core& pool, worker& self, task first) noexcept {
  job next{.work = std::move(first)};
  // One that was hired idle must pass through the slow path to stop being so.
  if (!next.work && !wait_for_job(pool, self, next)) return loop_end::retired;
  for (streak flow;;) {
    if (pool.signalled(signal::waiters | signal::stopping)) [[unlikely]] {
      next.follows = never;
      if (next.kind == job_kind::task) offer_room(pool);
      if (next.kind == job_kind::handler && pool.signalled(signal::stopping)) next.work = {};
    }
    note_turn(self, next.kind);
    const bool returned = !next.work || run_job(pool, self, next);
    self.turns.add();
    if (!returned) [[unlikely]]
      return loop_end::job_threw;

    if (find_quickly(pool, self, next, flow)) [[likely]]
      continue;
    next.follows = never;
    if (!wait_for_job(pool, self, next)) return loop_end::retired;
    flow = {};
  }
}

}  // namespace millrace::detail
