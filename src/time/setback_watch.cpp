#include "time/setback_watch.hpp"

#include "base/os/os.hpp"
#include "core/pool/pool_core.hpp"

#include <algorithm>
#include <optional>

namespace millrace::detail {

void setback_watch::add(const task_record& periodic) noexcept {
  highest_lead_ = std::max(highest_lead_, std::optional(plan_of(periodic).lead));
}

bool setback_watch::check(scheduler& state) noexcept {
  if (!tasks_.has_wall_tasks()) highest_lead_.reset();
  if (!highest_lead_ && !is_searching()) return false;
  pool_.timers().set(*this, os::now() + setback_check_period);
  const time_point now = pool_.clock().now();
  const wall_time wall_now = pool_.clock().wall_now();
  const wall_lead lead = lead_of(wall_now, now);
  if (!is_searching()) {
    if (!is_correction(*highest_lead_, lead)) return false;
    highest_lead_.reset();
  }
  const auto& all = tasks_.periodic_tasks();
  auto next = all.upper_bound(searched_up_to_.value_or(0));
  for (int left = scheduled_set::batch_size; left != 0 && next != all.end(); --left, ++next) {
    searched_up_to_ = next->first;
    const task_record& record = *next->second;
    if (!tasks_.waits_for_wall_time(record)) continue;
    periodic_plan& plan = plan_of(record);
    if (is_correction(plan.lead, lead)) {
      // Otherwise its trigger would give the same answer.
      plan.is_misplanned = plan.covered_until > wall_now;
      plan.covered_until = std::min(plan.covered_until, wall_now);
      plan.lead = lead;
    }
    if (plan.is_misplanned) {
      tasks_.move_wall_task(record, now);
      state.due_time_changed();
    } else {
      add(record);
    }
  }
  if (next != all.end()) return true;
  searched_up_to_.reset();
  return highest_lead_ && is_correction(*highest_lead_, lead);  // One was added meanwhile.
}

}  // namespace millrace::detail
