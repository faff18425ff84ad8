#pragma once

#include "observe/backlog_watch.hpp"
#include "observe/coroutine_watch.hpp"
#include "observe/threads.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include <cstddef>

namespace millrace::detail {

/// Checks a pool from the timer thread, and only while the pool has work.
class watchdog final : pool_service, scheduler_hook, timer {
 public:
  watchdog(pool_core& pool, watchdog_options options);

 private:
  void after_signals(scheduler& state) noexcept override;
  /// Brings the next check forward if the handler backlog has passed its threshold.
  void handler_posted(std::size_t queue_size) noexcept override;
  void expire(task_owner& pool) noexcept override;

  [[nodiscard]] bool has_started_work(const scheduler& state) const noexcept;
  void check(time_point now);
  [[nodiscard]] bool is_newly_long(const thread_view& view, time_point now);

  pool_core& pool_;
  const watchdog_options options_;

  atomic<bool> is_checking_{false};  // The thread that has set it may use the rest.
  boost::unordered_flat_map<const worker*, time_point> reported_runs_;  // When the run last reported began.
  backlog_watch backlog_{pool_, options_};
  coroutine_watch coroutines_{pool_, options_};
};

}  // namespace millrace::detail
