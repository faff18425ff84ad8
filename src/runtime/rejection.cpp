#include "runtime/rejection.hpp"

#include "runtime/backpressure.hpp"
#include "runtime/departure.hpp"
#include "runtime/permit.hpp"
#include "runtime/preparation.hpp"
#include "runtime/thread_context.hpp"
#include "runtime/turns.hpp"
#include "tasks/nesting.hpp"
#include "tasks/outcomes.hpp"
#include "tasks/record_extras.hpp"
#include "tasks/running.hpp"
#include "tasks/task_frame.hpp"

#include <system_error>
#include <utility>

namespace millrace {
namespace detail {
namespace {

/// Whether a thread that blocked for room would be waiting for itself.
bool must_not_block(const pool_core& pool) noexcept {
  if (this_worker(pool) != nullptr || this_thread().admitting_to == &pool) return true;
  // The room may be taken by tasks that wait for the turn of one that its submitter runs here.
  for (const task_frame* frame = this_task_context().frame; frame != nullptr; frame = frame->outer) {
    const task_turn* turn = running_turn(*frame);
    if (turn != nullptr && turn->refused_by == &pool) return true;
  }
  return false;
}

bool waits_without_thread(submit_mode mode) noexcept {
  return mode == submit_mode::token || mode == submit_mode::batch;
}

/// What a policy comes to for this submitter and this reason.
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
  if (const task_record* record = task_access::record(work))
    report_loss_to_group(*record, reason, pool.describe());
  drop_rejected(pool, std::move(work), reason);
}

/// For a task that its submitter should run, and may not yet.
void wait_instead(pool_core& pool, task& work, task_record& of_work, time_point cancel_at) {
  constexpr auto patience = std::chrono::nanoseconds::max();
  if (!must_not_block(pool)) return block_for_room(pool, work, patience, cancel_at);
  const record_ptr record(of_work);
  // Its submitter goes on as if it had run, so a shutdown must not lose it.
  wait_for_room(pool, work, nullptr, patience, turn_of(&*record) != nullptr);
  // Nothing else would tell the submitter that there are `max_waiters` already.
  if (!record->has_future && !record->is_coroutine && record->reason() == drop_reason::saturated) {
    std::rethrow_exception(error_of(drop_reason::saturated, pool.describe()));
  }
}

/// False if running the task now would be out of turn.
bool take_turn_in_caller(pool_core& pool, task_record* record) noexcept {
  task_turn* turn = turn_of(record);
  if (turn == nullptr) return true;
  if (!pool.update([turn](scheduler& state) { return state.take_turn_now(*turn, true); })) return false;
  turn->refused_by = &pool;
  begin_turn(pool, *turn, false);
  return true;
}

/// Shows a task that has its turn and has been claimed to the workers that wait for that turn.
void show_in_turn(task_record& record) noexcept {
  if (task_turn* turn = turn_of(&record)) turn->record.store(&record, release);
}

void run_plain_in_caller(pool_core& pool, task work) {
  // Its deadlines stay set, so that a timeout still reaches it.
  struct disarm_afterwards {
    ~disarm_afterwards() {
      if (record) release_resources(pool, *record);
    }
    pool_core& pool;
    record_ptr<> record;
  };
  task_record* record = task_access::record(work);
  const disarm_afterwards deadlines{pool, record != nullptr ? record_ptr(*record) : record_ptr()};
  if (record != nullptr && !(record->detach(drop_reason::saturated, nullptr) && record->claim())) {
    return drop_rejected(pool, std::move(work), record->reason());
  }
  count_rejection(pool, record);
  if (record != nullptr) show_in_turn(*record);
  pool.drops().ran_in_caller.add_shared();
  if (record != nullptr) return run_claimed_detached(*record, false);
  work();
}

/// A coroutine needs the pool's strand, and the caller may be the worker that it would wait for. So it starts
/// there at once, as an accepted task that passed the queue. `max_coroutines` still holds.
void launch_from_caller(pool_core& pool, task work, time_point cancel_at) {
  struct hold_off_termination {
    ~hold_off_termination() { work_finished(pool); }
    pool_core& pool;
  };
  const auto pin = pool.pin();  // Whoever learns of the coroutine's end may destroy the pool.
  work_started(pool);
  const hold_off_termination launching{pool};
  task_record& record = *task_access::record(work);
  const bool member = is_member(pool, &record);
  if (!pool.update([member](scheduler& state) { return state.take_coroutine_permit(member); })) {
    return wait_instead(pool, work, record, cancel_at);
  }
  if (!take_turn_in_caller(pool, &record)) {
    release_coroutine_permit(pool);
    return wait_instead(pool, work, record, cancel_at);
  }
  // A worker that joins its group would take it from the queue.
  if (!record.attach(pool, member ? task_location::held : task_location::queue) || !record.claim()) {
    release_resources(pool, record);
    return drop_rejected(pool, std::move(work), record.reason());
  }
  show_in_turn(record);
  pool.drops().never_queued.add_shared();
  pool.reports().notify(&observer::before_execute, info_of(record));
  if (pool.measured()) run_of(record).started = pool.clock().now();
  launch_coroutine(record, &pool);
}

void run_now(pool_core& pool, task work, time_point cancel_at) {
  if (is_coroutine(work)) return launch_from_caller(pool, std::move(work), cancel_at);
  task_record* record = task_access::record(work);
  if (record != nullptr && !take_turn_in_caller(pool, record))
    return wait_instead(pool, work, *record, cancel_at);
  run_plain_in_caller(pool, std::move(work));
}

/// For a batch with a timeout, which waits for its tasks without running them, so they cannot be put off. Its
/// thread is busy with this one, so the deadline thread asks it to stop.
void run_for_timed_batch(pool_core& pool, task work, task_record& timed, time_point cancel_at) {
  if (!nested_run::fits()) {
    drop_rejected(pool, std::move(work), drop_reason::cancelled);
    std::rethrow_exception(nested_run::too_deep());
  }
  struct cancel_alarm_afterwards {
    ~cancel_alarm_afterwards() { pool.deadlines().cancel(alarm); }
    pool_core& pool;
    alarm_id alarm;
  };
  cancel_alarm_afterwards timeout{pool, {}};
  const record_ptr record(timed);
  try {
    timeout.alarm = pool.deadlines().set(cancel_at, [record] { record->request_stop(); });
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
  // A later task of its key could overtake one that is put off.
  if (turn_of(record) != nullptr && turn_of(record)->key != nullptr)
    return wait_instead(pool, work, *record, cancel_at);
  if (record != nullptr) record->detach(drop_reason::saturated, nullptr);
  caller_run::defer(record, [owner = pool.shared_from_this(), later = std::move(work)]() mutable {
    owner->reports().guard([&] { run_now(*owner, std::move(later), never); });
  });
}

void replace_oldest(pool_core& pool, task& work) {
  // The victim ends last, so that its destructor and its observers find the queue whole.
  struct evict_afterwards {
    ~evict_afterwards() {
      if (victim) drop_accepted(pool, std::move(victim), drop_reason::evicted);
    }
    pool_core& pool;
    task victim;
  };
  evict_afterwards eviction{pool, {}};
  const permit_request request = request_for(pool, work);
  const auto enter = [&work](permit found) { return found && found.admit(work); };
  if (enter(evict_for_permit(pool, request, eviction.victim))) return;

  // There was none, perhaps because the workers have just emptied the queue.
  permit second_chance = acquire_permit(pool, request);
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

void abort_submission(pool_core& pool, task work, drop_reason reason, submit_mode mode) {
  drop_rejected(pool, std::move(work), reason);
  if (mode != submit_mode::token) std::rethrow_exception(error_of(reason, pool.describe()));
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
      return block_for_room(pool, work, policy.timeout(), cancel_at);
    case rejection_kind::custom:
      return call_custom(pool, work, reason, mode, *policy.function());
  }
}

}  // namespace detail
}  // namespace millrace
