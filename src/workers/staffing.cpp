#include "workers/staffing.hpp"

#include "admission/waiting_room.hpp"
#include "insight/watchdog.hpp"
#include "termination.hpp"
#include "workers/idling.hpp"
#include "workers/thread_context.hpp"
#include "workers/worker_loop.hpp"

#include <algorithm>
#include <chrono>
#include <concepts>
#include <stdexcept>
#include <string>
#include <utility>

namespace millrace::detail {

/// What a starter hands to its new thread. The thread waits at the gate, so that a start can be called off
/// and a worker cannot leave before the pool holds its handle.
struct launch {
  parker gate;
  // Written before the gate opens. No pool means that the start was called off.
  std::shared_ptr<pool_core> pool;
  worker* member = nullptr;
  task first;
};

namespace {

void run_thread(launch& start) noexcept;

/// A thread at its gate, or the reason why there is none.
struct new_thread {
  std::shared_ptr<launch> start;
  thread_handle handle;
  std::string name;
  std::exception_ptr failure;
};

/// Lets go of the lock meanwhile.
new_thread make_thread(pool_lock& lock) noexcept {
  thread_factory shared_factory = lock->config.threads;
  const std::uint64_t number = ++lock->workers.threads_named;
  const unlocked gap(lock);
  const thread_factory factory = std::move(shared_factory);
  const auto* outer_heritage = std::exchange(this_thread().heritage, lock->heritage.get());
  new_thread made;
  try {
    made.name = lock->config.name + "-" + std::to_string(number);
    made.start = std::make_shared<launch>();
    made.handle = factory(made.name, [start = made.start] { run_thread(*start); });
    if (made.start.use_count() == 1) {
      made.handle.detach();
      throw std::logic_error("millrace: the thread factory dropped the body that it was to run");
    }
  } catch (...) {
    made.failure = std::current_exception();
    if (made.start) made.start->gate.unpark();
  }
  this_thread().heritage = outer_heritage;
  return made;
}

recruit install(pool_lock& lock, worker& member, new_thread& made) noexcept {
  member.name.swap(made.name);
  member.thread = std::move(made.handle);
  made.start->pool = lock->shared_from_this();
  made.start->member = &member;
  return recruit(std::move(made.start));
}

/// The last step of a worker's thread. Releases the lock.
void bow_out(pool_lock& lock, thread_handle own) noexcept {
  const hooks& reports = lock->reports;
  // A pool that was destroyed on this thread has nobody left to join it.
  const bool orphan = lock->destroyed.load();
  thread_handle other = orphan ? std::move(own) : std::exchange(lock->workers.last_to_leave, std::move(own));
  settle(lock);
  lock.unlock();
  if (other) reports.guard([&] { orphan ? other.detach() : other.join(); });
}

void end_thread_context(pool_core& pool) noexcept {
  pool.reports.notify(&observer::on_thread_exit);
  this_thread() = {};
}

/// For a worker that is `leaving`.
void leave(pool_core& pool, worker& self) noexcept {
  if (pool_lock lock(pool); true) hire_for_backlog(lock);  // Work may have counted on it at the last moment.
  end_thread_context(pool);
  pool_lock lock(pool);
  lock.assign(self, duty::vacant);
  bow_out(lock, std::move(self.thread));
}

/// Hands this worker's place to a fresh thread. False if this one must carry on.
bool replace(pool_core& pool, worker& self) noexcept {
  new_thread made = [&] {
    pool_lock lock(pool);
    return pool.signalled(signal::stopping | signal::surplus) ? new_thread{} : make_thread(lock);
  }();
  if (!made.handle) return false;
  end_thread_context(pool);
  pool_lock lock(pool);
  thread_handle own = std::move(self.thread);
  install(lock, self, made).begin({});
  bow_out(lock, std::move(own));
  return true;
}

void serve(pool_core& pool, worker& self, task first) noexcept {
  thread_context& context = this_thread();
  context.pool = &pool;
  context.self = &self;
  context.own_lane = pool.tasks.get();
  context.worker_index = self.index;
  pool.reports.notify(&observer::on_thread_start);
  while (run_jobs(pool, self, std::move(first)) == loop_end::job_threw) {
    first = {};
    if (replace(pool, self)) return;
  }
  leave(pool, self);
}

void run_thread(launch& start) noexcept {
  start.gate.park();
  const std::shared_ptr<pool_core> pool = std::move(start.pool);
  if (!pool) return;
  open_cell_cache();
  task loop = [&pool, &start] { serve(*pool, *start.member, std::move(start.first)); };
  try {
    if (pool->host.run_worker != nullptr) pool->host.run_worker(loop);
  } catch (...) {
    // Ignored: the host only makes the loop faster.
  }
  if (loop) loop();
}

/// Asks `wanted` until its answer does not rest on a job that a worker is in the middle of taking.
bool surely(pool_lock& lock, std::predicate auto wanted) noexcept {
  for (backoff patience;;) {
    const bool steady = lock.steady();
    if (lock->state() >= run_state::stop || !wanted()) return false;
    if (steady) return true;
    const unlocked gap(lock);
    patience.wait();
  }
}

bool short_handed(pool_lock& lock) noexcept {
  const roster& workers = lock->workers;
  const pool_config& config = lock->config;
  if (workers.count() >= config.max_threads) return false;
  if (workers.count() == 0) return stranded(lock);
  if (workers.count() < config.core_threads || config.grow == growth::eager) {
    return lock.backlog() > workers.idle();
  }
  const std::size_t handlers_over = excess(lock->handlers.synced_size(), config.queue_capacity);
  return handlers_over != 0 &&
         handlers_over + excess(lock->tasks->size(), config.queue_capacity) > workers.idle();
}

}  // namespace

worker& recruit::member() const noexcept { return *launch_->member; }

void recruit::begin(task first) noexcept {
  if (const auto start = std::move(launch_)) {
    start->first = std::move(first);
    start->gate.unpark();
  }
}

recruit hire(pool_lock& lock, on_stranding stranding) noexcept {
  // A thread factory that is stuck must not hold up the other submitters for good.
  constexpr std::chrono::milliseconds longest_start{500};
  if (lock->workers.live() == 0) lock->workers.first_start_overdue = os::now() + longest_start;
  new_thread made;
  try {
    worker& member = lock->workers.vacancy(lock->config.timing);
    lock.assign(member, duty::starting);
    made = make_thread(lock);
    lock.assign(member, made.handle ? duty::busy : duty::vacant);
    if (made.handle) {
      member.current.show({}, false);
      arm_watchdog(lock);
      start_keep_alives(lock);
      return install(lock, member, made);
    }
  } catch (const std::bad_alloc&) {
    made.failure = std::current_exception();
  }
  arm_watchdog(lock);
  admit_waiters(lock);  // They may have counted on this worker.
  const bool report = stranding == on_stranding::report && stranded(lock);
  settle(lock);
  const unlocked gap(lock);
  // `on_uncaught` may submit, and fail to start a thread in its turn.
  if (report && !std::exchange(this_thread().reporting_failed_start, true)) {
    lock->reports.uncaught(made.failure);
    this_thread().reporting_failed_start = false;
  }
  made = {};
  return {};
}

bool hire_idle(pool_lock& lock, on_stranding stranding) noexcept {
  const recruit hired = hire(lock, stranding);
  if (!hired) return false;
  hired.member().idle_since = lock->clock.now();
  lock.assign(hired.member(), duty::arriving);
  return true;
}

void await_first_worker(pool_lock& lock) noexcept {
  const roster& workers = lock->workers;
  for (backoff patience; workers.live() == 0 && lock->state() == run_state::running;) {
    const bool in_factory = this_thread().heritage != nullptr;
    if (in_factory || workers.count() < std::max<std::size_t>(lock->config.core_threads, 1)) return;
    if (os::now() >= workers.first_start_overdue) return;
    const unlocked gap(lock);
    patience.wait();
  }
}

void hire_for_backlog(pool_lock& lock) noexcept {
  if (surely(lock, [&] { return short_handed(lock); })) hire_idle(lock);
}

void hire_core_for_backlog(pool_lock& lock) noexcept {
  const auto wanted = [&] {
    return lock->workers.count() < lock->config.core_threads && lock.backlog() > lock->workers.idle();
  };
  while (surely(lock, wanted) && hire_idle(lock)) {
  }
}

bool stranded(pool_lock& lock) noexcept {
  return lock->workers.count() == 0 && lock->state() < run_state::stop &&
         (lock.backlog() != 0 || !lock->delayed.empty());
}

bool pool_base::prestart_core_thread() {
  pool_lock lock(core());
  const bool wanted = lock->state() == run_state::running || stranded(lock);
  return wanted && lock->workers.count() < lock->config.core_threads && hire_idle(lock);
}

std::size_t pool_base::prestart_core_threads() {
  // Bounded, because workers with a short keep-alive could leave as fast as they come.
  const std::size_t most = pool_lock(core())->config.core_threads;
  std::size_t started = 0;
  while (started < most && prestart_core_thread()) ++started;
  return started;
}

}  // namespace millrace::detail
