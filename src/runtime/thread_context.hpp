#pragma once

#include "runtime/pool_core.hpp"

#include <cstdint>

namespace millrace::detail {

/// Whether a thread is inside the reactor, and so perhaps inside an I/O operation.
enum class io_phase : std::uint8_t {
  outside,
  polling,
  idle_poller  ///< The same, for a worker that the scheduler takes to be asleep.
};

/// What the runtime knows about a thread.
struct thread_context {
  const pool_core* pool = nullptr;  ///< The pool whose worker or runner this is.
  worker* self = nullptr;           ///< Null for the runner.
  io_phase io = io_phase::outside;
  pool_core* last_tracked = nullptr;  ///< The pool for which it last started outstanding work.
  bool inside_wait = false;           ///< It runs a job inside the wait of another.
  bool blocking = false;              ///< The scheduler counts this worker as blocked.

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

/// Whether this thread is serving the pool inside `run()`.
inline bool is_runner(const pool_core& pool) noexcept {
  const thread_context& context = this_thread();
  return context.pool == &pool && context.self == nullptr;
}

}  // namespace millrace::detail
