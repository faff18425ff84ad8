#pragma once

#include "base/parker.hpp"
#include "core/task/task_owner.hpp"
#include "core/timers/timer_heap.hpp"

#include <array>
#include <cstdint>
#include <list>
#include <string>
#include <vector>

namespace millrace::detail {

/// Makes a pool's timers expire, even when every worker is stuck. The manual calls it the deadline thread. It
/// is started on first need, and keeps its pool alive. Thread-safe.
class timer_thread {
 public:
  timer_thread(task_owner& pool, std::string name, std::size_t max_threads,
               const os::inherited_attributes* attributes);

  /// Starts the thread if there is none. Throws `std::system_error`.
  void start();
  /// Has `node` expire no later than `when`. False, doing nothing, after close() or if the thread cannot be
  /// started.
  bool set(timer& node, time_point when) noexcept;
  /// Does not wait for a timer that has begun to expire.
  void cancel(timer& node) noexcept;

  /// Null if `when` is `never`. Throws as start() does.
  alarm_ptr set_alarm(time_point when, task action, timer_clock clock = timer_clock::real);
  void cancel(const alarm_ptr& node) noexcept {
    if (node) cancel(*node);
  }

  /// Has the thread read the clock again.
  void wake() noexcept { sleeper_.unpark(); }
  /// True once no timer is due or expiring.
  bool wait_until_idle(time_point real_deadline);
  [[nodiscard]] bool on_own_thread() const noexcept;
  /// If this is a timer thread, it may now block in user code. Should that be slow, another thread takes
  /// over.
  static void expect_user_code() noexcept;

  /// Cancels every timer, and joins the thread or, on that thread, detaches it.
  void close() noexcept;

 private:
  /// Its lock comes after every other but the review alarm's.
  struct alignas(line_size) lane {
    spin_lock guard;
    timer_heap timers;
  };

  /// A relief, or the thread that it has taken over from. The next relief or close() joins it.
  struct side_thread {
    thread_handle handle{};
    unsigned number = 0;
    bool has_ended = false;
  };

  lane& lane_of(const timer& node) noexcept;
  [[nodiscard]] time_point wakes_at(timer_clock clock) const noexcept;
  void set_wakes_at(timer_clock clock, time_point when) noexcept;
  bool wake_for(timer_clock clock, time_point when) noexcept;
  [[nodiscard]] bool has_due() const noexcept;
  timer* take_due() noexcept;
  void cancel_all() noexcept;

  void start_locked();
  void run(unsigned number) noexcept;
  void start_relief() noexcept;
  void relieve_if_slow(side_thread& self) noexcept;

  task_owner& pool_;
  const std::string name_;
  const os::inherited_attributes* const attributes_;
  std::vector<lane> lanes_;  // The first is for real time, and the rest for the pool's clock.
  parker sleeper_;

  mutex guard_;  // Guards all below, but for reading the atomics.
  /// For each clock, a time by which the thread will look at the lanes. It sets these to `never` and then
  /// reads the lanes, while set() writes a lane and then reads these. So one of the two sees the other.
  std::array<atomic<time_point::rep>, 2> wakes_at_{never.time_since_epoch().count(),
                                                   never.time_since_epoch().count()};
  atomic<bool> needs_start_{true};
  std::size_t next_lane_ = 0;
  condition idle_, closing_;
  thread_handle thread_;
  thread_handle predecessor_;  // Until its successor has taken it to join.
  unsigned threads_started_ = 0;
  std::list<side_thread> side_threads_;
  bool has_relief_ = false;
  std::uint64_t calls_of_user_code_ = 0;
  bool in_user_code_ = false;
  std::size_t acting_ = 0;  // Threads that are inside timer::expire().
  bool closed_ = false;
};

}  // namespace millrace::detail
