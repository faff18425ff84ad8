#pragma once

#include "observe/snapshots.hpp"
#include "observe/wait_tracer.hpp"

#include <cstddef>
#include <cstdint>
#include <vector>

namespace millrace::detail {

/// The watchdog's checks for `stalled_backlog` and `handler_backlog`. One thread at a time may check.
class backlog_watch {
 public:
  backlog_watch(pool_core& pool, const watchdog_options& options) noexcept : pool_(pool), options_(options) {}

  /// For any thread that has posted a handler to a queue, which is now of that size.
  [[nodiscard]] bool has_too_many_handlers(std::size_t queue_size) const noexcept;

  /// Waiting tasks and handlers.
  [[nodiscard]] std::size_t size(time_point now) const;
  /// `last_start` is when any worker last started a job.
  void check(time_point now, time_point last_start, wait_tracer& tracer, std::vector<watchdog_report>& found);

 private:
  std::optional<waiting_work> stalled_work(time_point now, time_point last_start,
                                           std::chrono::nanoseconds threshold);

  pool_core& pool_;
  const watchdog_options& options_;

  time_point backlog_since_ = never;
  time_point reported_stall_ = never;    // When the last job before the reported stall began.
  std::uint64_t first_held_ = 0;         // The id of the oldest task that is held back.
  time_point first_held_since_ = never;  // Since when it is the oldest. `never` once it is reported.
  // Set when the handler backlog is reported, and reset once it is seen at half of its threshold.
  atomic<bool> handlers_reported_{false};
};

}  // namespace millrace::detail
