#include "runtime/series.hpp"

#include "runtime/calendar.hpp"
#include "runtime/departure.hpp"
#include "tasks/record_extras.hpp"
#include "tasks/task_frame.hpp"
#include "tasks/uncaught.hpp"
#include "wait/task_wait.hpp"

#include <millrace/periodic.hpp>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <utility>

namespace millrace {
namespace detail {
namespace {

/// False if the series is over. An exception from the trigger goes to `error`.
bool plan_by_trigger(pool_core& pool, task_record& record, std::exception_ptr& error) noexcept {
  if (record.stop_requested()) return false;
  series_plan& plan = plan_of(record);
  const task_frame inside(&record, &pool);  // The trigger may destroy the series' scoped_periodic.
  try {
    const std::optional<wall_time> next = ask_trigger(plan.next_time, plan.covered_until);
    plan.exchange_next_wall_time(next);
    return next.has_value();
  } catch (...) {
    error = caught_exception();
  }
  pool.report(error);
  return false;
}

}  // namespace

std::chrono::nanoseconds positive_length(any_duration length, const char* argument) {
  const std::chrono::nanoseconds checked = length.checked(argument);
  if (checked.count() == 0)
    throw std::invalid_argument(std::string("millrace: ") + argument + " must be positive");
  return checked;
}

void plan_next_run(const pool_core& pool, task_record& record, time_point due) noexcept {
  series_plan& plan = plan_of(record);
  if (plan.kind == cadence::fixed_rate) return plan.count_from_due(due, pool.clock().now());
  if (plan.kind == cadence::fixed_delay) return plan.count_from(never);
  // Not before its own time, so that a jump back repeats nothing.
  plan.covered_until = std::max(*plan.exchange_next_wall_time(std::nullopt), pool.clock().wall_now());
}

void end_run(pool_core& pool, task_record& record, std::exception_ptr error) noexcept {
  series_plan& plan = plan_of(record);
  if (error) {
    const task_frame inside(&record, &pool);  // `on_uncaught` may destroy the series' scoped_periodic.
    pool.report(error);
  }
  if (plan.continue_after_error) error = nullptr;
  if (plan.kind == cadence::fixed_delay) plan.count_from(pool.clock().now());
  const bool goes_on = !error && (plan.kind != cadence::by_trigger || plan_by_trigger(pool, record, error));
  plan.runs.fetch_add(1);

  if (goes_on && pool.update([&](scheduler& state) { return state.reschedule(record); })) return;
  release_resources(pool, record);
  pool.reports().guard([&] { record.finish(std::move(error), false); });
}

}  // namespace detail

bool periodic::cancel() noexcept { return record_ && record_->cancel(); }

std::uint64_t periodic::runs() const noexcept { return record_ ? detail::plan_of(*record_).runs.load() : 0; }

std::optional<time_point> periodic::next_run() const noexcept {
  if (!record_ || record_->ready()) return std::nullopt;
  const detail::series_plan& plan = detail::plan_of(*record_);
  time_point next = plan.next();
  if (const std::optional<wall_time> due = plan.next_wall_time()) {
    if (const auto pool = plan.pool.lock()) next = pool->clock().time_of(*due);
  }
  return next != detail::never ? std::optional(next) : std::nullopt;
}

std::optional<wall_time> periodic::next_wall_time() const noexcept {
  return record_ && !record_->ready() ? detail::plan_of(*record_).next_wall_time() : std::nullopt;
}

void periodic::set_period(any_duration period) const {
  const std::chrono::nanoseconds length = detail::positive_length(period, "period");
  if (!record_) return;
  const detail::series_plan& plan = detail::plan_of(*record_);
  if (plan.kind == detail::cadence::by_trigger) {
    throw std::logic_error("millrace: a series that follows a trigger has no period");
  }
  const auto pool = plan.pool.lock();
  if (!pool || record_->ready()) return;
  pool->home().check();
  pool->update([&](detail::scheduler& state) { state.set_period(*record_, length); });
}

future<void> periodic::finished() const {
  if (!record_) detail::throw_no_state();
  return detail::future_access::of<void>(*record_);
}

void periodic::cancel_and_wait() noexcept {
  if (!record_ || record_->left_in_parent()) return;
  record_->cancel();
  if (!record_->running_here()) detail::wait_for_last_run(*record_);
}

}  // namespace millrace
