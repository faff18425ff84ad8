#include "admission/rejection.hpp"

#include "admission/departure.hpp"
#include "admission/placement.hpp"
#include "admission/preparation.hpp"
#include "admission/waiting_room.hpp"
#include "tasks/outcomes.hpp"
#include "workers/execution.hpp"
#include "workers/thread_context.hpp"

#include <utility>

namespace millrace {
namespace detail {
namespace {

/// What a policy comes to for this submitter and this reason.
rejection_kind effective_kind(const pool_core& pool, rejection_kind kind, drop_reason reason,
                              submit_mode mode) noexcept {
  const bool saturated = reason == drop_reason::saturated;
  if (kind == rejection_kind::discard_oldest && !saturated) return rejection_kind::discard;
  if (kind != rejection_kind::caller_runs && kind != rejection_kind::wait) return kind;
  if (!saturated || mode == submit_mode::posting) return rejection_kind::abort;
  if (mode == submit_mode::token) return rejection_kind::wait;
  // Either would be waiting for itself.
  const bool must_not_block = runs_on_this_thread(pool) || this_thread().admitting_to == &pool;
  return must_not_block ? rejection_kind::caller_runs : kind;
}

void run_in_caller(pool_core& pool, task work) {
  // Its deadlines stay set, so that a timeout still reaches it.
  struct disarm_afterwards {
    ~disarm_afterwards() {
      if (record) disarm(pool, *record);
    }
    pool_core& pool;
    record_ptr<> record;
  };
  task_record* record = task_access::record(work);
  const disarm_afterwards deadlines{pool, record != nullptr ? record_ptr(*record) : record_ptr()};
  if (record != nullptr && !(record->move_out(drop_reason::saturated, nullptr) && record->claim())) {
    return refuse(pool, std::move(work), record->reason());
  }
  pool.drops.rejected.add_shared();
  pool.drops.ran_in_caller.add_shared();
  if (record != nullptr) return run_claimed_detached(*record, false);
  work();
}

void replace_oldest(pool_core& pool, task& work) {
  // The victim ends last, so that its destructor and its observers find the queue whole.
  struct evict_afterwards {
    ~evict_afterwards() {
      if (victim) discard(pool, std::move(victim), drop_reason::evicted);
    }
    pool_core& pool;
    task victim;
  };
  evict_afterwards eviction{pool, {}};
  const bool coroutine = is_coroutine(work);
  const auto enter = [&work](place found) { return found && found.admit(work); };
  if (enter(evict_for_place(pool, coroutine, eviction.victim))) return;

  // There was none, perhaps because the workers have just emptied the queue.
  place second_chance = [&] {
    pool_lock lock(pool);
    return find_place(lock, coroutine, true);
  }();
  const drop_reason reason = second_chance ? drop_reason::cancelled : second_chance.refusal();
  if (!enter(std::move(second_chance))) refuse(pool, std::move(work), reason);
}

void call_custom(pool_core& pool, task& work, drop_reason reason, submit_mode mode,
                 const rejection_policy::handler& function) {
  turn_back(pool, work, reason);
  const auto call = [&] { function(std::move(work), code_of(reason)); };
  if (mode == submit_mode::blocking) return call();
  pool.reports.guard(call);
}

}  // namespace

void abort_submission(pool_core& pool, task work, drop_reason reason, submit_mode mode) {
  refuse(pool, std::move(work), reason);
  if (mode != submit_mode::token) std::rethrow_exception(error_of(reason, pool.describe()));
}

void reject(pool_core& pool, task& work, drop_reason reason, submit_mode mode, const rejection_policy& policy,
            time_point cancel_at) {
  switch (effective_kind(pool, policy.kind(), reason, mode)) {
    case rejection_kind::abort:
      return abort_submission(pool, std::move(work), reason, mode);
    case rejection_kind::caller_runs:
      if (cancel_at != never && os::now() >= cancel_at) {
        return refuse(pool, std::move(work), drop_reason::cancelled);
      }
      return run_in_caller(pool, std::move(work));
    case rejection_kind::discard:
      return refuse(pool, std::move(work), reason);
    case rejection_kind::discard_oldest:
      return replace_oldest(pool, work);
    case rejection_kind::wait:
      if (mode == submit_mode::token) return wait_for_room(pool, work, nullptr, policy.timeout());
      return block_for_room(pool, work, policy.timeout(), cancel_at);
    case rejection_kind::custom:
      return call_custom(pool, work, reason, mode, *policy.function());
  }
}

}  // namespace detail
}  // namespace millrace
