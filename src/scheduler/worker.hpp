#pragma once

#include "metrics/activity.hpp"
#include "metrics/run_counts.hpp"
#include "policy/time_share.hpp"
#include "queues/job.hpp"
#include "sync/parker.hpp"
#include "sync/spin_governor.hpp"
#include "sync/thread_status.hpp"

#include <cstddef>
#include <cstdint>
#include <optional>

namespace millrace::detail {

/// What a worker's own thread writes; `worker_set` has the rest. It serves one thread at a time and lasts as
/// long as its pool, and so do its counts.
struct alignas(line_size) worker {
  worker(std::size_t number, bool timing, interruptible& reactor)
      : index(number), wakeup(reactor), counts(timing) {}

  void count_job() noexcept { jobs_run.store(jobs_run.load(relaxed) + 1, release); }

  const std::size_t index;
  parker wakeup;
  bool is_spare = false;  ///< Set before its thread starts.

  /// Jobs that have returned, not counting those run inside another.
  alignas(line_size) atomic<std::uint64_t> jobs_run{0};
  /// Its share of `outstanding_work`, which may be negative.
  atomic<std::ptrdiff_t> outstanding{0};
  bool shared_first = false;  ///< See work_queues::try_pop_handler().
  time_share share;
  std::optional<job_kind> last_job_threw;  ///< Until it goes on, perhaps on a new thread.
  spin_governor searching;
  activity current;
  run_counts counts;
  thread_status status;
  reported<os::thread_id> thread;
};

}  // namespace millrace::detail
