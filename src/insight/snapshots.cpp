#include "insight/snapshots.hpp"

#include "insight/statistics.hpp"
#include "tasks/record_extras.hpp"

#include <algorithm>

namespace millrace {
namespace detail {
namespace {

std::chrono::nanoseconds elapsed(time_point since, time_point now) noexcept {
  return now - std::min(since, now);
}

worker_snapshot snapshot_of(const worker& member, time_point now) {
  if (member.status == duty::busy) return {member.name, worker_state::running, running_work(member, now)};
  return {member.name, member.status == duty::parked ? worker_state::parked : worker_state::searching};
}

periodic_snapshot snapshot_of(const pool_core& pool, const task_record& record, time_point now) {
  const record_extras& extras = *record.extras_if_any();
  const series_plan& plan = *extras.series;
  periodic_snapshot snapshot{.name = extras.options.name,
                             .origin = record.origin,
                             .period = plan.period,
                             .fixed_rate = plan.kind == cadence::fixed_rate,
                             .runs = plan.runs.load()};
  if (pool.delayed.find(record) != nullptr) snapshot.due_in = plan.next() - now;
  return snapshot;
}

}  // namespace

work_snapshot running_work(const worker& member, time_point now) {
  work_snapshot work{member.current.name(), member.current.origin(), member.current.is_handler()};
  if (const time_point since = member.current.since.get(); since != never) work.elapsed = elapsed(since, now);
  return work;
}

std::optional<work_snapshot> oldest_in(const pool_core& pool, lane& queue, time_point now) {
  std::optional<work_snapshot> oldest;
  queue.visit_oldest([&](const task& work) {
    oldest = {std::string(work.name()), work.origin(), &queue == &pool.handlers};
    if (pool.measured) oldest->elapsed = elapsed(task_access::stamp(work), now);
  });
  return oldest;
}

}  // namespace detail

pool_dump pool_control::dump() const {
  detail::pool_core& pool = *core_;
  const time_point now = pool.clock.now();
  pool_dump dump{.name = name(),
                 .oldest_task = detail::oldest_in(pool, *pool.tasks, now),
                 .oldest_handler = detail::oldest_in(pool, pool.handlers, now)};
  detail::pool_lock lock(pool);
  dump.stats = detail::stats_of(lock);
  for (const auto& member : pool.workers.all()) {
    if (member->status >= detail::duty::busy) dump.workers.push_back(detail::snapshot_of(*member, now));
  }
  for (const auto& [ticket, record] : pool.series) {
    dump.periodic_tasks.push_back(detail::snapshot_of(pool, *record, now));
  }
  return dump;
}

}  // namespace millrace
