#pragma once

#include "core/pool/pool_core.hpp"

#include <cstdint>

namespace millrace::detail {

/// Whether a thread is inside the driver, and so perhaps inside an I/O operation.
enum class io_phase : std::uint8_t {
  outside,
  polling,
  idle_poller  ///< Polling, on a worker that the scheduler counts as asleep.
};

/// What the runtime knows about a thread.
struct thread_context {
  const pool_core* pool = nullptr;  ///< The pool whose jobs this thread runs.
  worker* self = nullptr;           ///< Null unless the thread is a worker.
  activity* current = nullptr;      ///< Where the thread shows what it runs, if anywhere.
  io_phase io = io_phase::outside;

  bool inside_wait = false;  ///< The thread is running a job inside another job's wait.
  bool blocking = false;     ///< The scheduler counts this worker as blocked.

  const os::inherited_attributes* spawning_with = nullptr;  ///< Set while a pool calls its thread factory.
  bool in_thread_factory = false;
  bool reporting_failed_start = false;
  const pool_core* admitting_to = nullptr;  ///< The pool whose waiters this thread is admitting.
};

inline thread_context& this_thread() noexcept { return per_thread<thread_context>(); }

/// Null unless this thread is one of the pool's workers.
inline worker* this_worker(const pool_core& pool) noexcept {
  const thread_context& context = this_thread();
  return context.pool == &pool ? context.self : nullptr;
}

}  // namespace millrace::detail
