#include "wait/deadlock_errors.hpp"

#include "policy/spares.hpp"
#include "tasks/group_state.hpp"
#include "tasks/outcomes.hpp"
#include "tasks/record_extras.hpp"
#include "text/escaping.hpp"

#include <string>

namespace millrace::detail {
namespace {

std::string task_in_pool(const wait_survey::task_node& task) {
  const std::string text = task.record->describe();
  return task.pool() != nullptr ? text + " in pool " + in_quotes(task.pool()->name()) : text;
}

/// For a task that a key, a group or a tenant holds back.
std::string limit_ahead_of(const wait_survey::task_node& task) {
  const record_extras& extras = *task.record->extras_if_any();
  if (task.needs.lacks == obstacle::key) return "key " + in_quotes(extras.options.key);
  if (task.needs.lacks == obstacle::tenant)
    return "the max_running of tenant " + in_quotes(extras.options.tenant);
  return "the max_running of " + extras.member.group->describe();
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
    if (task->progress.is_waiting()) text += ", which needs " + limit_ahead_of(*task) + ", held by ";
  }
  return deadlock_error(text);
}

std::exception_ptr error_of_no_spare(const wait_host& pool, const wait_survey::task_node& needed) {
  return deadlock_error("millrace: every thread of pool " + in_quotes(pool.name()) + " waits, and " +
                        needed.record->describe() + " needs a spare thread, but there are " +
                        std::to_string(most_spares) + " already or none can be started");
}

}  // namespace millrace::detail
