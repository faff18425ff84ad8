#pragma once

#include <millrace/duration.hpp>
#include <millrace/task.hpp>

#include <cstdint>

namespace millrace::detail {

enum class job_kind : std::uint8_t {
  task,
  due_task,
  handler,
  io  ///< Has no work of its own. It stands for the time spent in the reactor.
};

/// What a worker runs next.
struct job {
  task work;
  job_kind kind = job_kind::task;
  time_point due{};  ///< Of a `due_task`.
};

}  // namespace millrace::detail
