// The ways in for a task.

#include "admission/departure.hpp"
#include "admission/placement.hpp"
#include "admission/preparation.hpp"
#include "admission/rejection.hpp"
#include "admission/waiting_room.hpp"
#include "tasks/outcomes.hpp"

#include <system_error>
#include <utility>

namespace millrace::detail {
namespace {

/// Queues a prepared task without the pool's lock, if the admission rule plainly allows it.
[[gnu::always_inline]] inline bool queue_quickly(pool_core& pool, task& work) {
  if (pool.signalled(signal::understaffed | signal::waiters)) return false;
  if (task_record* record = task_access::record(work)) {
    if (record->contested || record->is_coroutine || !record->move_in(pool, residence::queue)) return false;
  }
  if (pool.measured) stamp(pool, work);
  if (!pool.try_push_task(work)) return false;
  if (pool.signalled(signal::unattended | signal::understaffed)) attend(pool);
  return true;
}

inline bool needs_preparing(const pool_core& pool, const task& work) noexcept {
  const task_record* record = task_access::record(work);
  return pool.measured || pool.decorate ||
         (record != nullptr && (record->is_coroutine || record->extras_if_any() != nullptr));
}

/// Admits `work`, or says why not and leaves it. `policy`, if given, is set to the one then in force.
drop_reason admit_slowly(pool_core& pool, task& work, rejection_policy* policy) {
  pool_lock lock(pool);
  place found = find_place(lock, is_coroutine(work), true);
  if (!found && policy != nullptr) *policy = pool.config.on_full;
  lock.unlock();
  if (!found) return found.refusal();
  return found.admit(work) ? drop_reason::none : task_access::record(work)->reason();
}

bool has_ended(drop_reason reason) noexcept {
  return reason != drop_reason::saturated && reason != drop_reason::shut_down &&
         reason != drop_reason::no_thread;
}

void submit_slowly(pool_core& pool, task& work, submit_mode mode, time_point cancel_at) {
  rejection_policy policy;
  const drop_reason reason = admit_slowly(pool, work, &policy);
  if (reason == drop_reason::none) return;
  if (has_ended(reason)) return refuse(pool, std::move(work), reason);
  reject(pool, work, reason, mode, policy, cancel_at);
}

}  // namespace

void submit_task(pool_core& pool, task&& work, submit_mode mode, time_point cancel_at) {
  try {
    if (needs_preparing(pool, work) && !prepare(pool, work)) [[unlikely]] {
      return abort_submission(pool, std::move(work), drop_reason::no_thread, mode);
    }
    if (!queue_quickly(pool, work)) submit_slowly(pool, work, mode, cancel_at);
  } catch (...) {
    fail_submission(pool, std::move(work), std::current_exception());
    if (mode != submit_mode::token) throw;
  }
}

error_code try_submit_task(pool_core& pool, task& work) {
  if (!work) throw_empty_function();
  drop_reason reason = drop_reason::no_thread;
  try {
    if (!needs_preparing(pool, work) || prepare(pool, work)) {
      reason = queue_quickly(pool, work) ? drop_reason::none : admit_slowly(pool, work, nullptr);
    }
  } catch (...) {
    fail_submission(pool, std::move(work), std::current_exception());
    throw;
  }
  if (reason == drop_reason::none) return {};
  turn_back(pool, work, reason);
  return code_of(reason);
}

error_code try_submit_task(pool_core& pool, task_maker maker) {
  if (pool.decorate) {
    task work = maker.make(maker.context);
    return try_submit_task(pool, work);
  }

  place found = [&] {
    try {
      if (maker.has_deadline) pool.alarms->start();
    } catch (const std::system_error&) {
      return place(drop_reason::no_thread);
    }
    pool_lock lock(pool);
    return find_place(lock, maker.is_coroutine, true);
  }();
  if (!found) {
    pool.drops.rejected.add_shared();
    return code_of(found.refusal());
  }

  task work = maker.make(maker.context);
  try {
    // The deadline thread runs and nobody else has the task, so only a deadline can have ended it.
    if (!prepare(pool, work) || !found.admit(work)) {
      found.give_up();
      refuse(pool, std::move(work), drop_reason::expired);
    }
  } catch (...) {
    fail_submission(pool, std::move(work), std::current_exception());
    throw;
  }
  return {};
}

void submit_when_room(pool_core& pool, task work, const std::shared_ptr<notice>& admitted) {
  drop_reason reason = drop_reason::no_thread;
  try {
    if (prepare(pool, work)) {
      reason = queue_quickly(pool, work) ? drop_reason::none : admit_slowly(pool, work, nullptr);
    }
    if (reason == drop_reason::saturated) {
      return wait_for_room(pool, work, admitted, std::chrono::nanoseconds::max());
    }
  } catch (...) {
    fail_submission(pool, std::move(work), std::current_exception());
    throw;
  }
  if (reason != drop_reason::none) refuse(pool, std::move(work), reason);
  admitted->deliver(code_of(reason));
}

}  // namespace millrace::detail
