#pragma once

#include "sync/parker.hpp"
#include "time/alarm_id.hpp"
#include "time/pool_clock.hpp"

#include <millrace/task.hpp>
#include <millrace/threads.hpp>

#include <array>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <string>

namespace millrace::detail {

/// What a pool looks into again and again, each with at most one time pending.
enum class recurring_check : std::uint8_t { deadlines, growth, watchdog };

/// The pool, as its deadline thread sees it. The thread keeps it alive.
class deadline_client {
 public:
  virtual std::shared_ptr<void> keep_alive() noexcept = 0;
  virtual void run_check(recurring_check check) noexcept = 0;

 protected:
  ~deadline_client() = default;
};

/// Acts on time even when every worker is stuck. Started on first need.
///
/// Thread-safe. Actions run, and are destroyed, without its lock.
class deadline_thread {
 public:
  deadline_thread(deadline_client& client, std::string name, const pool_clock& clock,
                  const os::inherited_attributes* attributes);

  /// Starts the thread if there is none. Throws `std::system_error`.
  void start();

  /// Throws as start() does. `action` must not throw. It does not run after close().
  alarm_id set(time_point real_time, task action);
  void cancel(const alarm_id& alarm) noexcept;

  /// Has `check` run no later than `when`, by the pool's clock. Does nothing if the thread cannot be started.
  void request(recurring_check check, time_point when) noexcept;
  /// When it will run, or `never`. That is reset before it runs, so a check sees whatever a thread did before
  /// it found one pending.
  [[nodiscard]] time_point pending(recurring_check check) const noexcept {
    return time_point(time_point::duration(checks_[static_cast<std::size_t>(check)].load()));
  }

  /// Has the thread read the clock again.
  void wake() noexcept { sleeper_.unpark(); }

  /// True once nothing is due or being acted on.
  bool wait_until_idle(time_point real_deadline);
  [[nodiscard]] bool on_own_thread() const noexcept;
  /// If this is a deadline thread, its action may now block. Should it be slow, another thread takes over.
  static void expect_user_code() noexcept;

  /// Drops the alarms and joins the thread or, on that thread, detaches it.
  void close() noexcept;

 private:
  static constexpr time_point::rep none = never.time_since_epoch().count();
  using alarm_map = std::map<alarm_id, task>;

  /// A relief, or the thread that it has taken over from. The next relief or close() joins it.
  struct side_thread {
    thread_handle handle{};
    unsigned number = 0;
    bool has_ended = false;
  };

  void start_locked();
  void run(unsigned number) noexcept;
  void start_relief() noexcept;
  void relieve_if_slow(side_thread& self) noexcept;
  task take_due() noexcept;
  [[nodiscard]] time_point first_alarm() const noexcept;
  [[nodiscard]] time_point first_check() const noexcept;
  [[nodiscard]] bool has_due() const noexcept;
  void set_pending(recurring_check check, time_point when) noexcept;

  deadline_client& client_;
  const std::string name_;
  const pool_clock& clock_;
  const os::inherited_attributes* const attributes_;
  parker sleeper_;

  mutex guard_;  // Guards all below, but for reading checks_.
  condition idle_, closing_;
  alarm_map alarms_;
  std::array<atomic<time_point::rep>, 3> checks_{none, none, none};
  std::uint64_t alarms_set_ = 0;
  time_point wakes_for_alarm_ = never;
  thread_handle thread_;
  thread_handle predecessor_;  // Until its successor has taken it to join.
  unsigned threads_started_ = 0;
  bool has_successor_ = false;
  std::list<side_thread> side_threads_;
  bool has_relief_ = false;
  std::uint64_t calls_of_user_code_ = 0;
  bool in_user_code_ = false;
  bool lowered_ = false;    // Its starter had a lower priority than the pool's maker.
  std::size_t acting_ = 0;  // Threads that are inside an action.
  bool closed_ = false;
};

}  // namespace millrace::detail
