// The way in for Asio's own work, which is never refused.

#include "admission/preparation.hpp"
#include "insight/watchdog.hpp"
#include "termination.hpp"
#include "workers/idling.hpp"
#include "workers/staffing.hpp"
#include "workers/thread_context.hpp"

namespace millrace::detail {
namespace {

void attend_handler(pool_core& pool, bool had_room) noexcept {
  pool_lock lock(pool);
  wake_one(lock);
  if (pool.state() == run_state::running && pool.workers.count() < pool.config.core_threads) {
    hire_idle(lock);
  } else if (!had_room || pool.signalled(signal::understaffed)) {
    hire_for_backlog(lock);
  }
}

}  // namespace

void post_handler(pool_core& pool, task&& handler) {
  if (pool.measured) [[unlikely]] {
    make_room_for_stamp(handler);
    stamp(pool, handler);
  }
  const bool had_room = pool.handlers.try_push(handler);
  if (!had_room) pool.handlers.force_push(handler);
  if (!had_room || pool.signalled(signal::unattended | signal::understaffed)) attend_handler(pool, had_room);
  if (pool.measured) [[unlikely]]
    note_posted_handler(pool);
}

void* owner_of(const pool_core& pool) noexcept { return pool.host.owner; }

bool runs_on_this_thread(const pool_core& pool) noexcept { return this_thread().pool == &pool; }

bool may_run_inline(const pool_core& pool) noexcept {
  return runs_on_this_thread(pool) && !pool.signalled(signal::stopping);
}

// A holder of outstanding work, or of the pool, makes each new piece, so this orders nothing.
void work_started(pool_core& pool) noexcept { pool.tracked.fetch_add(2, relaxed); }

void work_finished(pool_core& pool) noexcept {
  constexpr std::size_t last_while_closing = 3;
  // Release, so that whoever sees no work outstanding also sees the handlers that it posted.
  for (std::size_t seen = pool.tracked.load(relaxed); seen != last_while_closing;) {
    if (pool.tracked.compare_exchange_weak(seen, seen - 2, release, relaxed)) return;
  }
  // The pool may terminate, and be destroyed, as soon as the count falls.
  const auto pin = pool.weak_from_this().lock();
  pool.tracked.fetch_sub(2);
  if (!pin) return;
  pool_lock lock(pool);
  settle(lock);
}

std::weak_ptr<pool_core> weak_reference(pool_core& pool) noexcept { return pool.weak_from_this(); }

}  // namespace millrace::detail
