#include "termination.hpp"

#include "tasks/outcomes.hpp"
#include "workers/coroutines.hpp"
#include "workers/idling.hpp"
#include "workers/staffing.hpp"
#include "workers/thread_context.hpp"

#include <algorithm>
#include <utility>

namespace millrace::detail {
namespace {

bool nothing_left(pool_lock& lock) noexcept {
  if (lock->workers.count() != 0 || lock->workers.on(duty::leaving) != 0) return false;
  if (lock->closers != 0 || lock->admitting) return false;
  // In this order: outstanding work posts its handlers before it ends.
  return lock->state() == run_state::stop || (!expects_work(lock) && lock.backlog() == 0);
}

void terminate(pool_lock& lock) noexcept {
  pool_core& pool = lock.pool;
  lock.advance_to(run_state::tidying);
  pool.tidier = &this_thread();
  abandon_coroutines(lock);
  {
    const unlocked gap(lock);
    pool.reports.notify(&observer::on_terminated);
  }
  pool.tidier = nullptr;
  lock.advance_to(run_state::terminated);
  lock.announce();

  auto taken = std::exchange(pool.termination_requests, {});
  const unlocked gap(lock);
  for (const auto& [ticket, request] : decltype(taken)(std::move(taken))) {
    pool.alarms->cancel(request.deadline);
    pool.reports.guard([&terminated = request.terminated] { terminated->deliver({}); });
  }
}

}  // namespace

void settle(pool_lock& lock) noexcept {
  lock.announce();
  if (lock->state() != run_state::shutdown && lock->state() != run_state::stop) return;
  if (!expects_work(lock)) lock.rouse_all();
  if (nothing_left(lock)) terminate(lock);
}

bool wait_for_termination(pool_lock& lock, time_point real_deadline) {
  constexpr std::chrono::milliseconds retry_period{20};
  for (;;) {
    if (stranded(lock)) hire_idle(lock, on_stranding::keep_quiet);
    const bool must_retry = stranded(lock);
    if (lock->state() == run_state::terminated) return true;
    const time_point now = os::now();
    if (now >= real_deadline) return false;
    lock.wait(must_retry ? std::min(real_deadline, now + retry_period) : real_deadline);
  }
}

void join_threads(pool_core& pool) noexcept {
  thread_handle last = std::move(pool_lock(pool)->workers.last_to_leave);
  if (last) pool.reports.guard([&last] { last.join(); });
  pool.alarms->close();
}

}  // namespace millrace::detail
