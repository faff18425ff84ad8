#include "groups/request_inheritance.hpp"

#include "groups/group_state.hpp"

#include <millrace/this_task.hpp>

#include <optional>

namespace millrace::detail {
namespace {

/// It has no timer: the parent's timeout cancels the parent, and so what that awaits.
class inherited_deadline final : public task_hook_of<inherited_deadline> {
 public:
  explicit inherited_deadline(time_point parents) noexcept : parents_(parents) {}

 private:
  [[nodiscard]] time_point deadline() const noexcept override { return parents_; }

  const time_point parents_;
};

}  // namespace

void request_inheritance::prepare(task& work) {
  task_record* child = task_access::record(work);
  // Other threads may be reading the options of one that is exposed.
  if (child == nullptr || !child->has_future || child->is_exposed) return;
  const task_record* parent = running_record();
  if (parent == nullptr || (!parent->is_resumable && group_of(parent) == nullptr)) return;

  const std::string& tenant = options_of(parent)->tenant;
  if (!tenant.empty() && child->extras().options.tenant.empty()) child->extras().options.tenant = tenant;
  const std::optional<time_point> deadline = this_task::deadline();
  if (deadline && shares_clock_with_this_task(pool_)) ensure_hook<inherited_deadline>(*child, *deadline);
}

}  // namespace millrace::detail
