#pragma once

// A queued job may run at once, and its pool may be destroyed, before the thread that queued it has returned.

#include "base/use_slots.hpp"
#include "core/pool/pool_core.hpp"

#include <memory>

namespace millrace::detail {

/// Keeps a pool from being freed, for the price of two plain stores. The pool's destructor waits for the
/// guard, so a path that may block or run a task uses pin() instead.
class use_guard {
 public:
  [[gnu::always_inline]] explicit use_guard(pool_core& pool) noexcept : slot_(this_slot_owner().slot) {
    if (slot_ == nullptr) [[unlikely]]
      slot_ = take_use_slot();
    if (slot_ != nullptr && slot_->queueing_in.load(relaxed) == nullptr) [[likely]] {
      // The push that follows publishes this to whoever runs the work, and so to the destructor.
      slot_->queueing_in.store(&pool, release);
    } else {
      slot_ = nullptr;
      pin_ = pool.pin();
    }
  }
  use_guard(const use_guard&) = delete;
  use_guard& operator=(const use_guard&) = delete;
  [[gnu::always_inline]] ~use_guard() {
    if (slot_ != nullptr) slot_->queueing_in.store(nullptr, release);
  }

 private:
  use_slot* slot_;
  std::shared_ptr<task_owner> pin_;
};

}  // namespace millrace::detail
