#pragma once

#include "scheduler/worker.hpp"
#include "wait/wait_host.hpp"

#include <cstddef>
#include <cstdint>
#include <vector>

namespace millrace::detail {

/// What a pool's spares are to do. They are in its `worker_set`.
struct spare_state {
  bool on_call = false;     ///< From when one is called until a worker is free.
  bool promised = false;    ///< A review is about to start one.
  worker* idle = nullptr;   ///< Any other that has nothing to do leaves.
  worker* aside = nullptr;  ///< See scheduler::must_stand_aside().

  /// Withdrawn ones stay here until a thread can release them outside the lock.
  std::vector<record_ptr<>> tasks;
  bool tasks_stand = false;
  std::size_t handlers_left = 0;

  time_point review_if_handler_waits = never;
  // When the count of finished jobs was last seen to change, in real time.
  std::uint64_t jobs_seen = 0;
  time_point last_progress = time_point::min();
};

/// At most one of the first two is set.
struct spare_job {
  record_ptr<> needed{};
  task handler{};

  std::vector<record_ptr<>> withdrawn{};
};

}  // namespace millrace::detail
