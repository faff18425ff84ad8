#pragma once

#include <millrace/task.hpp>

#include <cstdint>

namespace millrace::detail {

enum class job_kind : std::uint8_t {
  task,
  due_task,
  handler,
  io  ///< Has no work of its own. It stands for the time spent in the I/O driver.
};

/// What a worker runs next.
struct job {
  task work;
  job_kind kind = job_kind::task;
  time_point due{};  ///< Set for a `due_task`.
};

}  // namespace millrace::detail
