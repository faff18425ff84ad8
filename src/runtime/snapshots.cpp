#include "runtime/snapshots.hpp"

#include "runtime/departure.hpp"
#include "runtime/statistics.hpp"
#include "tasks/record_extras.hpp"

#include <algorithm>

namespace millrace {
namespace detail {
namespace {

std::chrono::nanoseconds elapsed(time_point since, time_point now) noexcept {
  return now - std::min(since, now);
}

worker_snapshot snapshot_of(const scheduler& state, std::size_t index, time_point now) {
  const worker_set& workers = state.workers();
  const worker_status status = workers.status(index);
  if (state.has_job(workers[index])) {
    return {workers.name(index), worker_state::running, running_work(workers[index].current, now)};
  }
  // Beside a running worker, the standby looks for work unasked.
  const bool stands_by = status == worker_status::standby && workers.counts()[worker_status::running] != 0;
  return {workers.name(index),
          is_asleep(status) && !stands_by ? worker_state::parked : worker_state::searching};
}

periodic_snapshot snapshot_of(const timer_set& timers, const task_record& record, time_point now,
                              wall_time wall_now) {
  const record_extras& extras = *record.extras_if_any();
  const series_plan& plan = *extras.series;
  periodic_snapshot snapshot{.name = extras.options.name,
                             .origin = record.origin,
                             .period = plan.period(),
                             .fixed_rate = plan.kind == cadence::fixed_rate,
                             .runs = plan.runs.load(),
                             .by_trigger = plan.kind == cadence::by_trigger,
                             .next_time = plan.next_wall_time()};
  if (const auto& due = snapshot.next_time) {
    snapshot.due_in = time_between(wall_now, *due) - time_between(*due, wall_now);
  } else if (timers.queue().find(record) != nullptr) {
    snapshot.due_in = plan.next() - now;
  }
  return snapshot;
}

std::vector<wall_task_snapshot> first_wall_tasks(const timer_set& timers) {
  constexpr std::size_t most_shown = 100;  // There may be millions, and the pool's lock is held.
  std::vector<wall_task_snapshot> shown;
  timers.visit_wall_tasks([&](const task_record& record, wall_time due) {
    if (!record.is_series) shown.push_back({std::string(info_of(record).name), record.origin, due});
    return shown.size() < most_shown;
  });
  return shown;
}

std::optional<work_snapshot> oldest_in(const pool_core& pool, run_queue& queue, bool handlers,
                                       time_point now) {
  std::optional<work_snapshot> oldest;
  queue.visit_oldest([&](const task& work) {
    oldest = {std::string(work.name()), work.origin(), handlers};
    if (pool.measured()) oldest->elapsed = elapsed(task_access::stamp(work), now);
  });
  return oldest;
}

}  // namespace

work_snapshot running_work(const activity& current, time_point now) {
  work_snapshot work{current.name(), current.origin(), current.is_handler()};
  if (const time_point since = current.since.get(); since != never) work.elapsed = elapsed(since, now);
  return work;
}

std::optional<work_snapshot> oldest_task(pool_core& pool, time_point now) {
  std::optional<work_snapshot> oldest = oldest_in(pool, pool.queues().tasks(), false, now);
  pool.read([&](const scheduler& state) {
    const task_turn* turn = state.held().oldest();
    const task_record* record = turn != nullptr ? turn->record.load(relaxed) : nullptr;
    if (record == nullptr) return;
    const record_extras& extras = *record->extras_if_any();
    work_snapshot held{extras.options.name, record->origin};
    if (pool.measured()) held.elapsed = elapsed(extras.queued, now);
    if (!oldest || held.elapsed > oldest->elapsed) oldest = std::move(held);
  });
  return oldest;
}

std::optional<work_snapshot> oldest_handler(pool_core& pool, time_point now) {
  std::optional<work_snapshot> oldest;
  pool.queues().handlers().for_each_queue([&](fifo_queue& queue) {
    auto first = oldest_in(pool, queue, true, now);
    if (first && (!oldest || first->elapsed > oldest->elapsed)) oldest = std::move(first);
  });
  return oldest;
}

}  // namespace detail

pool_dump pool_control::dump() const {
  core_->home().check();
  detail::pool_core& pool = *core_;
  const time_point now = pool.clock().now();
  const wall_time wall_now = pool.clock().wall_now();
  pool_dump dump{.name = name(),
                 .oldest_task = detail::oldest_task(pool, now),
                 .oldest_handler = detail::oldest_handler(pool, now)};
  pool.read([&](const detail::scheduler& state) {
    dump.stats = detail::stats_of(pool, state);
    dump.tenants = state.held().tenants();
    if (state.config().grow == growth::adaptive) dump.sizing = state.last_sizing();
    const detail::worker_set& workers = state.workers();
    for (std::size_t index = 0; index < workers.size(); ++index) {
      if (workers.status(index) < detail::worker_status::running && !state.has_job(workers[index])) continue;
      dump.workers.push_back(detail::snapshot_of(state, index, now));
    }
    if (const detail::worker* runner = state.busy_runner()) {
      dump.workers.push_back(
          {detail::runner_name(pool), worker_state::running, detail::running_work(runner->current, now)});
    }
    for (const auto& [ticket, record] : state.timers().series()) {
      dump.periodic_tasks.push_back(detail::snapshot_of(state.timers(), *record, now, wall_now));
    }
    dump.wall_tasks = detail::first_wall_tasks(state.timers());
  });
  return dump;
}

}  // namespace millrace
