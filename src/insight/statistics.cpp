#include "insight/statistics.hpp"

#include <algorithm>
#include <concepts>
#include <numeric>

namespace millrace {
namespace detail {
namespace {

void for_each_ledger(pool_lock& lock, std::invocable<const ledger&> auto visit) noexcept {
  for (const auto& member : lock->workers.all()) visit(member->counts);
  visit(lock->coroutine_counts);
}

}  // namespace

pool_stats stats_of(pool_lock& lock) noexcept {
  pool_core& pool = lock.pool;
  const roster& workers = pool.workers;
  pool_stats stats{.state = pool.state(),
                   .pool_size = workers.live(),
                   .largest_pool_size = workers.largest,
                   .active_threads = workers.on(duty::busy),
                   .pending_handlers = pool.handlers.synced_size(),
                   .scheduled = pool.delayed.size(),
                   .waiting_producers = pool.waiters.size()};

  // Past the capacity, a task that a worker is about to take has been handed off, and does not wait.
  const std::size_t takers = workers.takers.load();
  const std::size_t held = pool.tasks->synced_size();
  stats.queue_size = held - std::min(excess(held, pool.config.queue_capacity), workers.idle() + takers);

  // Each part is read before its whole.
  for_each_ledger(lock, [&stats](const ledger& counts) {
    stats.failed += counts.failed.get();
    stats.completed += counts.completed.get();
    stats.handlers_completed += counts.handlers_completed.get();
  });
  stats.ran_in_caller = pool.drops.ran_in_caller.get();
  stats.rejected = pool.drops.rejected.get();
  stats.evicted = pool.drops.evicted.get();
  stats.expired = pool.drops.expired.get();
  stats.cancelled = pool.drops.cancelled.get();
  stats.abandoned = pool.drops.abandoned.get();
  stats.accepted = pool.tasks->pushed() + pool.delayed.arrivals() + pool.never_queued.get();
  return stats;
}

}  // namespace detail

pool_stats pool_control::stats() const {
  detail::pool_lock lock(*core_);
  return detail::stats_of(lock);
}

pool_timing pool_control::timing() const {
  pool_timing total;
  detail::pool_lock lock(*core_);
  detail::for_each_ledger(lock, [&total](const detail::ledger& counts) {
    if (!counts.timing) return;
    counts.timing->queue_wait.add_to(total.queue_wait);
    counts.timing->run_time.add_to(total.run_time);
    counts.timing->handler_wait.add_to(total.handler_wait);
    counts.timing->handler_run_time.add_to(total.handler_run_time);
  });
  return total;
}

std::uint64_t histogram::count() const noexcept {
  return std::accumulate(buckets.begin(), buckets.end(), std::uint64_t{0});
}

std::chrono::nanoseconds histogram::quantile(double share) const noexcept {
  const auto total = static_cast<double>(count());
  const double wanted = std::min(share * total, total);
  std::uint64_t seen = 0;
  for (std::size_t bucket = 0; bucket < bucket_count; ++bucket) {
    seen += buckets[bucket];
    if (seen != 0 && static_cast<double>(seen) >= wanted) return upper_bound(bucket);
  }
  return {};
}

}  // namespace millrace
