#include "admission/placement.hpp"

#include "admission/departure.hpp"
#include "admission/preparation.hpp"
#include "admission/waiting_room.hpp"
#include "workers/idling.hpp"

#include <utility>

namespace millrace::detail {
namespace {

/// The waiting producers who could use a place in the queue.
std::size_t ready_waiters(pool_lock& lock) noexcept {
  return lock->waiters.size() - excess(lock->waiters.coroutines(), free_coroutine_places(lock));
}

/// Reserves a place in the queue. Each idle worker counts as one more.
bool reserve(pool_lock& lock, bool may_grow, bool behind_waiters) noexcept {
  // While the pool can grow, a worker that a handler counts on is not on offer.
  const std::size_t promised = may_grow ? excess(lock->handlers.size(), lock->config.queue_capacity) : 0;
  const auto idle = static_cast<std::ptrdiff_t>(excess(lock->workers.idle(), promised));
  const auto ahead = static_cast<std::ptrdiff_t>(behind_waiters ? ready_waiters(lock) : 0);
  return lock->tasks->try_reserve(idle - ahead);
}

place find_room(pool_lock& lock, bool for_coroutine, bool behind_waiters) noexcept {
  const roster& workers = lock->workers;
  const pool_config& config = lock->config;
  bool start_failed = false;
  for (backoff patience;;) {
    if (!start_failed) await_first_worker(lock);
    if (lock->state() != run_state::running) return place(drop_reason::shut_down);
    if (start_failed && workers.live() == 0) return place(drop_reason::no_thread);
    const bool may_grow = !start_failed && workers.count() < config.max_threads;

    if (!may_grow || (workers.count() >= config.core_threads && workers.live() != 0)) {
      const bool steady = lock.steady();
      const bool grow_first = may_grow && config.grow == growth::eager && lock.backlog() >= workers.idle();
      if (!grow_first && reserve(lock, may_grow, behind_waiters)) return {lock.pool, {}, for_coroutine};
      if (!steady) {
        const unlocked gap(lock);
        patience.wait();
        continue;
      }
      if (!may_grow) return place(drop_reason::saturated);
    }

    recruit hired = hire(lock);
    start_failed = !hired;
    if (hired && lock->state() < run_state::stop) return {lock.pool, std::move(hired), for_coroutine};
  }
}

}  // namespace

std::size_t free_coroutine_places(pool_lock& lock) noexcept {
  return excess(lock->config.max_coroutines, lock->coroutines);
}

place find_place(pool_lock& lock, bool for_coroutine, bool behind_waiters) noexcept {
  if (!for_coroutine) return find_room(lock, false, behind_waiters);
  if (lock->state() != run_state::running) return place(drop_reason::shut_down);
  const std::size_t ahead = behind_waiters ? lock->waiters.coroutines() : 0;
  if (free_coroutine_places(lock) <= ahead) return place(drop_reason::saturated);
  ++lock->coroutines;
  place found = find_room(lock, true, behind_waiters);
  if (!found) --lock->coroutines;
  return found;
}

place evict_for_place(pool_core& pool, bool for_coroutine, task& victim) noexcept {
  {
    pool_lock lock(pool);
    // A task that an idle worker is about to take is not waiting.
    if (pool.tasks->size() <= pool.workers.idle()) return place(drop_reason::saturated);
    if (for_coroutine && free_coroutine_places(lock) == 0) return place(drop_reason::saturated);
    if (for_coroutine) ++pool.coroutines;
  }
  if (!pool.tasks->evict(victim)) {
    if (for_coroutine) release_coroutine_place(pool);
    return place(drop_reason::saturated);
  }
  return {pool, {}, for_coroutine};
}

bool place::fill(task& work) {
  pool_core& pool = *pool_;
  task_record* record = task_access::record(work);
  if (record != nullptr && !record->move_in(pool, residence::queue)) return false;
  stamp(pool, work);
  if (hired_) {
    pool_ = nullptr;
    pool.never_queued.add_shared();
    hired_.begin(std::move(work));
    return true;
  }

  const auto contested = record != nullptr && record->contested ? record_ptr(*record) : record_ptr();
  try {
    pool.tasks->commit(work);
  } catch (...) {
    release_coroutine();
    pool_ = nullptr;
    offer_room(pool);
    throw;
  }
  pool_ = nullptr;
  if (pool.signalled(signal::unattended)) {
    pool_lock lock(pool);
    wake_one(lock);
  }
  // Whoever ended or claimed it a moment ago did not find it in the queue.
  if (contested && contested->done_waiting_in(pool)) withdraw(pool, *contested, residence::queue);
  return true;
}

bool place::admit(task& work) {
  if (fill(work)) return true;
  const drop_reason reason = task_access::record(work)->reason();
  if (reason != drop_reason::expired && reason != drop_reason::timed_out) return false;
  pool_core& pool = *pool_;
  give_up();
  count_lapsed_on_arrival(pool, std::move(work));
  return true;
}

void place::give_up() noexcept {
  if (pool_ == nullptr) return;
  release_coroutine();
  pool_core& pool = *std::exchange(pool_, nullptr);
  if (hired_) return hired_.begin({});
  pool.tasks->unreserve();
  offer_room(pool);
}

void place::release_coroutine() noexcept {
  if (for_coroutine_) release_coroutine_place(*pool_);
}

void attend(pool_core& pool) noexcept {
  pool_lock lock(pool);
  wake_one(lock);
  if (pool.signalled(signal::understaffed)) hire_for_backlog(lock);
}

}  // namespace millrace::detail
