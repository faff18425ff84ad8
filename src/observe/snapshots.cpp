#include "observe/snapshots.hpp"

#include "core/pool/dropping.hpp"
#include "core/pool/preparing.hpp"
#include "core/task/identity.hpp"
#include "io/pool_io.hpp"
#include "observe/statistics.hpp"
#include "sizing/sizer.hpp"
#include "time/scheduled_tasks.hpp"
#include "wait/spare_threads.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iterator>
#include <mutex>
#include <utility>
#include <vector>

namespace millrace {
namespace detail {
namespace {

std::chrono::nanoseconds elapsed(time_point since, time_point now) noexcept {
  return now - std::min(since, now);
}

worker_snapshot snapshot_of(const pool_core& pool, const scheduler& state, std::size_t index,
                            time_point now) {
  const worker_set& workers = state.workers();
  const worker_status status = workers.status(index);
  if (spares_of(pool).has_job(state, workers[index])) {
    return {workers.name(index), worker_state::running, running_work(workers[index].current, now)};
  }
  // While another worker runs, the standby checks for work by itself, so it shows as searching.
  const bool stands_by = status == worker_status::standby && workers.counts()[worker_status::running] != 0;
  return {workers.name(index),
          is_asleep(status) && !stands_by ? worker_state::parked : worker_state::searching};
}

periodic_snapshot snapshot_of(const scheduled_set& scheduled, const task_record& record, time_point now,
                              wall_time wall_now) {
  const record_extras& extras = *record.extras_if_any();
  const periodic_plan& plan = plan_of(record);
  periodic_snapshot snapshot{.name = extras.options.name,
                             .origin = record.origin,
                             .period = plan.period(),
                             .fixed_rate = plan.timing == cadence::fixed_rate,
                             .runs = plan.runs.load(),
                             .by_trigger = plan.timing == cadence::by_trigger,
                             .next_time = plan.next_wall_time()};
  if (const auto& due = snapshot.next_time) {
    snapshot.due_in = time_between(wall_now, *due) - time_between(*due, wall_now);
  } else if (scheduled.queue().find(record) != nullptr) {
    snapshot.due_in = plan.next_due() - now;
  }
  return snapshot;
}

std::vector<wall_task_snapshot> first_wall_tasks(const scheduled_set& scheduled) {
  // There may be millions, and the pool's lock is held.
  constexpr std::size_t most_shown = 100;
  std::size_t looks_left = 10'000;
  std::vector<wall_task_snapshot> shown;
  scheduled.visit_wall_tasks([&](const task_record& record, wall_time due) {
    if (!record.is_repeating) shown.push_back({std::string(info_of(record).name), record.origin, due});
    return shown.size() < most_shown && --looks_left != 0;
  });
  return shown;
}

/// Takes the pool's lock for one batch at a time, since there may be millions of tasks.
std::vector<periodic_snapshot> periodic_tasks_of(const pool_core& pool, time_point now, wall_time wall_now) {
  constexpr std::size_t most_at_once = 1024;
  const scheduled_set& scheduled = service_of<scheduled_tasks>(pool).waiting();
  std::vector<periodic_snapshot> all, batch;
  for (std::uint64_t last_ticket = 0;; os::nap()) {
    batch.clear();
    pool.read([&](const scheduler& /*state*/) {
      const auto& tasks = scheduled.periodic_tasks();
      for (auto next = tasks.upper_bound(last_ticket); next != tasks.end() && batch.size() < most_at_once;
           ++next) {
        batch.push_back(snapshot_of(scheduled, *next->second, now, wall_now));
        last_ticket = next->first;
      }
    });
    std::ranges::move(batch, std::back_inserter(all));
    if (batch.size() < most_at_once) return all;
  }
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
  work_snapshot work = current.read([](const task_identity& job) {
    return work_snapshot{std::string(job.info().name), job.origin, job.is_handler};
  });
  if (const time_point since = current.since.get(); since != never) work.elapsed = elapsed(since, now);
  return work;
}

std::optional<work_snapshot> oldest_task(pool_core& pool, time_point now) {
  std::optional<work_snapshot> oldest = oldest_in(pool, pool.queues().tasks(), false, now);
  const std::lock_guard lock(pool.held());
  const permit_set_list& held = pool.held().in_order();
  const task_record* record = held.empty() ? nullptr : held.front().record();
  if (record == nullptr) return oldest;

  const record_extras& extras = *record->extras_if_any();
  work_snapshot first{extras.options.name, record->origin};
  if (pool.measured()) first.elapsed = elapsed(extras.queued, now);
  return !oldest || first.elapsed > oldest->elapsed ? first : oldest;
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

std::vector<periodic_snapshot> pool_control::periodic_tasks() const {
  core_->process().check();
  return detail::periodic_tasks_of(*core_, core_->clock().now(), core_->clock().wall_now());
}

pool_dump pool_control::dump(dump_options /*options*/) const {
  core_->process().check();
  detail::pool_core& pool = *core_;
  const time_point now = pool.clock().now();
  const wall_time wall_now = pool.clock().wall_now();
  pool_dump dump{.name = name(),
                 .oldest_task = detail::oldest_task(pool, now),
                 .oldest_handler = detail::oldest_handler(pool, now),
                 .periodic_tasks = detail::periodic_tasks_of(pool, now, wall_now),
                 .tenants = tenants()};
  pool.read([&](const detail::scheduler& state) {
    dump.stats = detail::stats_of(pool, state);

    if (state.config().grow == growth::adaptive)
      dump.sizing = detail::service_of<detail::sizer>(pool).last_decision();
    const detail::worker_set& workers = state.workers();
    for (std::size_t index = 0; index < workers.size(); ++index) {
      if (workers.status(index) < detail::worker_status::running &&
          !spares_of(pool).has_job(state, workers[index]))
        continue;
      dump.workers.push_back(detail::snapshot_of(pool, state, index, now));
    }
    if (const detail::worker* runner = io_of(pool).fallbacks.busy_runner()) {
      dump.workers.push_back(
          {detail::runner_name(pool), worker_state::running, detail::running_work(runner->current, now)});
    }

    dump.wall_tasks = detail::first_wall_tasks(detail::service_of<detail::scheduled_tasks>(pool).waiting());
  });
  return dump;
}

}  // namespace millrace
