#include "core/pool/worker_loop.hpp"

#include "core/pool/execution.hpp"
#include "core/pool/idle_loop.hpp"
#include "core/pool/job_finder.hpp"
#include "core/pool/notifying.hpp"

#include <optional>
#include <utility>

namespace millrace::detail {

loop_end run_jobs(pool_core& pool, worker& self, task first) noexcept {
  job next{.work = std::move(first)};
  job_finder finder(pool, self);
  if (const auto kind = std::exchange(self.last_job_threw, std::nullopt)) {
    next.kind = *kind;  // An empty job stands in for the one that threw, so that time sharing continues.
  } else {
    // A worker that was started without a task counts as idle until the scheduler gives it a job.
    if (!next.work && !wait_for_job(pool, self, false, next)) return loop_end::retired;
    finder.begin_with(next);
  }
  for (;;) {
    if (pool.signalled(signal::waiters | signal::stopping)) [[unlikely]] {
      if (next.kind == job_kind::task) notify_of_room(pool);
      if (next.kind == job_kind::handler) drop_if_stopped(pool, next);
    }
    const bool returned = !next.work || run_job(pool, self, next);
    self.count_job();
    if (!returned) [[unlikely]] {
      self.last_job_threw = next.kind;
      return loop_end::job_threw;
    }

    if (finder.find(next)) [[likely]]
      continue;
    const bool must_poll = next.kind == job_kind::due_task && finder.is_poll_overdue();
    if (!wait_for_job(pool, self, must_poll, next)) return loop_end::retired;
    finder.begin_with(next);
  }
}

}  // namespace millrace::detail
