#pragma once

#include "core/pool/pool_core.hpp"

#include <cstddef>
#include <vector>

namespace millrace::detail {

/// Checks a pool for long jobs and backlogs from the timer thread, and only while the pool has work.
class watchdog final : pool_service, scheduler_hook, timer {
 public:
  watchdog(pool_core& pool, watchdog_options options);

 private:
  using report_list = std::vector<watchdog_report>;

  void after_signals(scheduler& state) noexcept override;
  /// Brings the next check forward if the handler backlog has passed its threshold.
  void handler_posted(std::size_t queue_size) noexcept override;
  void expire(task_owner& pool) noexcept override;

  [[nodiscard]] bool has_busy_thread(const scheduler& state) const noexcept;
  time_point check_workers(time_point now, std::size_t backlog, report_list& found);
  void check_backlog(time_point now, std::size_t backlog, time_point last_start, report_list& found);
  void check_handlers(time_point now, report_list& found);

  pool_core& pool_;
  const watchdog_options options_;

  atomic<bool> is_checking_{false};        // The thread that has set it may use the next four.
  std::vector<time_point> reported_runs_;  // For each worker, when the run last reported began.
  time_point reported_runners_run_ = time_point::min();
  time_point backlog_since_ = never;
  time_point reported_stall_ = never;  // When the last job before the reported stall began.

  // Set when the handler backlog is reported, and reset once it is seen at half of its threshold.
  atomic<bool> handlers_reported_{false};
};

}  // namespace millrace::detail
