#include "core/pool/rejection.hpp"

#include "base/scope_exit.hpp"
#include "core/gates/enclosing_permits.hpp"
#include "core/pool/admission.hpp"
#include "core/pool/backpressure.hpp"
#include "core/pool/dropping.hpp"
#include "core/pool/outstanding_work.hpp"
#include "core/pool/permits.hpp"
#include "core/pool/preparing.hpp"
#include "core/task/nesting.hpp"
#include "core/task/running.hpp"
#include "core/task/supervision.hpp"

#include <chrono>
#include <exception>
#include <system_error>
#include <utility>

namespace millrace {
namespace detail {
namespace {

/// Whether a thread that blocked for room would be waiting for itself.
bool must_not_block(const pool_core& pool) noexcept {
  if (this_worker(pool) != nullptr || this_thread().admitting_to == &pool) return true;
  // The room may be filled by tasks that wait for a permit which a caller-run task on this stack holds.
  const auto is_caller_run = [&pool](const permit& claim) { return claim.task->caller_runs_for == &pool; };
  return find_enclosing_permit(is_caller_run) != nullptr;
}

bool waits_without_thread(submit_mode mode) noexcept {
  return mode == submit_mode::token || mode == submit_mode::batch;
}

/// The policy that actually applies, given how the task was submitted and why it was refused.
rejection_kind effective_kind(const pool_core& pool, rejection_kind kind, drop_reason reason,
                              submit_mode mode) noexcept {
  const bool saturated = reason == drop_reason::saturated;
  if (kind == rejection_kind::discard_oldest && !saturated) return rejection_kind::discard;
  if (kind != rejection_kind::caller_runs && kind != rejection_kind::wait) return kind;
  if (!saturated || mode == submit_mode::posting) return rejection_kind::abort;
  if (waits_without_thread(mode)) return rejection_kind::wait;
  return must_not_block(pool) ? rejection_kind::caller_runs : kind;
}

/// Drops a task without telling its submitter.
void discard(pool_core& pool, task work, drop_reason reason) noexcept {
  if (const task_record* record = task_access::record(work)) report_loss(*record, reason, pool.describe());
  drop_rejected(pool, std::move(work), reason);
}

bool has_gate(const task_record& record, bool gate_rules::* rule) noexcept {
  const permit_set* permits = permits_of(&record);
  return permits != nullptr &&
         permits->find([rule](const permit& claim) { return claim.source.rules.*rule; }) != nullptr;
}

/// Waits for room instead, when `caller_runs` applies but the task may not run yet.
void wait_instead(pool_core& pool, task& work, task_record& of_work, time_point cancel_at) {
  constexpr auto no_timeout = std::chrono::nanoseconds::max();
  if (!must_not_block(pool)) return pool.block_for_room(work, no_timeout, cancel_at);
  const record_ptr record(&of_work);
  // The submitter goes on as if the task had run, so a shutdown must not lose the task.
  wait_for_room(pool, work, nullptr, no_timeout, has_gate(*record, &gate_rules::holds_back));
  // Nothing else would tell the submitter that there are `max_waiters` already.
  if (!record->has_future && !record->is_resumable && record->reason() == drop_reason::saturated) {
    std::rethrow_exception(error_of(drop_reason::saturated, pool.describe()));
  }
}

/// Takes the permits for running the task in its submitter. Returns false if a limit does not allow that now.
bool acquire_in_caller(pool_core& pool, task_record& record) noexcept {
  permit_set* permits = permits_of(&record);
  if (permits == nullptr) return true;
  if (!try_acquire_now(pool, *permits, true)) return false;
  if (has_gate(record, &gate_rules::holds_back)) permits->caller_runs_for = &pool;
  start_using(pool, *permits, false);
  return true;
}

void run_to_end_in_caller(pool_core& pool, task work) {
  task_record* record = task_access::record(work);
  // Release only after the run, so that the task's deadlines stay set and a timeout still reaches it.
  const scope_exit leave_pool([&pool, kept = record != nullptr ? record_ptr(record) : record_ptr()] {
    if (kept) release_resources(pool, *kept);
  });
  if (record != nullptr && !(record->detach(drop_reason::saturated, nullptr) && record->claim())) {
    return drop_rejected(pool, std::move(work), record->reason());
  }
  count_rejection(pool, work);
  pool.drops().ran_in_caller.add_shared();
  if (record == nullptr) {
    const task_frame apart_from_submitter(nullptr, nullptr, frame_role::runs_body);
    return work();
  }
  show_as_holder(*record);
  run_claimed_detached(*record, false);
}

void run_now(pool_core& pool, task work, time_point cancel_at) {
  task_record* record = task_access::record(work);
  // The caller cannot wait for a resumable task, as it may be the worker that the task needs.
  if (record != nullptr && record->is_resumable) {
    if (!try_launch_in_caller(pool, work)) wait_instead(pool, work, *record, cancel_at);
    return;
  }
  if (record != nullptr && !acquire_in_caller(pool, *record))
    return wait_instead(pool, work, *record, cancel_at);
  run_to_end_in_caller(pool, std::move(work));
}

/// `caller_runs` for a task of a batch with a timeout. The batch waits without running its tasks, so the task
/// cannot be deferred. This thread is busy running it, so the timer thread requests the stop at `cancel_at`.
void run_for_timed_batch(pool_core& pool, task work, task_record& timed, time_point cancel_at) {
  if (!nested_run::fits()) {
    drop_rejected(pool, std::move(work), drop_reason::cancelled);
    std::rethrow_exception(nested_run::too_deep());
  }
  alarm_ptr timeout;
  const scope_exit cancel_timeout([&] { pool.timers().cancel(timeout); });
  const record_ptr record(&timed);
  try {
    timeout = pool.timers().set_alarm(cancel_at, [record] { record->request_stop(); });
  } catch (const std::system_error&) {
    // Ignored: with no thread to spare, running it to its end is better than refusing it.
  }
  const caller_run running;
  run_now(pool, std::move(work), cancel_at);
}

void run_in_caller(pool_core& pool, task work, time_point cancel_at) {
  task_record* record = task_access::record(work);
  if (record != nullptr && cancel_at != never)
    return run_for_timed_batch(pool, std::move(work), *record, cancel_at);
  if (!caller_run::must_defer()) {
    const caller_run running;
    return run_now(pool, std::move(work), cancel_at);
  }
  // A later task under the same limit could overtake a deferred one.
  if (record != nullptr && has_gate(*record, &gate_rules::keeps_order))
    return wait_instead(pool, work, *record, cancel_at);
  if (record != nullptr) record->detach(drop_reason::saturated, nullptr);
  caller_run::defer(record, [owner = pool.shared_from_this(), later = std::move(work)]() mutable {
    owner->reports().guard([&] { run_now(*owner, std::move(later), never); });
  });
}

bool is_behind_producer(pool_core& pool, permit_set* permits) {
  if (permits == nullptr || !pool.signalled(signal::waiters)) return false;
  const std::lock_guard lock(pool.held());
  return pool.held().is_behind_producer(*permits);
}

void replace_oldest(pool_core& pool, task& work) {
  // Drop the victim last, so that its destructor and the observers find the queue consistent.
  task evicted;
  const scope_exit drop_victim([&] {
    if (evicted) drop_accepted(pool, std::move(evicted), drop_reason::evicted);
  });

  const admission_request request = request_for(pool, work);
  if (is_behind_producer(pool, request.permits)) {
    // The room goes to the producers, and this task takes the last place among them. Its submitter goes on as
    // if it had been accepted, so a shutdown must not lose it.
    if (!evict_for_producers(pool, request, evicted))
      return discard(pool, std::move(work), drop_reason::saturated);
    return wait_for_room(pool, work, nullptr, std::chrono::nanoseconds::max(), true);
  }
  const auto enter = [&work](reservation found) { return found && found.send_or_expire(work); };
  if (enter(reserve_by_evicting(pool, request, evicted))) return;

  // There was no victim, perhaps because the workers have just emptied the queue.
  reservation second_chance = reserve(pool, request);
  const drop_reason reason = second_chance ? drop_reason::cancelled : second_chance.refusal();
  if (!enter(std::move(second_chance))) discard(pool, std::move(work), reason);
}

void call_custom(pool_core& pool, task& work, drop_reason reason, submit_mode mode,
                 const rejection_policy::handler& function) {
  return_rejected(pool, work, reason);
  const auto call = [&] { function(std::move(work), code_of(reason)); };
  if (mode == submit_mode::blocking || mode == submit_mode::batch) return call();
  pool.reports().guard(call);
}

}  // namespace

bool try_launch_in_caller(pool_core& pool, task& work) {
  const auto pin = pool.pin();  // Whoever learns of the task's end may destroy the pool.
  const work_scope launching(pool);
  task_record& record = *task_access::record(work);
  const bool is_open = pool.read([&](const scheduler& state) {
    return state_for(state.state(), outlasts_shutdown(pool, &record));
  }) == run_state::running;
  if (!is_open || !acquire_in_caller(pool, record)) return false;

  if (!record.attach(pool, task_location::in_transit) || !record.claim()) {
    release_resources(pool, record);
    drop_rejected(pool, std::move(work), record.reason());
    return true;
  }
  const task launched = std::move(work);
  show_as_holder(record);
  pool.drops().never_queued.add_shared();
  observed_run run{pool, info_of(record)};
  launch(record, &pool, pool.reports().observed() ? &run : nullptr);
  return true;
}

void abort_submission(pool_core& pool, task work, drop_reason reason, submit_mode mode) {
  const record_ptr record = task_access::record(work);
  drop_rejected(pool, std::move(work), reason);
  if (mode == submit_mode::token) return;
  // Another thread may have cancelled the task at the same moment, and still be destroying its captures.
  for (backoff pause; record != nullptr && !record->ready();) pause.wait();
  std::rethrow_exception(error_of(reason, pool.describe()));
}

void reject(pool_core& pool, task& work, drop_reason reason, submit_mode mode, const rejection_policy& policy,
            time_point cancel_at) {
  switch (effective_kind(pool, policy.kind(), reason, mode)) {
    case rejection_kind::abort:
      return abort_submission(pool, std::move(work), reason, mode);
    case rejection_kind::caller_runs:
      if (cancel_at != never && os::now() >= cancel_at) {
        return drop_rejected(pool, std::move(work), drop_reason::cancelled);
      }
      return run_in_caller(pool, std::move(work), cancel_at);
    case rejection_kind::discard:
      return discard(pool, std::move(work), reason);
    case rejection_kind::discard_oldest:
      return replace_oldest(pool, work);
    case rejection_kind::wait:
      if (waits_without_thread(mode)) return wait_for_room(pool, work, nullptr, policy.timeout());
      return pool.block_for_room(work, policy.timeout(), cancel_at);
    case rejection_kind::custom:
      return call_custom(pool, work, reason, mode, *policy.function());
  }
}

}  // namespace detail
}  // namespace millrace
