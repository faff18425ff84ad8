#include "shutdown.hpp"

#include "admission/departure.hpp"
#include "admission/waiting_room.hpp"
#include "tasks/outcomes.hpp"
#include "termination.hpp"
#include "time/timers.hpp"
#include "workers/staffing.hpp"
#include "workers/thread_context.hpp"

#include <utility>

namespace millrace::detail {

/// Advances the state, then holds off termination while the caller clears up.
struct closing {
  closing(pool_core& pool, run_state next) noexcept
      : pin(pool.shared_from_this()), lock(pool), outer(std::exchange(this_thread().shutdown_call, this)) {
    ++pool.closers;
    pool.tasks->close();
    pool.tracked.fetch_or(1);
    lock.advance_to(next);
    if (pool.state() == run_state::shutdown) condemn_delayed(lock);
    lock.rouse_all();
    dismiss_waiters(lock);
  }
  closing(const closing&) = delete;
  closing& operator=(const closing&) = delete;

  ~closing() {
    this_thread().shutdown_call = outer;
    release();
    settle(lock);
  }

  void release() noexcept {
    if (std::exchange(holding, false)) --lock->closers;
  }

  const std::shared_ptr<pool_core> pin;  // A task that is dropped here may own the pool.
  pool_lock lock;
  closing* const outer;
  bool holding = true;
};

namespace {

void give_back(pool_core& pool, task work, std::vector<task>* unstarted) noexcept {
  const task_record* record = task_access::record(work);
  if (unstarted == nullptr || (record != nullptr && record->is_series)) {
    return discard(pool, std::move(work), drop_reason::shut_down);
  }
  try {
    if (hand_back(pool, work)) return unstarted->push_back(std::move(work));
  } catch (const std::bad_alloc&) {
    // Ignored: the task is counted, and destroying it fails its future.
  }
}

/// Lets go of the lock meanwhile.
void give_back_first_delayed(pool_lock& lock, std::vector<task>* unstarted) noexcept {
  job first;
  pop_due_task(lock, first);
  const unlocked gap(lock);
  give_back(lock.pool, std::move(first.work), unstarted);
}

void drain_queue(pool_core& pool, std::vector<task>* unstarted) noexcept {
  // A place that is only reserved counts too: its submitter was in time, and its task is on the way.
  for (backoff patience; pool.tasks->synced_size() != 0;) {
    if (task next; pool.tasks->try_pop(next)) {
      give_back(pool, std::move(next), unstarted);
    } else {
      patience.wait();
    }
  }
}

void give_up_waiting(pool_core& pool, std::uint64_t ticket) noexcept {
  const auto request = pool_lock(pool)->termination_requests.extract(ticket);
  if (!request) return;
  stop_now(pool, nullptr);
  pool.reports.guard([&] { request.mapped().terminated->deliver(code_of(drop_reason::timed_out)); });
}

}  // namespace

bool inside_shutdown(const pool_core& pool) noexcept {
  const closing* call = this_thread().shutdown_call;
  while (call != nullptr && call->pin.get() != &pool) call = call->outer;
  return call != nullptr;
}

void release_enclosing_shutdowns(pool_lock& lock) noexcept {
  for (closing* call = this_thread().shutdown_call; call != nullptr; call = call->outer) {
    if (call->pin.get() == &lock.pool) call->release();
  }
  settle(lock);
}

void shut_down(pool_core& pool) noexcept {
  closing call(pool, run_state::shutdown);
  {
    const unlocked gap(call.lock);
    pool.shutdown_requests.request_stop();
  }
  while (pool.delayed.next_due() == delay_queue::condemned) give_back_first_delayed(call.lock, nullptr);
  if (stranded(call.lock)) hire_idle(call.lock, on_stranding::keep_quiet);
}

void stop_now(pool_core& pool, std::vector<task>* unstarted) noexcept {
  closing call(pool, run_state::stop);
  {
    const unlocked gap(call.lock);
    pool.shutdown_requests.request_stop();
    pool.stop_requests.request_stop();
    drain_queue(pool, unstarted);
  }
  while (!pool.delayed.empty()) {
    give_back_first_delayed(call.lock,
                            pool.delayed.next_due() == delay_queue::condemned ? nullptr : unstarted);
  }
}

void shutdown_and_notify(pool_core& pool, std::chrono::nanoseconds grace,
                         const std::shared_ptr<notice>& terminated) {
  const time_point deadline = after(os::now(), grace);
  shut_down(pool);
  pool_lock lock(pool);
  if (pool.state() == run_state::terminated) {
    lock.unlock();
    return terminated->deliver({});
  }
  const std::uint64_t ticket = ++pool.tickets;
  const alarm_id alarm = pool.alarms->set(deadline, timebase::real, [weak = pool.weak_from_this(), ticket] {
    if (const auto live = weak.lock()) give_up_waiting(*live, ticket);
  });
  pool.termination_requests[ticket] = {terminated, alarm};
}

}  // namespace millrace::detail
