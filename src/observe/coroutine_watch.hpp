#pragma once

#include "observe/threads.hpp"
#include "observe/wait_tracer.hpp"

#include <cstddef>
#include <deque>
#include <span>
#include <vector>

namespace millrace::detail {

/// The watchdog's checks for `deadlock` and `long_suspension`, which look at every coroutine. The more there
/// are, the more seldom it looks. Not thread-safe.
class coroutine_watch {
 public:
  coroutine_watch(pool_core& pool, const watchdog_options& options) : pool_(pool), options_(options) {}

  void check(time_point now, std::span<const thread_view> threads, wait_tracer& tracer,
             std::vector<watchdog_report>& found);

 private:
  void report_deadlocks(wait_tracer& tracer, std::chrono::nanoseconds threshold,
                        std::vector<watchdog_report>& found);

  pool_core& pool_;
  const watchdog_options& options_;
  time_point last_look_ = time_point::min(), next_look_ = time_point::min();
  std::deque<std::size_t> reported_deadlocks_;  // The fingerprints of the latest.
};

}  // namespace millrace::detail
