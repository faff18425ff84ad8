#pragma once

// Work that is in no queue and may yet queue a job, such as a pending read.

#include "core/pool/thread_context.hpp"

namespace millrace::detail {

/// Until the matching end_work(), a pool that is shut down does not terminate. Any thread may call either.
inline void begin_work(pool_core& pool) noexcept {
  worker* self = this_worker(pool);
  if (self == nullptr) return pool.outstanding().start();
  self->outstanding.store(self->outstanding.load(relaxed) + 1, relaxed);
}

inline void end_work(pool_core& pool) noexcept {
  // The scheduler reads a worker's count when that worker next idles.
  if (worker* self = this_worker(pool))
    return self->outstanding.store(self->outstanding.load(relaxed) - 1, relaxed);
  if (!pool.outstanding().try_finish() && !pool.process().left_in_parent()) pool.finish_outstanding_work();
}

/// Calls begin_work() and end_work() for a scope.
class work_scope {
 public:
  explicit work_scope(pool_core& pool) noexcept : pool_(pool) { begin_work(pool); }
  work_scope(const work_scope&) = delete;
  work_scope& operator=(const work_scope&) = delete;
  ~work_scope() { end_work(pool_); }

 private:
  pool_core& pool_;
};

}  // namespace millrace::detail
