#pragma once

#include <millrace/detail/limiter_waiter.hpp>
#include <millrace/detail/sync.hpp>

#include <memory>

namespace millrace::detail {

/// Lets an execution context be destroyed while its handlers wait in a limiter. Either a delivery begins
/// first, and close() waits for it, or close() comes first, and the waiter is abandoned. Thread-safe.
class waiter_home {
 public:
  /// Returns false after close().
  [[nodiscard]] bool add(const std::shared_ptr<limiter_waiter>& newcomer);
  /// Returns false if the waiter is close()'s to abandon.
  [[nodiscard]] bool begin_delivery(limiter_waiter& subject) noexcept;
  /// Forgets the waiter. The caller must own it too.
  void end_delivery(limiter_waiter& subject) noexcept;
  void close() noexcept;

 private:
  mutex guard_;  // Guards all below.
  limiter_waiters waiting_, being_told_;
  condition delivery_ended_;
  bool closed_ = false;
};

}  // namespace millrace::detail
