#pragma once

#include "pool_core.hpp"

namespace millrace::detail {

enum class loop_end : bool {
  retired,   ///< The worker is `leaving`.
  job_threw  ///< It is still `busy`, and `on_uncaught` has been told.
};

/// Runs `first`, if there is one, and then whatever the pool has.
loop_end run_jobs(pool_core& pool, worker& self, task first) noexcept;

/// Takes a task or a handler, whichever kind has its turn.
[[gnu::always_inline]] inline bool pop_job(pool_core& pool, const worker& self, job& next) noexcept {
  // One short of the promised eight, which leaves room for a due task.
  constexpr unsigned longest_turn = 7;
  const bool handlers_first = (self.last_kind == job_kind::handler) == (self.in_a_row < longest_turn);
  next.kind = job_kind::handler;
  if (handlers_first && pool.handlers.try_pop(next.work)) return true;
  if (pool.try_pop_task(next.work)) {
    next.kind = job_kind::task;
    return true;
  }
  return !handlers_first && pool.handlers.try_pop(next.work);
}

inline void note_turn(worker& self, job_kind kind) noexcept {
  const bool same = (kind == job_kind::handler) == (self.last_kind == job_kind::handler);
  self.in_a_row = same ? self.in_a_row + (self.in_a_row < 8 ? 1 : 0) : 1;
  self.last_kind = kind;
}

}  // namespace millrace::detail
