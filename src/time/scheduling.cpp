// Submission of delayed and periodic tasks.

#include "base/scope_exit.hpp"
#include "core/pool/admission.hpp"
#include "core/pool/dropping.hpp"
#include "core/pool/permits.hpp"
#include "core/pool/preparing.hpp"
#include "core/pool/rejection.hpp"
#include "time/periodic_task.hpp"
#include "time/scheduled_tasks.hpp"

#include <chrono>
#include <exception>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

namespace millrace::detail {
namespace {

/// Takes `work`, or leaves it with the caller and returns the reason.
drop_reason enter(pool_core& pool, task& work, time_point due, std::optional<wall_time> wall_due) {
  auto& scheduled = service_of<scheduled_tasks>(pool);
  try {
    if (wall_due) scheduled.start_wall_thread();
  } catch (const std::system_error&) {
    return drop_reason::no_thread;
  }

  const bool may_wait = !this_thread().in_thread_factory;
  std::optional<pending_worker> spawned;  // Held until the task is in, or the worker might retire first.
  for (backoff pause;;) {
    const admission_result answer = pool.update([&](scheduler& state) {
      return scheduled.schedule(state, work, due, wall_due, may_wait, spawned.has_value());
    });
    if (answer.verdict == admission::queue) return work ? drop_reason::cancelled : drop_reason::none;
    if (is_refusal(answer.verdict)) return refusal_of(answer.verdict);
    if (answer.verdict == admission::retry) {
      pause.wait();
    } else {
      spawned.emplace(spawn(pool, answer.spawn, spawn_as::idle));
    }
  }
}

/// As enter(), for a task that may need permits, which it keeps until it ends.
drop_reason pass_gates_and_enter(pool_core& pool, task& work, time_point due,
                                 std::optional<wall_time> wall_due) {
  permit_set* permits = permits_of(task_access::record(work));
  if (permits != nullptr && !try_acquire_now(pool, *permits, false)) {
    return pool.published().state() == run_state::running ? drop_reason::saturated : drop_reason::shut_down;
  }
  const scope_exit undo([&] {
    if (permits != nullptr && work) release_permits(pool, *permits);
  });
  return enter(pool, work, due, wall_due);
}

/// With a `wall_due`, `due` is `never`.
void schedule_at(pool_core& pool, task& work, time_point due, submit_mode mode,
                 std::optional<wall_time> wall_due = std::nullopt) {
  pool.process().check();
  const auto pin = pool.pin();  // See use_guard.hpp.
  try {
    // A `task` that was handed back brings its options along.
    const record_extras* extras = task_access::record(work)->extras_if_any();
    if (extras != nullptr && !extras->options.key.empty()) check_schedulable(extras->options);
    const drop_reason reason =
        prepare(pool, work, due) ? pass_gates_and_enter(pool, work, due, wall_due) : drop_reason::no_thread;
    if (reason == drop_reason::none) return;
    abort_submission(pool, std::move(work), reason,
                     reason == drop_reason::cancelled ? submit_mode::token : mode);
  } catch (...) {
    fail_submission(pool, std::move(work), std::current_exception());
    if (mode != submit_mode::token) throw;
  }
}

periodic make_periodic(const task& work, std::unique_ptr<periodic_plan> plan, std::string name) {
  task_record& record = *task_access::record(work);
  record.extras().options.name = std::move(name);
  record.extras().add(std::move(plan));
  record.is_repeating = true;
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

periodic schedule_periodic(pool_core& pool, task work, any_duration first, any_duration period, cadence kind,
                           periodic_options options) {
  const auto length = positive_length(period, kind == cadence::fixed_rate ? "period" : "delay");
  auto plan = std::make_unique<periodic_task>(kind, length, options, pool);
  const time_point due = after(pool.clock().now(), first.checked("first"));
  plan->set_next(due);

  periodic handle = make_periodic(work, std::move(plan), std::move(options.name));
  schedule_at(pool, work, due, submit_mode::blocking);
  return handle;
}

periodic schedule_by_trigger(pool_core& pool, task work, trigger next_time, periodic_options options) {
  if (!next_time) throw std::invalid_argument("millrace: the trigger is empty");
  pool.process().check();
  auto plan =
      std::make_unique<periodic_task>(cadence::by_trigger, std::chrono::nanoseconds::zero(), options, pool);
  plan->cover_until(pool.clock().wall_now(), pool.clock().now());
  const std::optional<wall_time> first = ask_trigger(next_time, plan->covered_until);
  plan->next_time = std::move(next_time);
  plan->exchange_next_wall_time(first);

  periodic handle = make_periodic(work, std::move(plan), std::move(options.name));
  // A closed pool refuses even a task with no first run. In an open pool, destroying `work` ends that task.
  if (first || pool.published().state() != run_state::running) {
    schedule_at(pool, work, never, submit_mode::blocking, first);
  }
  return handle;
}

}  // namespace millrace::detail
