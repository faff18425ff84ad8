#include "runtime/permit.hpp"

#include "runtime/departure.hpp"
#include "runtime/notifying.hpp"
#include "runtime/preparation.hpp"
#include "runtime/releasing.hpp"
#include "runtime/thread_context.hpp"
#include "runtime/turns.hpp"

#include <chrono>
#include <concepts>
#include <utility>

namespace millrace::detail {
namespace {

/// `on_answer` runs under the lock, in the same event that gives each verdict. It may change `request.turn`.
permit negotiate(pool_core& pool, permit_request& request, bool may_block,
                 std::invocable<scheduler&, admission> auto on_answer,
                 std::predicate<scheduler&> auto take_turn) noexcept {
  request.may_wait = !this_thread().in_thread_factory;
  // About as long as it would take to start the thread itself.
  constexpr std::chrono::milliseconds short_wait{1};
  time_point hurries_at = never;
  for (backoff patience;;) {
    const admission_result answer = pool.update([&](scheduler& state) {
      admission_result given = state.request_permit(request);
      on_answer(state, given.verdict);
      return given;
    });
    if (answer.verdict == admission::queue || answer.verdict == admission::hold) {
      return {pool, {}, request.is_coroutine, request.turn, answer.verdict == admission::hold};
    }
    if (answer.verdict == admission::retry) {
      patience.wait();
      if (may_block || controlled) continue;
      if (hurries_at == never) hurries_at = os::now() + short_wait;
      request.in_a_hurry = os::now() >= hurries_at;
      request.may_wait = request.may_wait && !request.in_a_hurry;
    } else if (answer.verdict != admission::spawn) {
      return permit(refusal_of(answer.verdict));
    } else {
      pending_worker pending = spawn(pool, answer.spawn, spawn_as::running);
      // A shutdown that came meanwhile still runs this task, and a stop would not. Another task may have
      // taken its turn.
      const bool needs_turn = request.for_waiter || request.turn != nullptr;
      if (pending && !pool.signalled(signal::stopping) && (!needs_turn || pool.update(take_turn)))
        return {pool, std::move(pending), request.is_coroutine, request.turn};
      request.spawn_failed = !pending;
      if (request.is_coroutine) release_coroutine_permit(pool);
    }
  }
}

permit negotiate(pool_core& pool, permit_request request, bool may_block,
                 std::invocable<scheduler&, admission> auto on_answer) noexcept {
  return negotiate(pool, request, may_block, on_answer,
                   [&request](scheduler& state) { return state.take_turn_now(*request.turn, false); });
}

eviction_plan plan_eviction(pool_core& pool, const permit_request& request) noexcept {
  for (backoff patience;; patience.wait()) {
    eviction_plan plan = pool.update(
        [&](scheduler& state) { return state.plan_eviction(request.turn, request.is_coroutine); });
    if (!plan.retry) return plan;
  }
}

/// Empty if there was a victim, and the task still has no place. `evicted` says whether it was evicted.
std::optional<permit> replace_one(pool_core& pool, permit_request request, task& victim,
                                  bool& evicted) noexcept {
  const eviction_plan plan = plan_eviction(pool, request);
  if (!plan.victim && !plan.from_queue) return permit(drop_reason::saturated);
  request.overdraft = plan.overdraft;
  if (plan.victim) {
    request.replaces = plan.victim->drop(drop_reason::evicted, pool.describe());
  } else if (pool.queues().tasks().evict(victim)) {
    request.replaces = true;
    pool.queues().tasks().unreserve();
  }
  evicted = request.replaces;
  permit found = negotiate(pool, request, false, [kept = true](scheduler& state, admission verdict) mutable {
    if (verdict != admission::retry && std::exchange(kept, false)) state.give_up_replacement();
  });
  if (found || found.refusal() != drop_reason::saturated || plan.from_queue) return found;
  return std::nullopt;
}

/// Where tasks may be held back. Another submitter may evict the same victim first, and a task whose key and
/// tenant are both at their bounds needs one from each.
permit replace_victim(pool_core& pool, const permit_request& request, task& victim) noexcept {
  for (int evictions = 0; evictions < 2;) {
    bool evicted = false;
    if (std::optional<permit> answer = replace_one(pool, request, victim, evicted)) return std::move(*answer);
    if (evicted) ++evictions;
  }
  return permit(drop_reason::saturated);
}

}  // namespace

drop_reason refusal_of(admission verdict) noexcept {
  if (verdict == admission::shut_down) return drop_reason::shut_down;
  return verdict == admission::no_thread ? drop_reason::no_thread : drop_reason::saturated;
}

permit_request request_for(const pool_core& pool, const task& work) noexcept {
  const task_record* record = task_access::record(work);
  return {.is_coroutine = is_coroutine(work), .is_member = is_member(pool, record), .turn = turn_of(record)};
}

permit acquire_permit(pool_core& pool, const permit_request& request, rejection_policy* policy) noexcept {
  return negotiate(pool, request, policy != nullptr, [policy](scheduler& state, admission verdict) {
    if (policy != nullptr && is_refusal(verdict)) *policy = state.config().on_full;
  });
}

permit acquire_permit_for_waiter(pool_core& pool, bool for_coroutine, std::optional<waiter>& first) noexcept {
  permit_request request{.is_coroutine = for_coroutine, .for_waiter = true};
  const auto take = [&](std::optional<waiter> taken) {
    first = std::move(taken);
    request.turn = first ? turn_of(task_access::record(first->work)) : nullptr;
    return true;
  };
  // The waiter leaves as its place is reserved, or a newcomer would leave room for it twice.
  const auto on_answer = [&](scheduler& state, admission verdict) {
    if (verdict == admission::spawn || verdict == admission::retry || verdict == admission::saturated) return;
    take(state.take_waiter(for_coroutine));
  };
  return negotiate(pool, request, true, on_answer,
                   [&](scheduler& state) { return take(state.take_waiter_in_turn(for_coroutine)); });
}

permit evict_for_permit(pool_core& pool, permit_request request, task& victim) noexcept {
  const bool for_coroutine = request.is_coroutine;
  bool holds_back = request.turn != nullptr;
  const bool may_evict = !holds_back && pool.update([&](scheduler& state) {
    holds_back = state.held().size() != 0;
    return !holds_back && state.prepare_to_evict(for_coroutine);
  });
  if (holds_back) return replace_victim(pool, request, victim);
  if (may_evict) {
    if (pool.queues().tasks().evict(victim)) return {pool, {}, for_coroutine};
    if (for_coroutine) release_coroutine_permit(pool);
  }
  return permit(drop_reason::saturated);
}

bool permit::send_held(task& work, task_record& record) noexcept {
  if (!pool_->update([&](scheduler& state) { return state.hold(record, *turn_, *pool_); })) return false;
  task_access::disown(work);
  pool_ = nullptr;
  return true;
}

bool permit::send(task& work) {
  pool_core& pool = *pool_;
  task_record* record = task_access::record(work);
  stamp(pool, work);  // First, since a worker that waits for an attached task may claim it and read this.
  if (held_ && record != nullptr) return send_held(work, *record);
  // Nobody may claim a task and end its turn while the queue, which may read that turn, is being handed it.
  const bool announced_later = turn_ != nullptr && !pending_;
  if (record != nullptr &&
      !record->attach(pool, announced_later ? task_location::held : task_location::queue)) {
    return false;
  }
  if (turn_ != nullptr) turn_->record.store(record, detail::release);
  pool_ = nullptr;
  if (pending_) {
    pool.drops().never_queued.add_shared();
    pending_.begin(std::move(work));
    return true;
  }

  const auto cancellable =
      record != nullptr && (record->cancellable || announced_later) ? record_ptr(*record) : record_ptr();
  try {
    pool.queues().tasks().commit(work);
  } catch (...) {
    if (turn_ != nullptr) end_turn(pool, *turn_);
    if (for_coroutine_) release_coroutine_permit(pool);
    notify_of_room(pool);
    throw;
  }
  notify_after_push(pool);
  if (announced_later) {
    announce_queued(pool, *cancellable);
  } else if (cancellable) {
    remove_if_ended_on_the_way(pool, *cancellable);
  }
  return true;
}

bool permit::admit(task& work) {
  if (send(work)) return true;
  task_record& record = *task_access::record(work);
  const drop_reason reason = record.reason();
  const record_extras* extras = record.extras_if_any();
  const bool asked_to_stop = reason == drop_reason::cancelled && extras != nullptr &&
                             (extras->member.group != nullptr || extras->options.stop.stop_requested());
  if (reason != drop_reason::expired && reason != drop_reason::timed_out && !asked_to_stop) return false;
  pool_core& pool = *pool_;
  release();
  count_expired_on_arrival(pool, std::move(work));
  return true;
}

void permit::release() noexcept {
  if (pool_ == nullptr) return;
  pool_core& pool = *std::exchange(pool_, nullptr);
  if (for_coroutine_) release_coroutine_permit(pool);
  if (pending_) {
    pending_.begin({});
  } else if (!held_) {
    pool.queues().tasks().unreserve();
  }
  if (turn_ != nullptr) end_turn(pool, *turn_);
  notify_of_room(pool);
}

}  // namespace millrace::detail
