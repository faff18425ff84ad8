#include "time/periodic_failures.hpp"

#include "core/task/identity.hpp"

#include <new>
#include <string_view>

namespace millrace::detail {

periodic_snapshot snapshot_of_periodic(const task_record& periodic) {
  const periodic_plan& plan = plan_of(periodic);
  periodic_snapshot snapshot{.name = shown_part(info_of(periodic).name),
                             .origin = periodic.origin,
                             .period = plan.period(),
                             .fixed_rate = plan.timing == cadence::fixed_rate,
                             .runs = plan.runs.load(),
                             .by_trigger = plan.timing == cadence::by_trigger,
                             .next_time = plan.next_wall_time(),
                             .id = periodic.ids.own};
  plan.history.add_to(snapshot);
  return snapshot;
}

void periodic_failures::scheduled(const task_record& periodic) noexcept {
  std::erase_if(ended_, [&periodic](const periodic_snapshot& ended) {
    return ended.origin.line() == periodic.origin.line() && ended.name == info_of(periodic).name &&
           std::string_view(ended.origin.file_name()) == periodic.origin.file_name();
  });
}

void periodic_failures::rescheduled(periodic_plan& plan) noexcept {
  if (!plan.history.is_failing()) return plan.among_failing.unlink();
  if (!plan.among_failing.is_linked()) failing_.push_back(plan);
}

void periodic_failures::ended(const task_record& periodic) noexcept {
  plan_of(periodic).among_failing.unlink();
  if (!plan_of(periodic).history.ended_by_error()) return;
  try {
    ended_.push_back(snapshot_of_periodic(periodic));
  } catch (const std::bad_alloc&) {
    return;  // `on_uncaught` has had its error.
  }
  if (ended_.size() > most_ended) ended_.erase(ended_.begin());
}

}  // namespace millrace::detail
