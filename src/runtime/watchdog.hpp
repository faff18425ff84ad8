#pragma once

#include "runtime/pool_core.hpp"

#include <millrace/options.hpp>

#include <cstddef>
#include <vector>

namespace millrace::detail {

/// Looks a pool over from the deadline thread, and only while it has work.
class watchdog {
 public:
  watchdog(pool_core& pool, watchdog_options options) noexcept : pool_(pool), options_(std::move(options)) {}

  /// The pool may have stopped being idle.
  void arm() noexcept;
  /// Brings the next look forward if the handlers have passed their threshold. `queue_size` is that of the
  /// queue that took the last.
  void handler_posted(std::size_t queue_size) noexcept;
  /// On the deadline thread.
  void look() noexcept;

 private:
  using report_list = std::vector<watchdog_report>;

  time_point check_workers(time_point now, std::size_t backlog, report_list& found);
  void check_backlog(time_point now, std::size_t backlog, time_point last_start, report_list& found);
  void check_handlers(time_point now, report_list& found);

  pool_core& pool_;
  const watchdog_options options_;

  // These belong to the deadline thread.
  std::vector<time_point> reported_runs_;  // For each worker, when the run last reported began.
  time_point reported_runners_run_ = time_point::min();
  time_point backlog_since_ = never;
  time_point reported_stall_ = never;  // When the last job before it began.

  // From when the handlers pass their threshold until they are seen at half of that.
  atomic<bool> handlers_reported_{false};
};

}  // namespace millrace::detail
