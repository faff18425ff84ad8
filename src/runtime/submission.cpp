// The ways in for a task.

#include "runtime/backpressure.hpp"
#include "runtime/departure.hpp"
#include "runtime/notifying.hpp"
#include "runtime/permit.hpp"
#include "runtime/preparation.hpp"
#include "runtime/rejection.hpp"
#include "runtime/releasing.hpp"
#include "runtime/thread_context.hpp"
#include "runtime/turns.hpp"
#include "runtime/visit.hpp"
#include "tasks/outcomes.hpp"
#include "tasks/task_locals.hpp"

#include <system_error>
#include <utility>

namespace millrace::detail {
namespace {

/// The slow end of a push. `awaited` says that the submitter may go on to block on the task.
void wake_or_spawn(pool_core& pool, signal_bits bits, bool awaited) noexcept {
  const worker* self = this_worker(pool);
  const bool lone =
      self != nullptr && !awaited &&
      pool.queues().tasks().size() + pool.queues().handlers().size_of_local_queue(self->index) <= 1;
  const bool notify = must_notify(bits, lone);
  const bool may_grow = (bits & signal::grow) != 0;
  if (notify || may_grow) report_job(pool, notify, may_grow ? spawn_cause::backlog : spawn_cause::none);
}

[[gnu::always_inline]] inline bool push_and_notify(pool_core& pool, task& work, bool awaited) {
  if (!pool.queues().try_push_task(work)) return false;
  if (const signal_bits bits = pool.signals(); (bits & (signal::notify | signal::grow)) != 0) {
    wake_or_spawn(pool, bits, awaited);
  }
  return true;
}

bool queue_recorded(pool_core& pool, task& work, task_record& record, submit_mode mode) {
  // A worker that waits for a task that was handed back could claim it although the push then fails.
  if (record.is_coroutine || record.handed_back() || turn_of(&record) != nullptr) return false;
  // So could one that joins a member's group.
  const bool is_in_group = group_of(record) != nullptr;
  if (!record.attach(pool, is_in_group ? task_location::held : task_location::queue)) return false;
  const auto cancellable = record.cancellable ? record_ptr(record) : record_ptr();
  if (!push_and_notify(pool, work, record.has_future && mode != submit_mode::token)) return false;
  if (is_in_group) {
    announce_queued(pool, record);
  } else if (cancellable) {
    remove_if_ended_on_the_way(pool, record);
  }
  return true;
}

/// Queues a prepared task without the pool's lock, if the admission rule plainly allows it.
[[gnu::always_inline]] inline bool queue_quickly(pool_core& pool, task& work, submit_mode mode) {
  if (!may_skip_admission(pool.signals())) return false;
  const pool_visit visit(pool);
  if (pool.measured()) stamp(pool, work);
  if (task_record* record = task_access::record(work)) return queue_recorded(pool, work, *record, mode);
  return push_and_notify(pool, work, false);
}

inline bool needs_preparing(pool_core& pool, const task& work) noexcept {
  const task_record* record = task_access::record(work);
  return pool.measured() || pool.decorator() || pool.queues().fair() != nullptr || may_have_locals() ||
         (record != nullptr && (record->is_coroutine || record->extras_if_any() != nullptr));
}

/// Admits `work`, or says why not and leaves it. `policy`, if given, is set to the one then in force.
drop_reason admit_slowly(pool_core& pool, task& work, rejection_policy* policy, if_saturated then) {
  const auto pin = pool.pin();  // See visit.hpp.
  permit_request request = request_for(pool, work);
  request.then = then;
  permit found = acquire_permit(pool, request, policy);
  if (!found) return found.refusal();
  return found.admit(work) ? drop_reason::none : task_access::record(work)->reason();
}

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

}  // namespace

void submit_task(pool_core& pool, task&& work, submit_mode mode, time_point cancel_at) {
  pool.home().check();
  try {
    if (needs_preparing(pool, work) && !prepare(pool, work)) [[unlikely]] {
      return abort_submission(pool, std::move(work), drop_reason::no_thread, mode);
    }
    if (!queue_quickly(pool, work, mode)) submit_slowly(pool, work, mode, cancel_at);
  } catch (...) {
    fail_submission(pool, std::move(work), std::current_exception());
    if (mode != submit_mode::token) throw;
  }
}

error_code try_submit_task(pool_core& pool, task& work) {
  if (!work) throw_empty_function();
  pool.home().check();
  drop_reason reason = drop_reason::no_thread;
  try {
    if (!needs_preparing(pool, work) || prepare(pool, work)) {
      reason = queue_quickly(pool, work, submit_mode::blocking)
                   ? drop_reason::none
                   : admit_slowly(pool, work, nullptr, if_saturated::gives_up);
    }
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

  pool.home().check();
  const auto pin = pool.pin();
  const task_options none;
  const task_options& options = maker.options != nullptr ? *maker.options : none;
  // Both outlive the permit, which refers to the turn.
  std::unique_ptr<task_turn> turn = make_turn(pool, options, maker.group, maker.is_coroutine);
  task work;
  permit found = [&] {
    try {
      if (has_deadline(options)) pool.deadlines().start();
    } catch (const std::system_error&) {
      return permit(drop_reason::no_thread);
    }
    return acquire_permit(
        pool, {.is_coroutine = maker.is_coroutine, .is_member = maker.group != nullptr, .turn = turn.get()});
  }();
  if (!found) {
    count_rejection(pool, options.tenant);
    return code_of(found.refusal());
  }

  work = maker.make(maker.context);
  try {
    // The deadline thread runs and nobody has the future, so admit() accounts for whatever has ended the
    // task.
    const bool prepared = prepare(pool, work);
    if (turn) task_access::record(work)->extras().turn = std::move(turn);
    if (!prepared || !found.admit(work)) {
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
  pool.home().check();
  const auto pin = pool.pin();
  drop_reason reason = drop_reason::no_thread;
  try {
    if (prepare(pool, work)) {
      reason = queue_quickly(pool, work, submit_mode::blocking)
                   ? drop_reason::none
                   : admit_slowly(pool, work, nullptr, if_saturated::waits);
    }
    if (reason == drop_reason::saturated) {
      return wait_for_room(pool, work, admitted, std::chrono::nanoseconds::max());
    }
  } catch (...) {
    fail_submission(pool, std::move(work), std::current_exception());
    throw;
  }
  if (reason != drop_reason::none) drop_rejected(pool, std::move(work), reason);
  admitted->deliver(code_of(reason));
}

}  // namespace millrace::detail
