#include "observe/snapshots.hpp"

#include "base/wording.hpp"
#include "core/task/identity.hpp"
#include "time/scheduled_tasks.hpp"
#include "wait/registry.hpp"

#include <mutex>
#include <utility>

namespace millrace::detail {
namespace {

std::optional<work_snapshot> oldest_in(const pool_core& pool, run_queue& queue, bool handlers,
                                       time_point now) {
  std::optional<work_snapshot> oldest;
  record_ptr resumed;  // Released outside the queue's lock.
  queue.visit_oldest([&](const task& work) {
    if (handlers) resumed = task_access::step_of(work);
    const task_identity handler{work.origin(), true};
    oldest = snapshot_of(!handlers ? identity_of(work)
                         : resumed ? identity_of(*resumed)
                                   : handler,
                         elapsed(pool.measured() ? task_access::stamp(work) : never, now));
  });
  return oldest;
}

waiting_work due_tasks(pool_core& pool, time_point now) {
  constexpr std::size_t most_counted = 1024;
  waiting_work due;
  if (!pool.has_due_task()) return due;
  pool.read([&](const scheduler& /*state*/) {
    service_of<scheduled_tasks>(pool).waiting().queue().visit_in_order([&](const delay_queue::entry& next) {
      if (next.due > now || next.due == delay_queue::cancelled) return false;
      if (!due.oldest)
        due.oldest = snapshot_of(identity_of(*next.record), elapsed(pool.measured() ? next.due : never, now));
      return ++due.count < most_counted;
    });
  });
  return due;
}

}  // namespace

work_snapshot snapshot_of(const task_identity& work, std::optional<std::chrono::nanoseconds> length) {
  const task_info info = work.info();
  return {.name = shown_part(info.name),
          .origin = info.origin,
          .is_handler = info.is_handler && info.id == 0,  // The step of a coroutine shows as its task.
          .elapsed = length,
          .id = info.id,
          .parent_id = info.parent_id,
          .key = shown_part(info.key),
          .tenant = shown_part(info.tenant)};
}

work_snapshot snapshot_of(task_record& record, std::optional<std::chrono::nanoseconds> length) {
  const auto lock = record.lock_options();
  return snapshot_of(lock ? identity_of(record) : task_identity{record.origin, false, record.ids}, length);
}

std::optional<work_snapshot> older_of(std::optional<work_snapshot> first,
                                      std::optional<work_snapshot> second) {
  return second && (!first || second->elapsed > first->elapsed) ? std::move(second) : std::move(first);
}

waiting_work held_back_tasks(pool_core& pool, time_point now) {
  waiting_work held;
  const std::lock_guard lock(pool.held());
  held.count = pool.held().size();
  if (!pool.held().in_order().empty()) held.record = weak_record(pool.held().in_order().front().record());
  if (!held.record) return held;
  const time_point queued = pool.measured() ? held.record->extras_if_any()->queued : never;
  held.oldest = snapshot_of(identity_of(*held.record), elapsed(queued, now));
  return held;
}

waiting_work waiting_tasks(pool_core& pool, time_point now, waiting_work held) {
  run_queue& queue = pool.queues().tasks();
  waiting_work all = std::move(held);
  waiting_work due = due_tasks(pool, now);
  all.count += queue.size() + due.count;
  all.oldest =
      older_of(older_of(oldest_in(pool, queue, false, now), std::move(all.oldest)), std::move(due.oldest));
  return all;
}

waiting_work waiting_handlers(pool_core& pool, time_point now) {
  const wait_registry::visit owns_steps;
  waiting_work all{pool.queues().handlers().size()};
  pool.queues().handlers().for_each_queue([&](fifo_queue& queue) {
    all.oldest = older_of(std::move(all.oldest), oldest_in(pool, queue, true, now));
  });
  return all;
}

}  // namespace millrace::detail
