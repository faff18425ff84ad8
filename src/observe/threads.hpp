#pragma once

// A pool's threads, as a dump and a report show them.

#include "core/pool/pool_core.hpp"

#include <vector>

namespace millrace::detail {

struct thread_view {
  const worker* thread;   ///< It lasts as long as its pool.
  time_point since;       ///< When its job began, or `never`.
  worker_snapshot shown;  ///< Without `waits_for` and `stack`.
};

/// The workers, the spares that have a job, and the caller of `run()` if it has one. Needs the pool's lock.
std::vector<thread_view> threads_of(const pool_core& pool, const scheduler& state, time_point now);

/// A pool's `pool_options::stacks`.
struct pool_stacks {
  /// Empty if the pool has no reader. Runs user code, and throws what that does.
  [[nodiscard]] std::vector<stack_frame> of(const worker& thread) const;

  const stack_reader read;
};

}  // namespace millrace::detail
