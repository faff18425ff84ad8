#pragma once

#include "core/pool/pool_core.hpp"

#include <cstdint>
#include <optional>

namespace millrace::detail {

/// Tells a pool's destructor, when called by exit(), when to stop waiting. A worker may be waiting for the
/// task that called exit(), or for a pool whose destructor comes later, and then it never returns.
class exit_watch {
 public:
  explicit exit_watch(pool_core& pool) noexcept : pool_(pool) {}

  /// Call often. Returns true once the pool's busy threads have all been blocked inside the library for a
  /// second, with nothing that could free them. Logs to stderr the first time.
  bool is_hopeless() noexcept;
  /// Keeps the blocked threads from resuming in a pool that is gone.
  void keep_threads_blocked() noexcept;

 private:
  bool inside_exit() noexcept;

  pool_core& pool_;
  std::uint64_t jobs_run_ = 0;
  time_point stalled_since_ = never;
  time_point expected_work_at_ = time_point::min();  // When has_work_to_come() last held.
  std::optional<bool> inside_exit_;
  bool reported_ = false;
};

}  // namespace millrace::detail
