#pragma once

#include "runtime/pool_core.hpp"

namespace millrace::detail {

/// An I/O operation, from the thread that runs it.
struct running_operation {
  bool ordered;  ///< No other may start yet.
  bool completion_threw = false;
};

/// What the runtime knows about a thread.
struct thread_context {
  const pool_core* pool = nullptr;  ///< The pool whose worker this is.
  worker* self = nullptr;
  running_operation* operation = nullptr;  ///< Null inside the completion that it dispatches.
  pool_core* last_tracked = nullptr;       ///< The pool for which it last started outstanding work.
  bool inside_wait = false;                ///< It runs a job inside the wait of another.
  bool blocking = false;                   ///< The scheduler counts this worker as blocked.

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
