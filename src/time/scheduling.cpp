// The way in for a delayed or periodic task.

#include "admission/departure.hpp"
#include "admission/placement.hpp"
#include "admission/preparation.hpp"
#include "admission/rejection.hpp"
#include "tasks/record_extras.hpp"
#include "time/timers.hpp"

#include <stdexcept>
#include <string>
#include <utility>

namespace millrace::detail {
namespace {

std::size_t load_of(const pool_core& pool) noexcept { return pool.delayed.one_shots() + pool.series.size(); }

drop_reason refusal_for(pool_lock& lock, const task_record& record) noexcept {
  if (lock->state() != run_state::running) return drop_reason::shut_down;
  const bool full = load_of(lock.pool) >= lock->schedule_limits.max_scheduled ||
                    (record.is_coroutine && free_coroutine_places(lock) == 0);
  return full ? drop_reason::saturated : drop_reason::none;
}

/// Takes `work`, or says why not and leaves it.
drop_reason enter(pool_core& pool, task& work, time_point due) {
  task_record& record = *task_access::record(work);
  pool_lock lock(pool);
  await_first_worker(lock);
  drop_reason refusal = refusal_for(lock, record);
  if (refusal != drop_reason::none) return refusal;

  const std::size_t count = pool.workers.count();
  if (count < pool.config.core_threads || (pool.workers.live() == 0 && count < pool.config.max_threads)) {
    hire_idle(lock);
    refusal = refusal_for(lock, record);
    if (refusal != drop_reason::none) return refusal;
    if (pool.workers.live() == 0) return drop_reason::no_thread;
  }

  pool.delayed.reserve(load_of(pool) + 1);
  if (record.is_series) {
    record.extras().series->ticket = ++pool.tickets;
    pool.series.emplace(pool.tickets, &record);
  }
  // This cannot fail for a series, whose handle has not been given out yet.
  if (!record.move_in(pool, residence::delay_queue)) return drop_reason::cancelled;
  if (record.is_coroutine) ++pool.coroutines;
  task_access::disown(work);
  push_delayed(lock, record, due);
  tend_timers(lock);
  return drop_reason::none;
}

void schedule_at(pool_core& pool, task& work, time_point due, submit_mode mode) {
  try {
    const drop_reason reason = prepare(pool, work) ? enter(pool, work, due) : drop_reason::no_thread;
    if (reason == drop_reason::none) return;
    abort_submission(pool, std::move(work), reason,
                     reason == drop_reason::cancelled ? submit_mode::token : mode);
  } catch (...) {
    fail_submission(pool, std::move(work), std::current_exception());
    if (mode != submit_mode::token) throw;
  }
}

}  // namespace

void schedule_task(pool_core& pool, task work, due_time due, submit_mode mode) {
  schedule_at(pool, work, after(due.since_epoch ? time_point() : pool.clock.now(), due.length), mode);
}

periodic schedule_series(pool_core& pool, task work, any_duration first, any_duration period, cadence kind,
                         periodic_options options) {
  const char* const argument = kind == cadence::fixed_rate ? "period" : "delay";
  auto plan = std::make_unique<series_plan>();
  plan->period = period.checked(argument);
  if (plan->period.count() == 0) {
    throw std::invalid_argument(std::string("millrace: ") + argument + " must be positive");
  }
  plan->kind = kind;
  plan->missed = options.missed;
  plan->continue_after_error = options.continue_after_error;
  const time_point due = after(pool.clock.now(), first.checked("first"));
  plan->set_next(due);

  task_record& record = *task_access::record(work);
  record.extras().options.name = std::move(options.name);
  record.extras().series = std::move(plan);
  record.is_series = true;
  periodic handle(record);
  schedule_at(pool, work, due, submit_mode::blocking);
  return handle;
}

}  // namespace millrace::detail
