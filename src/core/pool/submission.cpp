// The ways in for a task. Each calls prepare(), and then queue_quickly(). If that does not take the task,
// admit_slowly() asks the scheduler. They differ in what follows a refusal: submit_task() calls reject(),
// try_submit_task() returns it, and submit_when_room() waits.

#include "core/pool/submission.hpp"

#include "core/pool/admission.hpp"
#include "core/pool/backpressure.hpp"
#include "core/pool/dropping.hpp"
#include "core/pool/permits.hpp"
#include "core/pool/preparing.hpp"
#include "core/pool/rejection.hpp"
#include "core/pool/use_guard.hpp"
#include "core/task/outcomes.hpp"

#include <chrono>
#include <concepts>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>

namespace millrace::detail {
namespace {

bool queue_recorded(pool_core& pool, task& work, task_record& record) {
  if (fifo_queue* fifo = pool.queues().fifo_tasks()) return record.try_push(pool, *fifo, work, false);

  const record_ptr in_transit = record.is_exposed ? &record : nullptr;
  if (!record.attach(pool, in_transit ? task_location::in_transit : task_location::queue)) return false;
  if (!pool.queues().try_push_task(work)) return false;
  if (in_transit) record.announce_queued(pool);
  return true;
}

/// Admission without the pool's lock. It counts on no idle worker, so it admits only what the scheduler
/// would, and a refusal means that the scheduler must be asked. `permits` may be null.
reservation reserve_quickly(pool_core& pool, permit_set* permits, wake_rule wakes) noexcept {
  held_tasks& held = pool.held();
  run_queue& queue = pool.queues().tasks();
  try {
    if (permits != nullptr ? permits->try_acquire(queue, held.queue_limit()) : queue.try_reserve(0)) {
      return {pool, permits, admission::queue, wakes};
    }
    if (permits == nullptr) return reservation(drop_reason::saturated);

    const std::lock_guard lock(held);
    held_tasks::bind(*permits);
    if (held.decide(*permits, 0, false).refused_by == no_limit && queue.try_reserve(0)) {
      return {pool, permits, held.enter(*permits) ? admission::queue : admission::hold, wakes};
    }
    held.unbind_all(*permits);
  } catch (const std::bad_alloc&) {
    // Ignored: the scheduler refuses it.
  }
  return reservation(drop_reason::saturated);
}

/// Queues a prepared task without the pool's lock, if the admission rule plainly allows it.
[[gnu::always_inline]] inline bool queue_quickly(pool_core& pool, task& work, submit_mode mode) {
  if (!may_skip_admission(pool.signals())) return false;
  const use_guard in_use(pool);
  task_record* record = task_access::record(work);
  const bool may_be_awaited = record != nullptr && record->has_future && mode != submit_mode::token;
  const wake_rule wakes = may_be_awaited ? wake_rule::if_asleep : wake_rule::unless_lone;
  if (permit_set* permits = permits_of(record)) {
    reservation found = reserve_quickly(pool, permits, wakes);
    return found && found.send_or_expire(work);
  }

  if (pool.measured()) stamp(pool, work);
  if (!(record != nullptr ? queue_recorded(pool, work, *record) : pool.queues().try_push_task(work)))
    return false;
  notify_of_task(pool, wakes);
  return true;
}

reservation reserve_before_making(pool_core& pool, const admission_request& request) noexcept {
  if (may_skip_admission(pool.signals())) {
    if (reservation found = reserve_quickly(pool, request.permits, wake_rule::unless_lone)) return found;
  }
  return reserve(pool, request);
}

/// As prepare(), which most tasks need little or nothing of.
[[gnu::always_inline]] inline bool prepare_quickly(pool_core& pool, task& work) {
  if (pool.decorator() || pool.gates_every_task() || inheritable_scopes() != 0) return prepare(pool, work);
  if (const task_record* record = task_access::record(work))
    return (!pool.measured() && record->extras_if_any() == nullptr) || prepare(pool, work);
  if (pool.instrumented()) [[unlikely]]
    prepare_plain(pool, work);
  return true;
}

/// Admits `work`, or says why not and leaves it. `policy`, if given, is set to the one then in force.
drop_reason admit_slowly(pool_core& pool, task& work, rejection_policy* policy, if_saturated then) {
  const auto pin = pool.pin();  // See use_guard.hpp.
  admission_request request = request_for(pool, work);
  request.then = then;
  reservation found = reserve(pool, request, policy);
  if (!found) return found.refusal();
  return found.send_or_expire(work) ? drop_reason::none : task_access::record(work)->reason();
}

/// For a submitter that handles a refusal itself, and so applies no policy.
drop_reason prepare_and_admit(pool_core& pool, task& work, if_saturated then) {
  if (!prepare_quickly(pool, work)) return drop_reason::no_thread;
  if (queue_quickly(pool, work, submit_mode::blocking)) return drop_reason::none;
  return admit_slowly(pool, work, nullptr, then);
}

/// Whether the task was cancelled or expired on its way in, and not refused.
bool has_ended(drop_reason reason) noexcept {
  return reason != drop_reason::saturated && reason != drop_reason::shut_down &&
         reason != drop_reason::no_thread;
}

void submit_slowly(pool_core& pool, task& work, submit_mode mode, time_point cancel_at) {
  const auto pin = pool.pin();
  rejection_policy policy;
  const bool may_wait =
      mode == submit_mode::token || (mode != submit_mode::posting && this_worker(pool) == nullptr);
  const drop_reason reason =
      admit_slowly(pool, work, &policy, may_wait ? if_saturated::follows_policy : if_saturated::gives_up);
  if (reason == drop_reason::none) return;
  // A task that was cancelled on its way here needs no room, and must evict nothing.
  task_record* record = task_access::record(work);
  if (reason == drop_reason::saturated && record != nullptr && record->reason() == drop_reason::cancelled) {
    return drop_rejected(pool, std::move(work), drop_reason::cancelled);
  }
  if (has_ended(reason)) return drop_rejected(pool, std::move(work), reason);
  reject(pool, work, reason, mode, policy, cancel_at);
}

/// `take_quickly` is offered the prepared task first.
[[gnu::always_inline]] inline void submit(pool_core& pool, task& work, submit_mode mode, time_point cancel_at,
                                          std::predicate auto take_quickly) {
  pool.process().check();
  try {
    if (!prepare_quickly(pool, work)) [[unlikely]] {
      // Its deadline needs the timer thread, which could not be started.
      return abort_submission(pool, std::move(work), drop_reason::no_thread, mode);
    }
    if (!take_quickly() && !queue_quickly(pool, work, mode)) submit_slowly(pool, work, mode, cancel_at);
  } catch (...) {
    fail_submission(pool, std::move(work), std::current_exception());
    if (mode != submit_mode::token) throw;
  }
}

}  // namespace

void submit_task(pool_core& pool, task&& work, submit_mode mode, time_point cancel_at) {
  submit(pool, work, mode, cancel_at, [] { return false; });
}

void launch_or_submit(pool_core& pool, task&& work) {
  submit(pool, work, submit_mode::posting, never, [&] {
    return reason_to_drop(*task_access::record(work)) == drop_reason::none &&
           try_launch_in_caller(pool, work);
  });
}

error_code try_submit_task(pool_core& pool, task& work) {
  if (!work) throw_empty_function();
  pool.process().check();
  drop_reason reason = drop_reason::none;
  try {
    reason = prepare_and_admit(pool, work, if_saturated::gives_up);
  } catch (...) {
    fail_submission(pool, std::move(work), std::current_exception());
    throw;
  }
  if (reason == drop_reason::none) return {};
  return_rejected(pool, work, reason);
  return code_of(reason);
}

error_code try_submit_task(pool_core& pool, task_maker maker) {
  if (pool.decorator()) {
    task work = maker.make(maker.context);
    return try_submit_task(pool, work);
  }

  pool.process().check();
  const auto pin = pool.pin();
  const task_options none;
  const task_options& options = maker.options != nullptr ? *maker.options : none;
  // Both outlive the reservation, which refers to the permits.
  std::unique_ptr<permit_set> permits = make_permits(pool, {options, maker.is_resumable}, maker.own_gate);
  task work;
  reservation found = start_timers_for(pool, options)
                          ? reserve_before_making(pool, {.outlasts_shutdown = maker.outlasts_shutdown,
                                                         .permits = permits.get()})
                          : reservation(drop_reason::no_thread);
  if (!found) {
    count_rejection(pool, &options);
    return code_of(found.refusal());
  }

  work = maker.make(maker.context);
  try {
    // Only a timer, a stop token or a supervisor can have ended the task, and send_or_expire() accepts those.
    const bool prepared = prepare(pool, work);
    if (permits) task_access::record(work)->extras().permits = std::move(permits);
    if (!prepared || !found.send_or_expire(work)) {
      found.release();
      drop_rejected(pool, std::move(work), drop_reason::expired);
    }
  } catch (...) {
    found.release();
    fail_submission(pool, std::move(work), std::current_exception());
    throw;
  }
  return {};
}

void submit_when_room(pool_core& pool, task work, const std::shared_ptr<completion_callback>& admitted) {
  pool.process().check();
  const auto pin = pool.pin();
  drop_reason reason = drop_reason::none;
  try {
    reason = prepare_and_admit(pool, work, if_saturated::waits);
    if (reason == drop_reason::saturated) {
      return wait_for_room(pool, work, admitted, std::chrono::nanoseconds::max());
    }
  } catch (...) {
    fail_submission(pool, std::move(work), std::current_exception());
    throw;
  }
  if (reason != drop_reason::none) return reject_waiter(pool, {std::move(work), admitted, {}}, reason);
  admitted->deliver({});
}

}  // namespace millrace::detail
