// The way in for a delayed or periodic task.

#include "runtime/calendar.hpp"
#include "runtime/departure.hpp"
#include "runtime/permit.hpp"
#include "runtime/preparation.hpp"
#include "runtime/rejection.hpp"
#include "runtime/series.hpp"
#include "runtime/spawning.hpp"
#include "runtime/thread_context.hpp"
#include "tasks/record_extras.hpp"

#include <optional>
#include <stdexcept>
#include <string>
#include <utility>

namespace millrace::detail {
namespace {

/// Takes `work`, or says why not and leaves it.
drop_reason enter(pool_core& pool, task& work, time_point due, std::optional<wall_time> wall_due) {
  if (wall_due && !prepare_for_wall_time(pool, *task_access::record(work))) return drop_reason::no_thread;
  const bool may_wait = !this_thread().in_thread_factory;
  std::optional<pending_worker> spawned;  // Held back until the task is in, or it might retire first.
  for (backoff patience;;) {
    const admission_result answer = pool.update([&](scheduler& state) {
      return state.schedule(work, due, wall_due, pool, may_wait, spawned.has_value());
    });
    if (answer.verdict == admission::queue) return work ? drop_reason::cancelled : drop_reason::none;
    if (is_refusal(answer.verdict)) return refusal_of(answer.verdict);
    if (answer.verdict == admission::retry) {
      patience.wait();
    } else {
      spawned.emplace(spawn(pool, answer.spawn, spawn_as::idle));
    }
  }
}

/// With a `wall_due`, `due` is `never`.
void schedule_at(pool_core& pool, task& work, time_point due, submit_mode mode,
                 std::optional<wall_time> wall_due = std::nullopt) {
  pool.home().check();
  const auto pin = pool.pin();  // See visit.hpp.
  try {
    // A `task` that was handed back brings its options along.
    const record_extras* extras = task_access::record(work)->extras_if_any();
    if (extras != nullptr && !extras->options.key.empty()) check_schedulable(extras->options);
    const drop_reason reason =
        prepare(pool, work, due) ? enter(pool, work, due, wall_due) : drop_reason::no_thread;
    if (reason == drop_reason::none) return;
    abort_submission(pool, std::move(work), reason,
                     reason == drop_reason::cancelled ? submit_mode::token : mode);
  } catch (...) {
    fail_submission(pool, std::move(work), std::current_exception());
    if (mode != submit_mode::token) throw;
  }
}

periodic make_periodic(const task& work, std::unique_ptr<series_plan> plan, std::string name) {
  task_record& record = *task_access::record(work);
  record.extras().options.name = std::move(name);
  record.extras().series = std::move(plan);
  record.is_series = true;
  return periodic(record);
}

}  // namespace

void check_schedulable(const task_options& options) {
  if (!options.key.empty()) throw std::invalid_argument("millrace: a scheduled task cannot have a key");
  if (!options.tenant.empty()) throw std::invalid_argument("millrace: a scheduled task cannot have a tenant");
}

void schedule_task(pool_core& pool, task work, due_time due, submit_mode mode) {
  if (due.on_wall_clock) return schedule_at(pool, work, never, mode, wall_after({}, due.length));
  schedule_at(pool, work, after(due.since_epoch ? time_point() : pool.clock().now(), due.length), mode);
}

periodic schedule_series(pool_core& pool, task work, any_duration first, any_duration period, cadence kind,
                         periodic_options options) {
  const auto length = positive_length(period, kind == cadence::fixed_rate ? "period" : "delay");
  auto plan = std::make_unique<series_plan>(kind, length, options, pool.weak_from_this());
  const time_point due = after(pool.clock().now(), first.checked("first"));
  plan->set_next(due);

  periodic handle = make_periodic(work, std::move(plan), std::move(options.name));
  schedule_at(pool, work, due, submit_mode::blocking);
  return handle;
}

periodic schedule_by_trigger(pool_core& pool, task work, trigger next_time, periodic_options options) {
  if (!next_time) throw std::invalid_argument("millrace: the trigger is empty");
  pool.home().check();
  const std::optional<wall_time> first = ask_trigger(next_time, pool.clock().wall_now());
  auto plan = std::make_unique<series_plan>(cadence::by_trigger, std::chrono::nanoseconds::zero(), options,
                                            pool.weak_from_this());
  plan->next_time = std::move(next_time);
  plan->exchange_next_wall_time(first);

  periodic handle = make_periodic(work, std::move(plan), std::move(options.name));
  // A closed pool refuses even a series that has no run. Otherwise destroying `work` ends that.
  if (first || pool.published().state() != run_state::running) {
    schedule_at(pool, work, never, submit_mode::blocking, first);
  }
  return handle;
}

}  // namespace millrace::detail
