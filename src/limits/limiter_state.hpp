#pragma once

#include "core/task/outcomes.hpp"

#include <millrace/detail/limiter_waiter.hpp>
#include <millrace/detail/sync.hpp>

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>

namespace millrace::detail {

/// A limiter's count and its line of waiters. The limiter, its permits and its waiters share this, and each
/// caller must keep it alive through the call. Thread-safe.
class limiter_state : public std::enable_shared_from_this<limiter_state> {
 public:
  explicit limiter_state(limiter_options options);

  /// Returns nothing if the request has to wait. One that may not wait fails with `if_busy` instead.
  std::optional<limiter_answer> answer_at_once(std::size_t amount,
                                               std::optional<drop_reason> if_busy) noexcept;
  /// Takes the only waiter in `newcomer`, which is a list so that this need not allocate.
  void join_line(limiter_waiters& newcomer) noexcept;
  void withdraw(limiter_waiter& leaver, drop_reason why) noexcept;
  void give_back(std::size_t amount) noexcept;
  void set_capacity(std::size_t capacity) noexcept;
  void close() noexcept;

  /// It never changes, so this takes no lock.
  [[nodiscard]] const std::string& name() const noexcept { return figures_.name; }
  /// Empty after close().
  [[nodiscard]] std::optional<limiter_stats> stats() const;

 private:
  [[nodiscard]] bool fits(std::size_t amount) const noexcept;
  [[nodiscard]] std::optional<drop_reason> verdict_on(std::size_t amount,
                                                      std::optional<drop_reason> if_busy) const noexcept;
  void count(drop_reason verdict, std::size_t amount) noexcept;
  void decide(limiter_waiter& subject, drop_reason verdict) noexcept;
  void serve_line(std::unique_lock<mutex> lock) noexcept;
  void deliver(limiter_waiter& subject) noexcept;

  const std::size_t max_waiters_;

  mutable mutex guard_;    // Guards all below.
  limiter_stats figures_;  // All but `waiters`. `in_use` exceeds `capacity` only after that was lowered.
  limiter_waiters line_;   // The first does not fit, and none wants more than the capacity.
  /// These have an outcome, and have yet to be told. One thread at a time tells them, which keeps their
  /// order. It also keeps the stack flat when telling one destroys a permit, as a handler that will never run
  /// does.
  limiter_waiters decided_;
  bool delivering_ = false;
  bool closed_ = false;
};

}  // namespace millrace::detail
