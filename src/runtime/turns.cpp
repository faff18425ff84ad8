#include "runtime/turns.hpp"

#include "sync/prefetch.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace millrace::detail {
namespace {

std::chrono::nanoseconds stop_timing(const pool_core& pool, task_turn& turn) noexcept {
  const time_point started = std::exchange(turn.started, never);
  if (started == never) return scheduler::never_ran;
  return std::max(pool.clock().now() - started, std::chrono::nanoseconds::zero());
}

}  // namespace

std::unique_ptr<task_turn> make_turn(pool_core& pool, const task_options& options, group_state* group,
                                     bool is_coroutine) {
  const bool fair = pool.queues().fair() != nullptr;
  run_limit* group_limit = group != nullptr && group->fixed().pool == &pool ? group->limit() : nullptr;
  if (!fair && options.key.empty() && group_limit == nullptr) return nullptr;
  auto turn = std::make_unique<task_turn>();
  turn->key = options.key.empty() ? nullptr : &options.key;
  turn->group = group_limit;
  turn->tenant = fair ? &options.tenant : nullptr;
  turn->is_coroutine = is_coroutine;
  return turn;
}

bool is_member(const pool_core& pool, const task_record* record) noexcept {
  const group_state* group = record != nullptr ? group_of(*record) : nullptr;
  return group != nullptr && group->fixed().pool == &pool;
}

void begin_turn(pool_core& pool, task_turn& turn, bool on_worker) noexcept {
  // They arrive while the task runs, and not under the pool's lock afterwards.
  if (const run_limit* key = turn.limits[by_key]) prefetch(static_cast<const named_limit&>(*key));
  if (std::exchange(turn.counts_as_queued, false)) {
    for (run_limit* limit : turn.limits) {
      if (limit != nullptr) limit->queued.fetch_sub(1);
    }
    if (pool.signalled(signal::waiters)) pool.update([&turn](scheduler& state) { state.turn_began(turn); });
  }
  if (on_worker && turn.limits[by_tenant] != nullptr) turn.started = pool.clock().now();
}

void end_turn(pool_core& pool, task_turn& turn) noexcept {
  turn.refused_by = nullptr;
  const std::chrono::nanoseconds ran = stop_timing(pool, turn);
  pool.update([&](scheduler& state) { state.turn_ended(turn, ran); });
}

void end_tenants_turn(pool_core& pool, task_turn& turn) noexcept {
  if (turn.limits[by_tenant] == nullptr) return;
  const std::chrono::nanoseconds ran = stop_timing(pool, turn);
  pool.update([&](scheduler& state) { state.tenants_turn_ended(turn, ran); });
}

void count_rejection(pool_core& pool, const std::string& tenant) noexcept {
  if (fair_queue* fair = pool.queues().fair()) fair->totals_of(tenant).rejected.add_shared();
  pool.drops().rejected.add_shared();
}

void count_rejection(pool_core& pool, const task_record* record) noexcept {
  const record_extras* extras = record != nullptr ? record->extras_if_any() : nullptr;
  if (extras != nullptr) return count_rejection(pool, extras->options.tenant);
  count_rejection(pool, std::string());
}

}  // namespace millrace::detail
