#pragma once

#include <millrace/periodic.hpp>
#include <millrace/pool_control.hpp>
#include <millrace/scheduled_thread_pool_executor.hpp>

#include <chrono>

namespace serving {

/// Prints a line of a pool's figures every `period`, from a periodic task. The task has a pool of its own, so
/// it is on time when `watched` is overloaded and does not count in what it reports.
class live_figures {
 public:
  /// A `period` of zero prints nothing and starts no thread.
  live_figures(const millrace::pool_control& watched, std::chrono::milliseconds period);

 private:
  millrace::scheduled_thread_pool_executor scheduler_{{.name = "figures", .core_threads = 1}};
  millrace::scoped_periodic printing_;
};

}  // namespace serving
