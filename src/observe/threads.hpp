#pragma once

// A pool's threads, as a dump and a report show them.

#include "core/pool/pool_core.hpp"
#include "observe/wait_tracer.hpp"

#include <cstdint>
#include <vector>

namespace millrace::detail {

struct thread_view {
  const worker* thread;   ///< It lasts as long as its pool.
  time_point since;       ///< When its job began, or `never`.
  worker_snapshot shown;  ///< Without `waits_for` and `stack`.
  std::uint64_t jobs_run = 0;
};

/// The workers, the spares that have a job, and the caller of `run()` if it has one. Needs the pool's lock.
std::vector<thread_view> threads_of(const pool_core& pool, const scheduler& state, time_point now);

/// A pool's `pool_options::stacks`.
struct pool_stacks {
  const stack_reader read;
};

// These add nothing if the thread has meanwhile gone on to another job.
void add_chain(thread_view& view, wait_tracer& tracer);
/// Runs user code, and throws what that does.
void add_stack(thread_view& view, const pool_core& pool);

}  // namespace millrace::detail
