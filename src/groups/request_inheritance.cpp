#include "groups/request_inheritance.hpp"

#include <millrace/this_task.hpp>

#include <optional>

namespace millrace::detail {

void request_inheritance::prepare(task& work) {
  task_record* child = task_access::record(work);
  // Other threads may be reading the options of one that is exposed.
  if (child == nullptr || !child->has_future || child->is_exposed) return;
  const task_record* parent = running_record();
  if (parent == nullptr || !parent->is_resumable) return;

  const std::string& tenant = options_of(parent)->tenant;
  if (!tenant.empty() && child->extras().options.tenant.empty()) child->extras().options.tenant = tenant;
  const std::optional<time_point> deadline = this_task::deadline();
  if (deadline && shares_clock_with_this_task(pool_)) ensure_hook<inherited_deadline>(*child, *deadline);
}

}  // namespace millrace::detail
