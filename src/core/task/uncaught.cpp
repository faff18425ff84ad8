#include "core/task/uncaught.hpp"

#include "base/escaping.hpp"
#include "base/wording.hpp"
#include "core/task/task_frame.hpp"

#include <cstdlib>
#include <new>
#include <string>

namespace millrace::detail {

void log_uncaught(const std::exception_ptr& error, std::string_view pool_name,
                  const task_identity& source) noexcept {
  try {
    const std::string_view worker = this_task_context().worker_name;
    std::string where = worker.empty() ? "pool " + in_quotes(pool_name) : "thread " + in_quotes(worker);
    if (const task_info task = source.info(); !task.name.empty() || task.origin.line() != 0)
      where += ", " + identity("task", task.name, task.origin);
    log_line("uncaught exception in " + where + ": " + escaped(message_of(error)));
  } catch (const std::bad_alloc&) {
    log_line("uncaught exception, and no memory to describe it");
  }
}

void abort_with(const char* cause) noexcept {
  log_line(cause);
  std::abort();
}

std::exception_ptr caught_exception() noexcept {
  std::exception_ptr error = std::current_exception();
  if (!error) {
    abort_with(
        "pthread_cancel, pthread_exit or a foreign exception unwound code that a pool was running; use a "
        "stop token to end a task");
  }
  return error;
}

}  // namespace millrace::detail
