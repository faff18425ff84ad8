#include "workers/coroutines.hpp"

#include "admission/departure.hpp"
#include "tasks/record_extras.hpp"
#include "workers/execution.hpp"
#include "workers/thread_context.hpp"

#include <utility>

namespace millrace::detail {
namespace {

void end_in_pool(pool_core& pool, task_record& record, std::exception_ptr error, bool launched,
                 bool on_worker) noexcept {
  const bool abandoned = launched && pool_lock(pool)->live_coroutines.erase(&record) == 0;
  if (abandoned) {
    pool.reports.guard([&] { record.finish(std::move(error), false); });
    return;
  }
  pool.reports.notify(&observer::after_execute, info_of(record), error);
  {
    const pool_lock lock(pool);
    pool.coroutine_counts.count_run(false, error != nullptr);
    if (auto* timing = pool.coroutine_counts.timing.get()) {
      timing->run_time.add(pool.clock.now() - record.extras_if_any()->started);
    }
  }
  conclude(pool, record, std::move(error), on_worker);
  pool_lock(pool).announce();
}

/// Returns the exception that nobody has taken, if the task was in no pool.
std::exception_ptr finish_part(task_record& record, bool on_worker) {
  record_extras& extras = *record.extras_if_any();
  // Whoever is last sees what the other wrote.
  if (extras.unfinished_parts.fetch_sub(1, acq_rel) != 1) return nullptr;
  std::exception_ptr error = std::exchange(extras.coroutine_error, nullptr);
  if (extras.launch_error) error = std::exchange(extras.launch_error, nullptr);
  const bool launched = std::exchange(extras.launched, false);

  if (const auto host = std::move(extras.host)) {
    end_in_pool(*host, record, std::move(error), launched, on_worker);
    return nullptr;
  }
  std::exception_ptr escaped = record.has_future ? nullptr : std::exchange(error, nullptr);
  record.finish(std::move(error), on_worker);
  return escaped;
}

}  // namespace

void launch_coroutine(pool_core* pool, task_record& record) {
  record_extras& extras = *record.extras_if_any();
  if (pool != nullptr) extras.host = pool->shared_from_this();
  extras.unfinished_parts.store(1, relaxed);
  {
    const task_frame frame(&record, pool);
    extras.launch_error = record.run_body();
  }
  if (auto escaped = finish_part(record, pool != nullptr)) std::rethrow_exception(std::move(escaped));
}

pool_core* coroutine_host(task_record& record) noexcept { return record.extras_if_any()->host.get(); }

void coroutine_started(task_record& record) {
  record_extras& extras = *record.extras_if_any();
  if (extras.host) pool_lock(*extras.host)->live_coroutines.insert(&record);
  extras.launched = true;
  extras.unfinished_parts.fetch_add(1, relaxed);
}

void coroutine_ended(task_record& record, std::exception_ptr error, bool on_worker) {
  record.extras_if_any()->coroutine_error = std::move(error);
  const std::exception_ptr escaped = finish_part(record, on_worker);
  // It ran on a bounded strand, where it is a handler.
  if (const pool_core* pool = this_thread().pool; escaped && on_worker && pool != nullptr) {
    pool->reports.uncaught(escaped);
  }
}

void abandon_coroutines(pool_lock& lock) noexcept {
  pool_core& pool = lock.pool;
  while (!pool.live_coroutines.empty()) {
    record_ptr taken(**pool.live_coroutines.begin());
    pool.live_coroutines.erase(pool.live_coroutines.begin());
    const unlocked gap(lock);
    const record_ptr record = std::move(taken);
    pool.reports.notify(&observer::after_execute, info_of(*record), aborted_error());
    release_holdings(pool, *record);
    pool.drops.abandoned.add_shared();
    record->cut_short(drop_reason::cancelled);
  }
}

}  // namespace millrace::detail
