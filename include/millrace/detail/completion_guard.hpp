#pragma once

#include <concepts>
#include <memory>

namespace millrace::detail {

class pool_core;

/// The handler that a thread sends to a pool may run at once and have that pool destroyed, while the thread
/// still holds copies of its executor or strand. The pool's destructor waits from begin() until this is gone.
class completion_guard {
 public:
  completion_guard() noexcept = default;
  /// Only before begin().
  completion_guard(completion_guard&& other) noexcept : pool_(other.pool_) {}
  completion_guard& operator=(completion_guard&&) = delete;
  ~completion_guard() {
    if (pin_) end();
  }

  /// Calls `track`, which makes a work-tracking executor. That shows its pool, if it has one, through any
  /// strand or type erasure.
  template <std::invocable Track>
  auto find_pool(Track track) {
    take_last_tracked_pool();
    auto work = track();
    pool_ = take_last_tracked_pool();
    return work;
  }

  /// While that executor lives.
  void begin() noexcept {
    if (pool_ != nullptr) enter();
  }

  /// Waits for the visits of other threads to end.
  static void wait_for_others(pool_core& pool) noexcept;

 private:
  static pool_core* take_last_tracked_pool() noexcept;
  void enter() noexcept;
  void end() noexcept;

  pool_core* pool_ = nullptr;
  std::shared_ptr<pool_core> pin_;
  const completion_guard* outer_ = nullptr;
};

}  // namespace millrace::detail
