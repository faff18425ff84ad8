#pragma once

#include "base/thread_status.hpp"
#include "core/task/task_owner.hpp"

#include <cstdint>
#include <list>
#include <memory>
#include <optional>
#include <string>

namespace millrace::detail {

/// Runs, in order, the completions that have no executor and no worker. It is separate from the timer thread,
/// so that a completion may wait for a timeout or join the pool. It starts on demand, and exits when idle.
///
/// Thread-safe. Completions run, and are destroyed, without its lock.
class completion_thread {
 public:
  completion_thread(std::string name, const os::inherited_attributes* attributes);

  /// The thread for completions that belong to no pool. Never destroyed.
  static completion_thread& shared();

  /// Returns false, leaving `completion`, after close(). `owner`, which may be null, keeps this object alive
  /// and gets exceptions. If no thread can be started, the caller runs the completions.
  bool post(task& completion, const std::shared_ptr<const task_owner>& owner);

  /// Counts a completion that runs on the timer thread instead.
  void begin_on_process_timer() noexcept;
  void end_on_process_timer() noexcept;

  /// How many completions have been posted, or nothing if the caller has none to wait for.
  [[nodiscard]] std::optional<std::uint64_t> pending() noexcept;
  /// Waits for the first `count` completions, and for any on the timer thread. Returns false at the deadline.
  bool wait_for(std::uint64_t count, time_point real_deadline) noexcept;
  /// From now on pending() returns nothing, though completions still run.
  void stop_waiting() noexcept;

  /// Whether another thread has completions to finish.
  [[nodiscard]] bool is_busy() noexcept;
  [[nodiscard]] bool on_own_thread() const noexcept;
  [[nodiscard]] const thread_status& status() const noexcept { return status_; }

  /// Refuses further completions. Joins the thread or, if some have yet to finish, detaches it.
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
  std::uint64_t posted_ = 0, finished_ = 0, on_process_timer_ = 0;
  thread_handle thread_;
  bool running_ = false;
  bool closed_ = false;
  bool awaited_ = true;
};

/// A pool's state for completions.
struct pool_completions {
  completion_thread thread;
  atomic<std::size_t> guards{0};  ///< See `completion_guard`.
};

}  // namespace millrace::detail
