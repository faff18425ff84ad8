#include "observe/statistics.hpp"

#include "asio_support/coroutine_tasks.hpp"
#include "io/pool_io.hpp"
#include "time/scheduled_tasks.hpp"

#include <algorithm>
#include <concepts>
#include <mutex>

namespace millrace {
namespace detail {
namespace {

void for_each_run_counts(const pool_core& pool, const scheduler& state,
                         std::invocable<const run_counts&> auto visit) noexcept {
  for (std::size_t index = 0; index < state.workers().size(); ++index) visit(state.workers()[index].counts);
  visit(io_of(pool).runner.counts);
  visit(service_of<coroutine_tasks>(pool).counts_off_workers());
}

}  // namespace

pool_stats stats_of(pool_core& pool, const scheduler& state) noexcept {
  const worker_counts& workers = state.counts();
  const scheduled_set& scheduled = service_of<scheduled_tasks>(pool).waiting();
  pool_stats stats{.state = state.state(),
                   .pool_size = workers.live(),
                   .largest_pool_size = state.workers().largest(),
                   .active_threads = workers[worker_status::running],
                   .pending_handlers = pool.queues().handlers().size(),
                   .scheduled = scheduled.size(),
                   .waiting_producers = state.waiters().size(),
                   .coroutines = service_of<coroutine_tasks>(pool).size(),
                   .outstanding_work = state.outstanding_work_count()};

  const std::lock_guard lock(pool.held());
  // Past the capacity, a task that a worker is about to take has been handed off, and does not wait.
  const std::size_t takers = pool.takers().get();
  const std::size_t queued = pool.queues().tasks().synced_size();
  stats.held_back = pool.held().size();
  stats.queue_size =
      stats.held_back + queued - std::min(excess(queued, pool.held().queue_limit()), workers.idle() + takers);

  // Read each count before the total that includes it, so that it never exceeds the total.
  for_each_run_counts(pool, state, [&stats](const run_counts& counts) {
    stats.failed += counts.failed.get();
    stats.completed += counts.completed.get();
    stats.handlers_completed += counts.handlers_completed.get();
  });
  const drop_counts& drops = pool.drops();
  stats.timed_out = drops.timed_out.get();
  stats.strand_accepted = drops.accepted_as_handlers.get();
  stats.ran_in_caller = drops.ran_in_caller.get();
  stats.rejected = drops.rejected.get();
  stats.evicted = drops.evicted.get();
  stats.expired = drops.expired.get();
  stats.cancelled = drops.cancelled.get();
  stats.abandoned = drops.abandoned.get();
  stats.accepted = pool.held().accepted() + scheduled.arrivals() + drops.never_queued.get();
  return stats;
}

}  // namespace detail

pool_stats pool_control::stats() const {
  core_->process().check();
  return core_->read([this](const detail::scheduler& state) { return detail::stats_of(*core_, state); });
}

pool_timing pool_control::timing() const {
  core_->process().check();
  pool_timing total;
  core_->read([&](const detail::scheduler& state) {
    detail::for_each_run_counts(*core_, state, [&total](const detail::run_counts& counts) {
      if (!counts.timing) return;
      counts.timing->queue_wait.add_to(total.queue_wait);
      counts.timing->run_time.add_to(total.run_time);
      counts.timing->handler_wait.add_to(total.handler_wait);
      counts.timing->handler_run_time.add_to(total.handler_run_time);
    });
  });
  return total;
}

}  // namespace millrace
