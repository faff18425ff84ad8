#include "time/periodic_task.hpp"

#include "core/task/identity.hpp"
#include "time/scheduled_tasks.hpp"

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>

namespace millrace {
namespace detail {

std::chrono::nanoseconds positive_length(any_duration length, const char* argument) {
  const std::chrono::nanoseconds checked = length.checked(argument);
  if (checked.count() == 0)
    throw std::invalid_argument(std::string("millrace: ") + argument + " must be positive");
  return checked;
}

std::optional<wall_time> ask_trigger(const trigger& next_time, wall_time after) {
  const std::optional<wall_time> next = next_time(after);
  // The task would run again at once, for ever.
  if (next && *next <= after) {
    throw std::invalid_argument("millrace: a trigger must return a time later than the one it is given");
  }
  return next;
}

bool periodic_task::fell_due(time_point due, const task_owner& owner) noexcept {
  if (timing == cadence::fixed_rate) count_from_due(due, owner.clock().now());
  if (timing == cadence::fixed_delay) count_from(never);
  if (timing != cadence::by_trigger) return true;
  const std::optional<wall_time> planned = exchange_next_wall_time(std::nullopt);
  if (is_misplanned) return false;
  // Never earlier than the run's own due time, so that a backward jump of the clock repeats no run.
  cover_until(std::max(*planned, owner.clock().wall_now()), owner.clock().now());
  return true;
}

/// Returns false if there is no next run. An exception from the trigger goes to `error`.
bool periodic_task::plan_by_trigger(task_record& record, task_owner& owner,
                                    std::exception_ptr& error) noexcept {
  if (record.stop_requested()) return false;
  const task_frame inside(&record, &owner);  // The trigger may destroy this task's scoped_periodic.
  try {
    const std::optional<wall_time> due = ask_trigger(next_time, covered_until);
    exchange_next_wall_time(due);
    return due.has_value();
  } catch (...) {
    error = caught_exception();
  }
  history.failed(error, true);
  owner.report(error, identity_of(record));
  return false;
}

bool periodic_task::run_ended(task_record& record, task_owner& owner, std::exception_ptr& error) noexcept {
  if (error) {
    const task_frame inside(&record, &owner);  // `on_uncaught` may destroy this task's scoped_periodic.
    owner.report(error, identity_of(record));
  }
  if (!is_misplanned)
    error ? history.failed(error, !continue_after_error) : history.succeeded(owner.clock().wall_now());
  if (continue_after_error) error = nullptr;
  if (timing == cadence::fixed_delay) count_from(owner.clock().now());
  const bool goes_on = !error && (timing != cadence::by_trigger || plan_by_trigger(record, owner, error));
  if (!std::exchange(is_misplanned, false)) runs.fetch_add(1);

  pool_core& host = pool_core::of(owner);
  return goes_on && host.update([&](scheduler& state) {
    return service_of<scheduled_tasks>(host).reschedule(state, record);
  });
}

void periodic_task::left_pool(task_record& record, task_owner& owner) noexcept {
  pool_core& host = pool_core::of(owner);
  host.update([&](scheduler& /*state*/) { service_of<scheduled_tasks>(host).forget_periodic(record); });
  set_next(never);
}

}  // namespace detail

bool periodic::cancel() noexcept { return record_ && record_->cancel(); }

std::uint64_t periodic::runs() const noexcept { return record_ ? detail::plan_of(*record_).runs.load() : 0; }

std::optional<time_point> periodic::next_run() const noexcept {
  if (!record_ || record_->ready()) return std::nullopt;
  const detail::periodic_plan& plan = detail::plan_of(*record_);
  time_point next = plan.next_due();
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
  const detail::periodic_plan& plan = detail::plan_of(*record_);
  if (plan.timing == detail::cadence::by_trigger) {
    throw std::logic_error("millrace: a series that follows a trigger has no period");
  }
  const auto pool = plan.pool.lock();
  if (!pool || record_->ready()) return;
  pool->process().check();
  pool->update([&](detail::scheduler& state) {
    detail::service_of<detail::scheduled_tasks>(*pool).set_period(state, *record_, length);
  });
}

future<void> periodic::finished() const {
  if (!record_) detail::throw_no_state();
  return detail::future_access::of<void>(*record_);
}

}  // namespace millrace
