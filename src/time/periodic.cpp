#include <millrace/periodic.hpp>

#include "admission/departure.hpp"
#include "tasks/record_extras.hpp"
#include "time/timers.hpp"
#include "workers/thread_context.hpp"

#include <utility>

namespace millrace {
namespace detail {
namespace {

series_plan& plan_of(const task_record& record) noexcept { return *record.extras_if_any()->series; }

}  // namespace

void plan_next_run(const pool_core& pool, task_record& record, time_point due) noexcept {
  series_plan& plan = plan_of(record);
  if (plan.kind == cadence::fixed_delay) return plan.set_next(never);
  if (plan.missed == missed_runs::coalesce) due += (pool.clock.now() - due) / plan.period * plan.period;
  plan.set_next(after(due, plan.period));
}

bool end_run(pool_core& pool, task_record& record, std::exception_ptr error) noexcept {
  series_plan& plan = plan_of(record);
  if (error) {
    const task_frame inside(&record, &pool);  // `on_uncaught` may destroy the series' scoped_periodic.
    pool.reports.uncaught(error);
  }
  if (plan.continue_after_error) error = nullptr;
  if (plan.kind == cadence::fixed_delay) plan.set_next(after(pool.clock.now(), plan.period));
  plan.runs.fetch_add(1);

  if (!error) {
    pool_lock lock(pool);
    const bool reachable = plan.next() != never || pool.state() == run_state::running;
    if (reachable && allows_series(lock) && record.rearm()) {
      record.retain();
      push_delayed(lock, record, plan.next());
      // A worker that has just run a due task is about to look at the timers itself.
      if (record.is_coroutine) tend_timers(lock);
      return true;
    }
  }
  release_holdings(pool, record);
  pool.reports.guard([&] { record.finish(std::move(error), false); });
  return true;
}

void forget_series(pool_core& pool, task_record& record) noexcept {
  pool_lock(pool)->series.erase(plan_of(record).ticket);
  plan_of(record).set_next(never);
}

}  // namespace detail

bool periodic::cancel() noexcept { return record_ && record_->cancel(); }

std::uint64_t periodic::runs() const noexcept { return record_ ? detail::plan_of(*record_).runs.load() : 0; }

std::optional<time_point> periodic::next_run() const noexcept {
  const time_point next = record_ && !record_->ready() ? detail::plan_of(*record_).next() : detail::never;
  return next != detail::never ? std::optional(next) : std::nullopt;
}

future<void> periodic::finished() const {
  if (!record_) detail::throw_no_state();
  return detail::future_access::of<void>(*record_);
}

void periodic::cancel_and_wait() noexcept {
  if (!record_) return;
  record_->cancel();
  if (!record_->running_here()) record_->wait_until(detail::never);
}

}  // namespace millrace
