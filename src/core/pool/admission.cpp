#include "core/pool/admission.hpp"

#include "core/pool/permits.hpp"
#include "core/pool/preparing.hpp"

#include <algorithm>
#include <chrono>
#include <concepts>
#include <utility>

namespace millrace::detail {
namespace {

/// `on_answer` runs under the lock, in the same event that gives each verdict. `claim_worker` is called once
/// a worker has been started, and says whether the task may run on it. Both may change `request.permits`.
reservation negotiate(pool_core& pool, admission_request& request, bool may_block,
                      std::invocable<scheduler&, admission> auto on_answer,
                      std::predicate auto claim_worker) noexcept {
  request.may_wait = !this_thread().in_thread_factory;
  // About as long as it would take to start the thread itself.
  constexpr std::chrono::milliseconds short_wait{1};
  time_point stops_waiting_at = never;
  for (backoff pause;;) {
    const admission_result answer = pool.update([&](scheduler& state) {
      admission_result given = state.request_admission(request);
      on_answer(state, given.verdict);
      return given;
    });
    if (is_refusal(answer.verdict)) return reservation(refusal_of(answer.verdict));
    if (answer.verdict == admission::queue || answer.verdict == admission::hold) {
      return {pool, request.permits, answer.verdict};
    }
    if (answer.verdict == admission::spawn) {
      pending_worker pending = spawn(pool, answer.spawn, spawn_as::running);
      // A shutdown that came meanwhile still runs this task, and a stop would not.
      if (pending && !pool.signalled(signal::stopping) && claim_worker()) {
        return {pool, request.permits, std::move(pending)};
      }
      request.spawn_failed = !pending;
      continue;
    }
    pause.wait();
    if (may_block || controlled) continue;
    if (stops_waiting_at == never) stops_waiting_at = os::now() + short_wait;
    request.cannot_wait_for_start = os::now() >= stops_waiting_at;
    request.may_wait = request.may_wait && !request.cannot_wait_for_start;
  }
}

reservation negotiate(pool_core& pool, admission_request request, bool may_block,
                      std::invocable<scheduler&, admission> auto on_answer) noexcept {
  // Another task may have taken a permit while the worker was starting.
  return negotiate(pool, request, may_block, on_answer, [&] {
    return request.permits == nullptr || try_acquire_now(pool, *request.permits, false);
  });
}

eviction_plan plan_eviction(pool_core& pool, const admission_request& request) noexcept {
  const auto chooser = std::ranges::find_if(pool.gates(), &gate::chooses_victims);
  for (backoff pause;; pause.wait()) {
    eviction_plan plan = pool.update([&](scheduler& state) {
      return state.plan_eviction(request.permits, chooser != pool.gates().end() ? *chooser : nullptr);
    });
    if (!plan.retry) return plan;
  }
}

/// Returns false if the victim has left meanwhile.
bool evict(pool_core& pool, const victim& chosen, task& evicted) noexcept {
  if (chosen.record) return chosen.record->drop(drop_reason::evicted, pool.describe());
  if (!pool.queues().tasks().evict(evicted)) return false;
  pool.queues().tasks().unreserve();
  return true;
}

/// Eviction in a pool where tasks may be held back. It loops because another submitter may evict the same
/// victim first, and a task that is at the bounds of two limits needs a victim from each.
reservation replace_victim(pool_core& pool, admission_request request, task& evicted) noexcept {
  for (int evictions = 0; evictions < 2;) {
    const eviction_plan plan = plan_eviction(pool, request);
    const auto& [record, is_first_in_queue] = plan.chosen;
    if (!record && !is_first_in_queue) break;

    request.overdraft = plan.overdraft;
    request.replaces = evict(pool, plan.chosen, evicted);
    reservation found =
        negotiate(pool, request, false, [kept = true](scheduler& state, admission verdict) mutable {
          if (verdict != admission::retry && std::exchange(kept, false)) state.end_replacement();
        });
    if (found || found.refusal() != drop_reason::saturated || is_first_in_queue) return found;
    if (request.replaces) ++evictions;
  }
  return reservation(drop_reason::saturated);
}

}  // namespace

drop_reason refusal_of(admission verdict) noexcept {
  if (verdict == admission::shut_down) return drop_reason::shut_down;
  return verdict == admission::no_thread ? drop_reason::no_thread : drop_reason::saturated;
}

admission_request request_for(const pool_core& pool, const task& work) noexcept {
  const task_record* record = task_access::record(work);
  return {.outlasts_shutdown = outlasts_shutdown(pool, record), .permits = permits_of(record)};
}

reservation reserve(pool_core& pool, const admission_request& request, rejection_policy* policy) noexcept {
  return negotiate(pool, request, policy != nullptr, [policy](scheduler& state, admission verdict) {
    if (policy != nullptr && is_refusal(verdict)) *policy = state.config().on_full;
  });
}

reservation reserve_for_waiter(pool_core& pool, std::optional<waiter>& first) noexcept {
  admission_request request{.for_waiter = true};
  const auto take = [&](std::optional<waiter> taken) {
    first = std::move(taken);
    request.permits = first ? first->permits() : nullptr;
    return true;
  };
  // Remove the waiter in the event that makes its reservation, or a new submitter would count it twice.
  const auto on_answer = [&](scheduler& state, admission verdict) {
    if (verdict == admission::spawn || verdict == admission::retry || verdict == admission::saturated) return;
    take(state.remove_waiter(state.waiters().first()));
  };
  return negotiate(pool, request, true, on_answer, [&] {
    return pool.update(
        [&](scheduler& state) { return take(state.take_waiter_to_run(state.waiters().first(), false)); });
  });
}

reservation reserve_by_evicting(pool_core& pool, const admission_request& request, task& evicted) noexcept {
  if (request.permits != nullptr || pool.held().has_any()) return replace_victim(pool, request, evicted);
  // A task that an idle worker is about to take is not evicted.
  const bool has_victim = pool.read(
      [&pool](const scheduler& state) { return pool.queues().tasks().size() > state.counts().idle(); });
  if (has_victim && pool.queues().tasks().evict(evicted)) return {pool, nullptr, admission::queue};
  return reservation(drop_reason::saturated);
}

bool evict_for_producers(pool_core& pool, const admission_request& request, task& evicted) noexcept {
  for (;;) {
    const victim chosen = plan_eviction(pool, request).chosen;
    if (!chosen.record && !chosen.is_first_in_queue) return false;
    const bool has_evicted = evict(pool, chosen, evicted);
    pool.update([](scheduler& state) { state.end_replacement(); });
    if (has_evicted || chosen.is_first_in_queue) return true;
  }
}

}  // namespace millrace::detail
