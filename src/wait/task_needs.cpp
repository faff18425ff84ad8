#include "wait/task_needs.hpp"

#include "core/gates/limit_views.hpp"
#include "core/pool/notifying.hpp"
#include "core/pool/permits.hpp"
#include "time/scheduled_tasks.hpp"

#include <mutex>

namespace millrace::detail {

namespace {

/// Only a pool that has stopped hands accepted tasks back, so a record that has a location here stays this
/// pool's for as long as the caller has the pool's lock.
std::optional<task_location> lasting_location(const pool_core& pool, const scheduler& state,
                                              task_record& record) noexcept {
  return state.state() < run_state::stop ? record.location_in(pool) : std::nullopt;
}

bool waits_for_room(const scheduler& state, const task_record& record) noexcept {
  const waiter* found = state.waiters().find(record.position.load(relaxed));
  return found != nullptr && task_access::record(found->work) == &record;
}

/// Follows a chain of loans to the task that is using the permit now.
permit& last_borrower(permit& holder) noexcept {
  return holder.borrower != nullptr ? last_borrower(*holder.borrower) : holder;
}

task_needs needs_of_delayed(pool_core& pool, const task_record& record) noexcept {
  const std::optional<time_point> due = service_of<scheduled_tasks>(pool).due_time_of(record);
  if (!due) return {obstacle::time};
  return *due <= pool.clock().now() ? task_needs{obstacle::thread}
                                    : task_needs{obstacle::time, pool.clock().real_time_of(*due)};
}

/// Needs the lock of `held_tasks`.
task_needs needs_at_gates(const scheduler& state, permit_set& permits, const known_limits& is_known,
                          std::size_t most) {
  const bool is_producer = permits.stage() == permit_stage::producer;
  if (const permit* behind = is_producer ? permits.find(follows_producer) : nullptr) {
    const waiter& first = *state.waiters().find(behind->at->producers.front().task->arrival);
    return {.lacks = obstacle::permit,
            .source = &behind->source,
            .limit = &behind->at->producers,
            .holders = {task_access::record(first.work)}};
  }

  const permit* lacking = held_tasks::permit_in_the_way(permits);
  if (lacking == nullptr) {
    if (!is_producer) return {};
    return {permits.find(std::not_fn(is_free)) != nullptr ? obstacle::unlisted_holders : obstacle::thread};
  }
  if (most == unbounded) held_tasks::mark_needed(permits);
  task_needs needs{.lacks = obstacle::permit, .source = &lacking->source, .limit = lacking->at};
  if (is_known(needs.limit)) return needs;
  for (const permit& first : lacking->at->holders) {
    if (needs.holders.size() >= most) {
      needs.holders.emplace_back();
      break;
    }
    for (const permit* holder = &first; holder != nullptr; holder = holder->borrower) {
      const record_ptr& held_by = needs.holders.emplace_back(holder->task->record());
      if (held_by && lacking->source.rules.counts_workers && holder->borrower == nullptr)
        needs.lenders.push_back(held_by);
    }
  }
  return needs;
}

}  // namespace

task_needs needs_of(pool_core& pool, task_record& record, const known_limits& is_known, std::size_t most) {
  if (!record.waiting())
    return record.is_resumable ? known_hook<resumable_task>(record).needs(most) : task_needs{};

  return pool.read([&](const scheduler& state) -> task_needs {
    const std::optional<task_location> location = lasting_location(pool, state, record);
    if (!location || location == task_location::in_transit || record.is_repeating) return {};
    if (location == task_location::queue) return {obstacle::thread};
    if (location == task_location::delay_queue) return needs_of_delayed(pool, record);
    if (location == task_location::waiter_queue && !waits_for_room(state, record)) return {};

    permit_set* permits = permits_of(&record);
    if (permits == nullptr) return {obstacle::thread};
    const std::lock_guard lock(pool.held());
    return needs_at_gates(state, *permits, is_known, most);
  });
}

void lend_permit(pool_core& pool, task_record& borrower, const task_record& lender) noexcept {
  permit_set_list runnable;
  pool.read([&](const scheduler& state) {
    const std::optional<task_location> location = lasting_location(pool, state, borrower);
    if (location != task_location::held &&
        !(location == task_location::waiter_queue && waits_for_room(state, borrower)))
      return;

    const std::lock_guard lock(pool.held());
    permit* lacking = held_tasks::permit_in_the_way(*permits_of(&borrower));
    if (lacking == nullptr || !lacking->source.rules.counts_workers) return;
    for (permit& holder : lacking->at->holders) {
      permit& last = last_borrower(holder);
      if (last.task->record() == &lender) return pool.held().lend(last, *lacking, &runnable);
    }
  });
  queue_runnable(pool, runnable);
  notify_of_room(pool);
}

std::optional<waiter> take_to_run_here(pool_core& pool, task_record& record) noexcept {
  return pool.update([&](scheduler& state) -> std::optional<waiter> {
    const std::optional<task_location> location = lasting_location(pool, state, record);
    if (location == task_location::waiter_queue && waits_for_room(state, record)) {
      return state.take_waiter_to_run(record.position.load(relaxed), true);
    }
    if (location != task_location::held) return std::nullopt;

    const std::lock_guard lock(pool.held());
    permit_set& permits = *permits_of(&record);
    permit* lacking = held_tasks::permit_in_the_way(permits);
    permit* lender = lacking != nullptr ? held_tasks::lender_on_this_thread(*lacking) : nullptr;
    if (lender == nullptr) return std::nullopt;
    pool.held().lend(*lender, *lacking, nullptr);
    state.room_made();
    if (permits.stage() == permit_stage::held) return std::nullopt;
    return waiter{task_of(record), nullptr};
  });
}

}  // namespace millrace::detail
