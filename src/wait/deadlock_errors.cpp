#include "wait/deadlock_errors.hpp"

#include "base/escaping.hpp"
#include "core/task/outcomes.hpp"
#include "wait/spare_policy.hpp"

#include <string>

namespace millrace::detail {
namespace {

std::string task_in_pool(const wait_survey::task_node& task) {
  const std::string text = task.record->describe();
  return task.pool() != nullptr ? text + " in pool " + in_quotes(task.pool()->name()) : text;
}

}  // namespace

std::exception_ptr error_of_cycle(const wait_survey& survey, std::span<const wait_survey::node> cycle) {
  constexpr std::size_t most_named = 32;
  std::string text = "millrace: deadlock: " + task_in_pool(*survey[cycle.back()].task);
  for (std::size_t index = 0; index < cycle.size(); ++index) {
    if (index == most_named) {
      text += ", and so on";
      break;
    }
    const wait_survey::task_node* task = survey[cycle[index]].task;
    if (survey[cycle[index]].wait != nullptr) text += index == 0 ? " waits for " : ", which waits for ";
    if (task == nullptr) continue;
    text += task_in_pool(*task);
    if (task->progress.is_waiting())
      text += ", which needs " + task->needs.source->describe(task->record->extras_if_any()->options) +
              ", held by ";
  }
  return deadlock_error(text);
}

std::exception_ptr error_of_no_spare(const pool_core& pool, const wait_survey::task_node& needed) {
  return deadlock_error("millrace: every thread of pool " + in_quotes(pool.name()) + " waits, and " +
                        needed.record->describe() + " needs a spare thread, but there are " +
                        std::to_string(most_spares) + " already or none can be started");
}

}  // namespace millrace::detail
