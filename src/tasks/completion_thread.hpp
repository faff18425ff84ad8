#pragma once

#include "os/os.hpp"
#include "sync/thread_status.hpp"
#include "tasks/task_owner.hpp"

#include <millrace/task.hpp>
#include <millrace/threads.hpp>

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>

namespace millrace::detail {

/// Runs, in order, the completions that have no executor and no worker. It is not the deadline thread, so
/// that one may wait for a timeout or join the pool. The thread starts on need, and leaves when idle.
///
/// Thread-safe. Completions run, and are destroyed, without its lock.
class completion_thread {
 public:
  completion_thread(std::string name, const os::inherited_attributes* attributes);

  /// For those that belong to no pool. Never destroyed.
  static completion_thread& shared();

  /// False, leaving `completion`, after close(). `owner`, which may be null, keeps this alive and hears of
  /// exceptions. If no thread can be started, the caller stands in for it.
  bool post(task& completion, const std::shared_ptr<const task_owner>& owner);

  /// Counts one that runs on the timer thread instead.
  void begin_on_timer_thread() noexcept;
  void end_on_timer_thread() noexcept;

  /// How many have been posted, or nothing if this thread has none to wait for.
  [[nodiscard]] std::optional<std::uint64_t> pending() noexcept;
  /// Waits for the first `count`, and for those on the timer thread. False at the deadline.
  bool wait_for(std::uint64_t count, time_point real_deadline) noexcept;
  /// Nothing is pending() from now on, though they still run.
  void stop_waiting() noexcept;

  /// Whether another thread is running one.
  [[nodiscard]] bool is_busy() noexcept;
  [[nodiscard]] bool on_own_thread() const noexcept;
  [[nodiscard]] const thread_status& status() const noexcept { return status_; }

  /// Refuses more. Joins the thread or, if some have yet to finish, detaches it.
  void close() noexcept;

 private:
  void run(const task_owner* owner, bool own_thread) noexcept;
  [[nodiscard]] bool has_finished(std::uint64_t count) const noexcept;

  const std::string name_;
  const os::inherited_attributes* const attributes_;
  thread_status status_;

  mutex guard_;  // Guards all below.
  condition changed_;
  std::list<task> waiting_;
  std::uint64_t posted_ = 0, finished_ = 0, on_timer_thread_ = 0;
  thread_handle thread_;
  bool running_ = false;
  bool closed_ = false;
  bool awaited_ = true;
};

}  // namespace millrace::detail
