#include "observe/timetable.hpp"

#include "base/wording.hpp"
#include "core/task/identity.hpp"
#include "time/scheduled_tasks.hpp"

#include <algorithm>

namespace millrace {
namespace detail {
namespace {

// There may be millions, and they are read under the pool's lock.
constexpr std::size_t most_scheduled_shown = 100;

}  // namespace

periodic_list periodic_tasks_of(const pool_core& pool) {
  const time_point now = pool.clock().now();
  const wall_time wall_now = pool.clock().wall_now();
  const scheduled_set& scheduled = service_of<scheduled_tasks>(pool).waiting();
  return pool.read([&](const scheduler& /*state*/) {
    std::vector<const task_record*> chosen;
    for (const periodic_plan& plan : scheduled.failures().failing()) {
      if (chosen.size() == most_scheduled_shown) break;
      chosen.push_back(scheduled.periodic_tasks().at(plan.ticket));
    }
    for (const auto& [ticket, record] : scheduled.periodic_tasks()) {
      if (chosen.size() == most_scheduled_shown) break;
      if (!plan_of(*record).among_failing.is_linked()) chosen.push_back(record);
    }

    periodic_list list{scheduled.failures().ended_by_error(),
                       scheduled.periodic_tasks().size() - chosen.size()};
    std::ranges::reverse(list.shown);
    for (const task_record* record : chosen) {
      periodic_snapshot& snapshot = list.shown.emplace_back(snapshot_of_periodic(*record));
      if (const auto& due = snapshot.next_time) {
        snapshot.due_in = time_between(wall_now, *due) - time_between(*due, wall_now);
      } else if (scheduled.queue().find(*record) != nullptr) {
        snapshot.due_in = plan_of(*record).next_due() - now;
      }
    }
    return list;
  });
}

std::vector<wall_task_snapshot> first_wall_tasks(const pool_core& pool) {
  std::size_t looks_left = 10'000;
  std::vector<wall_task_snapshot> shown;
  pool.read([&](const scheduler& /*state*/) {
    service_of<scheduled_tasks>(pool).waiting().visit_wall_tasks(
        [&](const task_record& record, wall_time due) {
          if (!record.is_repeating) shown.push_back({shown_part(info_of(record).name), record.origin, due});
          return shown.size() < most_scheduled_shown && --looks_left != 0;
        });
  });
  return shown;
}

}  // namespace detail

std::vector<periodic_snapshot> pool_control::periodic_tasks() const {
  core_->process().check();
  return detail::periodic_tasks_of(*core_).shown;
}

}  // namespace millrace
