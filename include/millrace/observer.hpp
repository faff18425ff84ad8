#pragma once

#include <boost/system/error_code.hpp>
#include <chrono>
#include <cstdint>
#include <exception>
#include <optional>
#include <source_location>
#include <string_view>

namespace millrace {

/// What a hook is told about a piece of work. Valid during the call.
struct task_info {
  std::string_view name;        ///< From `task_options` or `periodic_options`; often empty.
  std::source_location origin;  ///< The submitting line. Its `line()` is 0 if that is unknown.
  /// True for an Asio handler. One that resumes a coroutine task has that task's other fields.
  bool is_handler = false;
  std::uint64_t id = 0;              ///< No other task in the process has it. 0 for a handler of no task.
  std::uint64_t parent_id = 0;       ///< Of the task that submitted it, or 0.
  std::string_view key{}, tenant{};  ///< From `task_options`; empty if not set.
  /// How long it waited to start. Known to `before_execute` if the pool has `timing`, a `watchdog` or
  /// `shedding`.
  std::optional<std::chrono::nanoseconds> waited{};
};

/// Hooks into a pool. An observer must be thread-safe: several threads call the hooks at once, with no pool
/// lock held. What a hook throws goes to `on_uncaught`, and loses no task. Hooks that get a `task_info` see
/// the task-locals that its task inherited.
class observer {
 public:
  virtual ~observer() = default;

  /// Called on the worker before each task and handler.
  virtual void before_execute(const task_info& /*work*/) {}
  /// Called on the worker afterwards, with what the work threw, or null. For a coroutine task it comes when
  /// the coroutine ends, perhaps on another thread.
  // NOLINTNEXTLINE(performance-unnecessary-value-param)
  virtual void after_execute(const task_info& /*work*/, std::exception_ptr /*error*/) {}

  /// The pool will not run this task: it was refused, evicted, cancelled or taken by a shutdown, or it
  /// expired. On the thread that found out. Not called for a task that stays with the caller of
  /// `try_execute()` or goes to a custom policy.
  virtual void on_dropped(const task_info& /*work*/, boost::system::error_code /*reason*/) {}

  /// On the worker's thread, before its first and after its last piece of work.
  virtual void on_thread_start() {}
  virtual void on_thread_exit() {}

  /// Once, in `run_state::tidying`, before those who wait for termination wake.
  virtual void on_terminated() {}
};

}  // namespace millrace
