#include <millrace/detail/pool_base.hpp>

#include "configuration.hpp"
#include "quiescence.hpp"
#include "shutdown.hpp"
#include "tasks/outcomes.hpp"
#include "termination.hpp"
#include "workers/thread_context.hpp"

#include <boost/system/system_error.hpp>
#include <utility>

namespace millrace::detail {
namespace {

void forbid_own_threads(pool_core& pool) {
  if (runs_on_this_thread(pool) || pool.alarms->on_own_thread() || inside_shutdown(pool) ||
      pool_lock(pool)->tidier == &this_thread()) {
    throw boost::system::system_error(errc::would_deadlock, *pool.describe());
  }
}

bool await(pool_core& pool, time_point real_deadline) {
  if (pool_lock lock(pool); !wait_for_termination(lock, real_deadline)) return false;
  join_threads(pool);
  return true;
}

}  // namespace

pool_base::pool_base(pool_options options, schedule_options scheduling, pool_host host)
    : pool_control(make_pool(std::move(options), scheduling, host)) {}

pool_base::~pool_base() {
  close();
  discard_handlers();
}

void pool_base::shutdown() { shut_down(core()); }

std::vector<task> pool_base::shutdown_now() {
  // Before anything changes, so that a failure to allocate loses nothing.
  std::vector<task> unstarted;
  const std::size_t delayed = pool_lock(core())->delayed.one_shots();
  unstarted.reserve(core().tasks->size() + delayed);
  stop_now(core(), &unstarted);
  return unstarted;
}

void pool_base::stop() { stop_now(core(), nullptr); }

bool pool_base::await_termination(any_duration timeout) {
  const time_point deadline = real_deadline(timeout, "timeout");
  forbid_own_threads(core());
  return await(core(), deadline);
}

void pool_base::join() {
  forbid_own_threads(core());
  shutdown();
  await(core(), never);
}

bool pool_base::shutdown_gracefully(any_duration grace) {
  const time_point deadline = real_deadline(grace, "grace");
  forbid_own_threads(core());
  shutdown();
  if (await(core(), deadline)) return true;
  stop();
  return false;
}

bool pool_base::wait_idle(any_duration timeout) {
  const time_point deadline = real_deadline(timeout, "timeout");
  forbid_own_threads(core());
  return wait_until_idle(core(), deadline);
}

std::stop_token pool_base::shutdown_token() const noexcept { return core().shutdown_requests.get_token(); }

bool pool_base::is_shutdown() const noexcept { return core().state() != run_state::running; }

bool pool_base::is_terminated() const noexcept { return core().state() == run_state::terminated; }

void pool_base::purge() noexcept { core().tasks->purge(); }

void pool_base::close() noexcept {
  pool_core& pool = core();
  if (std::exchange(pool_lock(pool)->destroying, true)) return;
  shut_down(pool);
  finish_accepted_work(pool);
  stop_now(pool, nullptr);
  {
    pool_lock lock(pool);
    release_enclosing_shutdowns(lock);
    if (runs_on_this_thread(pool)) {
      // The pool terminates when this worker leaves, after the destructor.
      while (pool.workers.count() + pool.workers.on(duty::leaving) > 1) lock.wait(never);
    } else {
      wait_for_termination(lock, never);
    }
    pool.destroyed.store(true);
  }
  join_threads(pool);
  pool.tasks->purge();  // Remains may hold results that need Asio's services.
}

void pool_base::discard_handlers() noexcept {
  for (task handler; core().handlers.try_pop(handler);) handler = {};
}

}  // namespace millrace::detail
