#pragma once

#include "core/task/pool_reports.hpp"
#include "core/task/task_owner.hpp"

#include <exception>

namespace millrace::detail {

/// Tells a pool's observers of one run.
struct observed_run {
  void begin() const noexcept { pool.reports().notify(&observer::before_execute, info); }
  void end(const std::exception_ptr& error) noexcept {
    if (is_timed) ended = pool.clock().now();
    pool.reports().notify(&observer::after_execute, info, error);
  }

  const task_owner& pool;
  task_info info;
  bool is_timed = false;
  time_point ended{};  ///< If it `is_timed`. The time in `after_execute` is no part of the run.
};

}  // namespace millrace::detail
