#include "base/wording.hpp"
#include "limits/key_gate.hpp"
#include "limits/tenant_gate.hpp"
#include "observe/coroutine_census.hpp"
#include "observe/snapshots.hpp"
#include "observe/statistics.hpp"
#include "observe/threads.hpp"
#include "observe/timetable.hpp"
#include "observe/wait_tracer.hpp"
#include "sizing/sizer.hpp"

#include <chrono>
#include <optional>
#include <utility>
#include <vector>

namespace millrace {
namespace detail {
namespace {

/// How long a task has run, or has been suspended.
std::optional<std::chrono::nanoseconds> time_in_its_state(const task_record& task,
                                                          const std::vector<thread_view>& threads,
                                                          time_point now) {
  for (const thread_view& view : threads) {
    if (view.shown.work && view.shown.work->id == task.ids.own) return view.shown.work->elapsed;
  }
  const auto state = task.is_resumable ? known_hook<resumable_task>(task).suspended() : std::nullopt;
  return state ? elapsed(state->since, now) : std::nullopt;
}

void add_keys(pool_dump& dump, pool_core& pool, const std::vector<thread_view>& threads, wait_tracer& tracer,
              time_point now) {
  if (dump.stats.held_back + dump.stats.waiting_producers == 0) return;
  for (const busy_key& key : service_of<key_gate>(pool).busiest(10)) {
    key_snapshot& shown = dump.busiest_keys.emplace_back(key_snapshot{shown_part(key.name), key.held_back});
    if (!key.holder) continue;
    shown.holder = snapshot_of(*key.holder, time_in_its_state(*key.holder, threads, now));
    shown.waits_for = tracer.chain_of(key.holder);
  }
}

void add_coroutines(pool_dump& dump, pool_core& pool, wait_tracer& tracer, time_point now) {
  coroutine_groups groups;
  for_each_suspended(pool, [&](const weak_record& record, suspension state) {
    groups.add({record, state.since});
    if (state.may_await_tasks) tracer.suspect(record);
  });
  dump.other_suspended = groups.total();
  for (const coroutine_groups::group& group :
       std::move(groups).leaders([](time_point /*since*/) { return true; })) {
    const auto& [oldest, since] = group.oldest;
    dump.suspended.push_back({group.count, snapshot_of(*oldest, elapsed(since, now)), tracer.chain_of(oldest),
                              group.has_other_names});
    dump.other_suspended -= group.count;
  }
}

void add_waits(pool_dump& dump, pool_core& pool, std::vector<thread_view>& threads, time_point now) {
  wait_tracer tracer;
  for (thread_view& view : threads) add_chain(view, tracer);
  dump.oldest_task = waiting_tasks(pool, now).oldest;
  dump.oldest_handler = waiting_handlers(pool, now).oldest;
  add_keys(dump, pool, threads, tracer, now);
  add_coroutines(dump, pool, tracer, now);
  dump.deadlocks = tracer.deadlocks([](const deadlock_snapshot& /*any*/) { return true; });
}

pool_dump dump_of(pool_core& pool, dump_options options) {
  const time_point now = pool.clock().now();
  pool_dump dump{.name = pool.name(), .wall_tasks = first_wall_tasks(pool)};
  std::vector<thread_view> threads = pool.read([&](const scheduler& state) {
    dump.stats = stats_of(pool, state);
    if (state.config().grow == growth::adaptive) dump.sizing = service_of<sizer>(pool).last_decision();
    return threads_of(pool, state, now);
  });
  add_waits(dump, pool, threads, now);
  for (thread_view& view : threads) {
    if (options.stacks) add_stack(view, pool);
    dump.workers.push_back(std::move(view.shown));
  }

  periodic_list periodic = periodic_tasks_of(pool);
  dump.periodic_tasks = std::move(periodic.shown);
  dump.other_periodic_tasks = periodic.others;
  if (tenant_gate* tenants = tenant_gate_of(pool)) {
    dump.tenants = tenants->statistics();
    dump.busiest_tenants = tenants->busiest_without_weight();
  }
  return dump;
}

}  // namespace
}  // namespace detail

pool_dump pool_control::dump(dump_options options) const {
  core_->process().check();
  return detail::dump_of(*core_, options);
}

}  // namespace millrace
