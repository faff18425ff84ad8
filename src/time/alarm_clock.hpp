#pragma once

#include "time/alarm_id.hpp"
#include "time/pool_clock.hpp"
#include "workers/thread_context.hpp"

#include <millrace/task.hpp>
#include <millrace/threads.hpp>

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>

namespace millrace::detail {

/// The deadline thread, which acts on time even when every worker is stuck. Started on first need.
///
/// Thread-safe. Its lock may be taken under the pool's; actions run, and are destroyed, without it.
class alarm_clock : public std::enable_shared_from_this<alarm_clock> {
 public:
  alarm_clock(std::string thread_name, pool_clock clock, std::shared_ptr<const os::thread_heritage> heritage);

  /// Starts the thread if there is none. Throws `std::system_error`.
  void start();

  /// Throws as start() does. `action` must not throw. It never runs if `when` is `never`, or after close().
  alarm_id set(time_point when, timebase base, task action);
  void cancel(const alarm_id& alarm) noexcept;

  /// The pool's clock has jumped.
  void recheck() noexcept;

  /// True once no alarm is due or being acted on.
  bool wait_settled(time_point real_deadline);
  [[nodiscard]] bool on_own_thread() noexcept;

  /// Drops the alarms and joins the thread or, on that thread, detaches it.
  void close() noexcept;

 private:
  using alarm_map = std::map<alarm_id, task>;

  void start_locked();
  void run() noexcept;
  alarm_map* first_due() noexcept;
  alarm_map& alarms_in(timebase base) noexcept { return alarms_[static_cast<std::size_t>(base)]; }
  [[nodiscard]] time_point real_time_of(const alarm_id& alarm) const noexcept;

  const std::string thread_name_;
  const pool_clock clock_;
  const std::shared_ptr<const os::thread_heritage> heritage_;

  mutex guard_;  // Guards all below.
  condition changed_;
  condition settled_;
  std::array<alarm_map, 2> alarms_;
  std::uint64_t alarms_set_ = 0;
  time_point wake_at_ = never;  // In real time.
  thread_handle thread_;
  const thread_context* own_thread_ = nullptr;
  bool acting_ = false;
  bool closed_ = false;
};

}  // namespace millrace::detail
