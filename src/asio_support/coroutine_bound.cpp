#include "asio_support/coroutine_bound.hpp"

#include "asio_support/coroutine_tasks.hpp"
#include "base/os/os.hpp"
#include "core/pool/backpressure.hpp"
#include "core/pool/pool_core.hpp"
#include "time/scheduled_tasks.hpp"
#include "wait/registry.hpp"
#include "wait/task_needs.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace millrace::detail {
namespace {

constexpr std::chrono::milliseconds first_look{1}, longest_period{250};

/// Empty unless `parent` is suspended and awaits coroutine tasks of `pool`. Otherwise it is the highest
/// ticket of those that wait for room, or zero.
std::optional<std::uint64_t> awaited_ticket(const pool_core& pool, task_record& parent) {
  const wait_registry::visit owns_children;
  const task_needs needs = known_hook<resumable_task>(parent).needs(unbounded);
  std::optional<std::uint64_t> newest;
  if (needs.lacks != obstacle::none) return newest;
  for (const awaited_work& work : needs.awaited) {
    std::vector<record_ptr> children;
    work.group ? work.group->watch_members(children, unbounded) : children.push_back(work.task);
    for (const record_ptr& child : children) {
      // Read first, since it is something else once the task has moved on.
      const std::uint64_t ticket = child->position.load();
      const task_place place = child->is_resumable ? child->place_in(pool) : task_place{};
      if (place.location == task_location::waiter_queue) {
        newest = std::max(newest.value_or(0), ticket);
      } else if (!work.only_admission && (place.location || place.is_running)) {
        newest = newest.value_or(0);
      }
    }
  }
  return newest;
}

/// Whether a task is held back, and only coroutine tasks have the permit that it lacks.
bool is_behind_coroutines(const permit_set& task) noexcept {
  const permit* lacking = held_tasks::permit_in_the_way(task);
  return lacking != nullptr && !lacking->source.rules.counts_workers &&
         std::ranges::all_of(lacking->at->holders, [](const permit& holder) {
           return holder.task->record() != nullptr && holder.task->record()->is_resumable;
         });
}

}  // namespace

coroutine_bound::coroutine_bound(pool_core& pool, std::size_t most)
    : single_limit_gate({.most_running = most, .holds_back = false}), timer(timer_clock::real), pool_(pool) {
  pool.add_gate(*this);
}

std::unique_ptr<permit> coroutine_bound::permit_for(const task_traits& task) {
  return task.is_resumable ? std::make_unique<permit>(*this) : nullptr;
}

std::string coroutine_bound::describe(const task_options& /*options*/) const { return "max_coroutines"; }

bool coroutine_bound::has_waiters(const scheduler& state) noexcept {
  return !state.waiters().empty() && acquired() >= rules.most_running;
}

void coroutine_bound::after_signals(scheduler& state) noexcept {
  if (period_.count() != 0 || !has_waiters(state)) return;
  if (pool_.timers().set(*this, os::now() + first_look)) period_ = first_look;
}

void coroutine_bound::expire(task_owner& /*pool*/) noexcept {
  const coroutine_tasks& coroutines = service_of<coroutine_tasks>(pool_);
  std::uint64_t ticket = 0;
  // The search is costly, so a pool that is making progress is spared it.
  if (std::exchange(ended_, coroutines.ended()) == coroutines.ended())
    pool_.reports().guard([&] { ticket = ticket_to_refuse(); });
  if (ended_ != coroutines.ended()) ticket = 0;
  pool_.update_quietly([&](scheduler& state) {
    period_ = ticket != 0 ? first_look : std::min(2 * period_, longest_period);
    if (!has_waiters(state) || !pool_.timers().set(*this, os::now() + period_)) period_ = {};
  });
  if (ticket != 0) stop_waiting_for_room(pool_, ticket, drop_reason::saturated);
}

/// Counts those that are held back behind other coroutine tasks, and the periodic ones.
std::size_t coroutine_bound::unstarted_holders_that_cannot_end() const noexcept {
  return pool_.read([this](const scheduler& /*state*/) {
    const auto is_periodic_coroutine = [](const auto& entry) { return entry.second->is_resumable; };
    const auto is_held_coroutine = [](const permit_set& task) {
      return task.record() != nullptr && task.record()->is_resumable && is_behind_coroutines(task);
    };
    const std::lock_guard lock(pool_.held());
    return static_cast<std::size_t>(
        std::ranges::count_if(service_of<scheduled_tasks>(pool_).waiting().periodic_tasks(),
                              is_periodic_coroutine) +
        std::ranges::count_if(pool_.held().in_order(), is_held_coroutine));
  });
}

/// Zero if some task that has a permit may end by itself.
std::uint64_t coroutine_bound::ticket_to_refuse() {
  std::uint64_t newest = 0;
  std::size_t parents = 0;
  bool may_end = false;
  service_of<coroutine_tasks>(pool_).for_each_started([&](const weak_record& started) {
    if (may_end) return;
    const std::optional<std::uint64_t> ticket = awaited_ticket(pool_, *started);
    newest = std::max(newest, ticket.value_or(0));
    if (started->is_repeating) return;
    may_end = !ticket;
    ++parents;
  });
  if (may_end) return 0;
  return newest != 0 && parents + unstarted_holders_that_cannot_end() >= rules.most_running ? newest : 0;
}

}  // namespace millrace::detail
