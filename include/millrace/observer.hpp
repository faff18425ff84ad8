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
  /// A step of a coroutine task after its first is a handler, and has the rest of that task's fields.
  bool is_handler = false;
  std::uint64_t id = 0;         ///< No other task in the process has it. 0 for a handler of no task.
  std::uint64_t parent_id = 0;  ///< Of the task that submitted it, or 0.
  std::string_view key{}, tenant{};
  /// How long it waited to start. Known to `before_execute` if the pool has `timing`, a `watchdog` or
  /// `shedding`.
  std::optional<std::chrono::nanoseconds> waited{};
};

/// Hooks into a pool. Several threads call them at once, with no pool lock held. What one throws goes to
/// `on_uncaught`, and loses no task. Those that get a `task_info` see the task-locals that its task
/// inherited.
class observer {
 public:
  virtual ~observer() = default;

  /// On the worker, around each task and handler. A coroutine task gets the second at its `co_return`.
  virtual void before_execute(const task_info& /*work*/) {}
  // NOLINTNEXTLINE(performance-unnecessary-value-param)
  virtual void after_execute(const task_info& /*work*/, std::exception_ptr /*error*/) {}

  /// The pool will not run this task: it was refused, evicted, cancelled or taken by a shutdown, or it
  /// expired. On the thread that found out.
  virtual void on_dropped(const task_info& /*work*/, boost::system::error_code /*reason*/) {}

  /// On the worker's thread, before its first and after its last piece of work.
  virtual void on_thread_start() {}
  virtual void on_thread_exit() {}

  /// Once, in `run_state::tidying`, before those who wait for termination wake.
  virtual void on_terminated() {}
};

}  // namespace millrace
