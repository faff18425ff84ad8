#pragma once

// Work that has been queued may run at once, and have its pool destroyed, while the thread that queued it has
// yet to return.

#include "runtime/pool_core.hpp"
#include "sync/visitors.hpp"

#include <memory>

namespace millrace::detail {

/// Keeps a pool from being freed, for the price of two plain stores. The destructor of the pool waits for it,
/// so a path that may block or run a task uses pin() instead.
class pool_visit {
 public:
  [[gnu::always_inline]] explicit pool_visit(pool_core& pool) noexcept : slot_(this_visitor().slot) {
    if (slot_ == nullptr) [[unlikely]]
      slot_ = take_visitor_slot();
    if (slot_ != nullptr && slot_->queueing_in.load(relaxed) == nullptr) [[likely]] {
      // The push that follows publishes this to whoever runs the work, and so to the destructor.
      slot_->queueing_in.store(&pool, release);
    } else {
      slot_ = nullptr;
      pin_ = pool.pin();
    }
  }
  pool_visit(const pool_visit&) = delete;
  pool_visit& operator=(const pool_visit&) = delete;
  [[gnu::always_inline]] ~pool_visit() {
    if (slot_ != nullptr) slot_->queueing_in.store(nullptr, release);
  }

 private:
  visitor_slot* slot_;
  std::shared_ptr<task_owner> pin_;
};

}  // namespace millrace::detail
