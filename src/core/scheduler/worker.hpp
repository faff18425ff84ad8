#pragma once

#include "base/parker.hpp"
#include "base/spin_governor.hpp"
#include "base/thread_status.hpp"
#include "core/policy/time_share.hpp"
#include "core/queues/job.hpp"
#include "core/scheduler/activity.hpp"
#include "core/scheduler/run_counts.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>

namespace millrace::detail {

class pool_core;

/// The state that a worker's own thread writes; `worker_set` has the rest. A worker serves one thread at a
/// time. It lasts as long as its pool, so its counts outlive its threads.
struct alignas(line_size) worker {
  worker(std::size_t number, bool timing, interruptible* polls_in)
      : index(number), wakeup(polls_in), counts(timing) {}

  void count_job() noexcept { jobs_run.store(jobs_run.load(relaxed) + 1, release); }

  const std::size_t index;
  parker wakeup;
  /// What the thread of an `auxiliary` worker runs. Null for any other. Set before the thread starts.
  void (*own_loop)(pool_core&, worker&) noexcept = nullptr;
  bool had_job_at_stop = false;  ///< Reset when that job ends. Guarded by the pool's lock.

  /// Jobs that have returned, not counting those run inside another.
  alignas(line_size) atomic<std::uint64_t> jobs_run{0};
  /// This worker's part of the `outstanding_work` count, which may be negative.
  atomic<std::ptrdiff_t> outstanding{0};
  bool shared_first = false;  ///< See work_queues::try_pop_handler().
  time_share share;
  std::optional<job_kind> last_job_threw;  ///< Set until the worker resumes, perhaps on a new thread.
  spin_governor searching;
  activity current;
  run_counts counts;
  thread_status status;
  reported<os::thread_id> thread;
};

}  // namespace millrace::detail
