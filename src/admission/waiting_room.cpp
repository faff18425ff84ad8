#include "admission/waiting_room.hpp"

#include "admission/departure.hpp"
#include "admission/placement.hpp"
#include "tasks/outcomes.hpp"
#include "termination.hpp"
#include "workers/idling.hpp"
#include "workers/thread_context.hpp"

#include <algorithm>
#include <optional>
#include <system_error>
#include <utility>

namespace millrace::detail {
namespace {

std::optional<waiter> extract(pool_lock& lock, std::uint64_t ticket) noexcept {
  std::optional<waiter> leaving = lock->waiters.take(ticket);
  if (!leaving) return leaving;
  lock.publish();
  lock.announce();
  lock->alarms->cancel(leaving->patience);
  if (task_record* record = task_access::record(leaving->work)) record->position.store(0, relaxed);
  return leaving;
}

void deliver(const pool_core& pool, const waiter& told, error_code outcome) noexcept {
  if (told.admitted) pool.reports.guard([&] { told.admitted->deliver(outcome); });
}

void turn_away(pool_core& pool, waiter refused, drop_reason reason) noexcept {
  task_record* record = task_access::record(refused.work);
  if (record != nullptr && record->reason() != drop_reason::none) reason = record->reason();
  refuse(pool, std::move(refused.work), reason);
  deliver(pool, refused, code_of(reason));
}

void let_in(pool_core& pool, waiter entering, place found) noexcept {
  try {
    if (found.fill(entering.work)) return deliver(pool, entering, {});
    found.give_up();
    turn_away(pool, std::move(entering), drop_reason::cancelled);
  } catch (...) {
    const std::exception_ptr error = std::current_exception();
    const bool rethrown = entering.admitted && entering.admitted->take_exception(error);
    if (!fail_submission(pool, std::move(entering.work), error) && !rethrown) pool.reports.uncaught(error);
    deliver(pool, entering, code_of(drop_reason::cancelled));
  }
}

/// Releases the lock.
void give_up(pool_lock& lock, std::uint64_t ticket, drop_reason reason) noexcept {
  std::optional<waiter> leaving = extract(lock, ticket);
  if (!leaving) return lock.unlock();
  admit_waiters(lock);
  lock.unlock();
  turn_away(lock.pool, std::move(*leaving), reason);
}

/// False if nobody can enter.
bool admit_first(pool_lock& lock) noexcept {
  const waiting_line& line = lock->waiters;
  const bool coroutine = free_coroutine_places(lock) != 0 && line.first(true) < line.first(false);
  if (lock->state() != run_state::running || line.first(coroutine) == waiting_line::nobody) return false;
  place found = find_place(lock, coroutine, false);
  if (found.refusal() == drop_reason::saturated) return false;

  std::optional<waiter> first = extract(lock, line.first(coroutine));
  const unlocked gap(lock);
  if (!first) {
    found.give_up();
  } else if (found) {
    let_in(lock.pool, std::move(*first), std::move(found));
  } else {
    turn_away(lock.pool, std::move(*first), found.refusal());
  }
  return true;
}

/// Zero if the task has already ended. Leaves `work` with the caller unless it returns a ticket.
std::uint64_t enter(pool_lock& lock, task& work, const std::shared_ptr<notice>& admitted,
                    std::chrono::nanoseconds patience) {
  pool_core& pool = lock.pool;
  const std::uint64_t ticket = ++pool.tickets;
  waiter& entry = pool.waiters.add(ticket, is_coroutine(work));
  try {
    if (patience != std::chrono::nanoseconds::max()) {
      entry.patience = pool.alarms->set(after(os::now(), patience), timebase::real,
                                        [weak = pool.weak_from_this(), ticket] {
                                          const auto live = weak.lock();
                                          if (!live) return;
                                          pool_lock relock(*live);
                                          give_up(relock, ticket, drop_reason::saturated);
                                        });
    }
  } catch (...) {
    pool.waiters.take(ticket);
    throw;
  }
  if (task_record* record = task_access::record(work)) {
    record->contested = true;  // Its producer can cancel it while it is being let in.
    if (!record->move_in(pool, residence::waiting_room)) {
      extract(lock, ticket);
      return 0;
    }
    record->position.store(ticket, relaxed);
  }
  entry.work = std::move(work);
  entry.admitted = admitted;
  if (admitted) admitted->ticket = ticket;
  lock.publish();
  pool.tasks->synced_size();
  return ticket;
}

class blocked_producer final : public notice {
 public:
  void deliver(error_code outcome) override {
    outcome_ = outcome;
    told_.unpark();
  }

  bool take_exception(const std::exception_ptr& error) noexcept override {
    error_ = error;
    return true;
  }

  /// Times its own wait, so that it needs no deadline thread.
  error_code wait(pool_core& pool, time_point real_deadline, drop_reason if_late) {
    while (!told_.park_until(real_deadline)) {
      if (os::now() < real_deadline) continue;
      pool_lock lock(pool);
      give_up(lock, ticket, if_late);
      real_deadline = never;
    }
    if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
    return outcome_;
  }

 private:
  parker told_;
  error_code outcome_;
  std::exception_ptr error_;
};

}  // namespace

void admit_waiters(pool_lock& lock) noexcept {
  // One who is already at it looks again under the lock before it stops.
  if (lock->waiters.empty() || std::exchange(lock->admitting, true)) return;
  const pool_core* outer = std::exchange(this_thread().admitting_to, &lock.pool);
  // Producers may come back as fast as they enter, and this thread has work of its own.
  for (std::size_t owed = lock->waiters.size(); !lock->waiters.empty(); owed = excess(owed, 1)) {
    if ((owed == 0 && call_admitter(lock)) || !admit_first(lock)) break;
  }
  this_thread().admitting_to = outer;
  lock->admitting = false;
  settle(lock);
}

void dismiss_waiters(pool_lock& lock) noexcept {
  const waiting_line& line = lock->waiters;
  while (std::optional<waiter> first = extract(lock, std::min(line.first(false), line.first(true)))) {
    const unlocked gap(lock);
    turn_away(lock.pool, std::move(*first), drop_reason::shut_down);
  }
}

void offer_room(pool_core& pool) noexcept {
  if (!pool.signalled(signal::waiters | signal::deserted)) return;
  pool_lock lock(pool);
  admit_waiters(lock);
  settle(lock);
}

void wait_for_room(pool_core& pool, task& work, const std::shared_ptr<notice>& admitted,
                   std::chrono::nanoseconds patience) {
  pool_lock lock(pool);
  const bool open = pool.state() == run_state::running;
  drop_reason refusal = open ? drop_reason::saturated : drop_reason::shut_down;
  try {
    if (open && pool.waiters.size() < pool.config.max_waiters) {
      if (enter(lock, work, admitted, patience) != 0) return admit_waiters(lock);
    }
  } catch (const std::system_error&) {
    refusal = drop_reason::no_thread;
  }
  lock.unlock();
  turn_away(pool, {std::move(work), admitted, {}}, refusal);
}

void block_for_room(pool_core& pool, task& work, std::chrono::nanoseconds patience, time_point cancel_at) {
  const task_record* record = task_access::record(work);
  const bool has_future = record != nullptr && record->has_future;
  const time_point deadline = after(os::now(), patience);
  blocked_producer producer;
  // Nothing need own it: this thread stays here until it has been told.
  const std::shared_ptr<notice> unowned(std::shared_ptr<void>(), &producer);
  wait_for_room(pool, work, unowned, std::chrono::nanoseconds::max());
  const error_code outcome = cancel_at < deadline ? producer.wait(pool, cancel_at, drop_reason::cancelled)
                                                  : producer.wait(pool, deadline, drop_reason::saturated);
  // A deadline or a cancellation is the task's outcome, and no refusal, where there is a future to hold it.
  const bool refused = outcome == errc::saturated || outcome == errc::shut_down || outcome == errc::no_thread;
  if (refused || (outcome && !has_future)) std::rethrow_exception(error_of(outcome, pool.describe()));
}

void leave_waiting_room(pool_core& pool, task_record& record) noexcept {
  pool_lock lock(pool);
  give_up(lock, record.position.load(relaxed), record.reason());
}

void stop_waiting_for_room(pool_core& pool, const notice& admitted) noexcept {
  pool_lock lock(pool);
  give_up(lock, admitted.ticket, drop_reason::cancelled);
}

}  // namespace millrace::detail
