#include "core/gates/permit_set.hpp"

#include "base/prefetch.hpp"
#include "base/scope_exit.hpp"
#include "core/policy/snapshot.hpp"
#include "core/queues/run_queue.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

namespace millrace::detail {
namespace {

void forget_if_unused(gate& source, limit& at) noexcept {
  if (at.pending + at.acquired == 0) source.forget(at);
}

/// Keeps each limit locked until the place is reserved, so that no other thread sees a task with only some of
/// them.
bool try_acquire_from(permit* claim, run_queue& queue, std::size_t queue_limit) {
  if (claim == nullptr) return queue.try_reserve(0);

  limit& at = claim->source.lock_limit(*claim);
  const std::lock_guard lock(at.guard, std::adopt_lock);
  const scope_exit unless_acquired([&] { forget_if_unused(claim->source, at); });
  const gate_rules& rules = claim->source.rules;
  if (at.pending != 0 || at.acquired >= rules.most_running) return false;
  if (rules.bounds_waiting()) {
    const std::size_t share =
        rules.leaves_room ? std::max<std::size_t>(excess(queue_limit, queue.size()), 1) : unbounded;
    if (at.held_count + at.queued.load() >= std::min(rules.most_waiting, share)) return false;
  }
  if (!try_acquire_from(claim->next.get(), queue, queue_limit)) return false;

  claim->at = &at;
  mark_acquired(*claim);
  count_as_queued(*claim);
  return true;
}

/// Last first, so that the next task of an earlier gate goes behind those that wait at the later ones.
bool try_release_from(permit* claim, bool only_workers) noexcept {
  if (claim == nullptr) return true;
  if (!try_release_from(claim->next.get(), only_workers)) return false;
  if (claim->at == nullptr || (only_workers && !claim->source.rules.counts_workers)) return true;
  const std::lock_guard lock(claim->at->guard);
  if (claim->at->pending != 0) return false;
  unbind(*claim);
  return true;
}

}  // namespace

void mark_acquired(permit& claim) noexcept {
  const gate_rules& rules = claim.source.rules;
  claim.is_acquired = true;
  ++claim.at->acquired;
  if (rules.holds_back && rules.most_running != unbounded) claim.at->holders.push_back(claim);
}

void count_as_queued(permit& claim) noexcept {
  if (!claim.source.rules.bounds_waiting()) return;
  claim.counts_as_queued = true;
  claim.at->queued.fetch_add(1);
  claim.source.waiting_rose(*claim.at);
}

void unbind(permit& claim) noexcept {
  limit& at = *claim.at;
  claim.source.permit_ended(claim, claim.task->ran);
  claim.at = nullptr;
  claim.in_limit.unlink();
  if (std::exchange(claim.counts_as_queued, false)) at.queued.fetch_sub(1);
  --(std::exchange(claim.is_acquired, false) ? at.acquired : at.pending);
  forget_if_unused(claim.source, at);
}

void permit_set::add(std::unique_ptr<permit_set>& permits, gate& source, const task_traits& task) {
  std::unique_ptr<permit> added = source.permit_for(task);
  if (!added) return;
  if (!permits) permits = std::make_unique<permit_set>();
  permits->counts_workers |= source.rules.counts_workers;

  std::unique_ptr<permit>* place = &permits->first_;
  while (*place && (*place)->source.rules.order <= source.rules.order) place = &(*place)->next;
  added->task = permits.get();
  added->next = std::move(*place);
  *place = std::move(added);
}

bool permit_set::try_acquire(run_queue& queue, std::size_t queue_limit) {
  if (!try_acquire_from(first_.get(), queue, queue_limit)) return false;
  set_stage(permit_stage::runnable);
  return true;
}

bool permit_set::try_release(bool only_workers) noexcept {
  const permit_stage now = stage();
  if (now == permit_stage::held || now == permit_stage::producer) return false;
  if (!try_release_from(first_.get(), only_workers)) return false;
  if (!only_workers) set_stage(permit_stage::outside);
  return true;
}

bool permit_set::leave_queue() noexcept {
  bool was_counted = false;
  for_each([&](permit& claim) {
    // A limit of one is this task's alone, and can arrive in the cache while the task runs.
    if (claim.at != nullptr && claim.source.rules.most_running == 1) prefetch(*claim.at);
    if (!std::exchange(claim.counts_as_queued, false)) return;
    claim.at->queued.fetch_sub(1);
    was_counted = true;
  });
  return was_counted;
}

record_ptr permit_set::record_if_waiting() const noexcept {
  task_record* shown = record();
  return shown != nullptr && shown->waiting() ? record_ptr(shown) : record_ptr();
}

record_ptr gate::oldest_queued(limit& busy) noexcept {
  for (const permit& holder : busy.holders) {
    if (holder.task->stage() != permit_stage::runnable) continue;
    if (record_ptr oldest = holder.task->record_if_waiting()) return oldest;
  }
  return {};
}

}  // namespace millrace::detail
