#include "api/configuration.hpp"
#include "api/last_work.hpp"
#include "asio_support/completion_thread.hpp"
#include "asio_support/coroutine_tasks.hpp"
#include "base/review_alarm.hpp"
#include "base/use_slots.hpp"
#include "core/pool/outstanding_work.hpp"
#include "core/pool/permits.hpp"
#include "core/pool/shutdown.hpp"
#include "core/pool/spawning.hpp"
#include "core/pool/termination.hpp"
#include "groups/open_groups.hpp"
#include "io/fallbacks.hpp"
#include "io/io_start.hpp"
#include "io/pool_io.hpp"
#include "process/pool_list.hpp"
#include "time/scheduled_tasks.hpp"
#include "wait/quiescence.hpp"
#include "wait/registry.hpp"
#include "wait/waiting.hpp"

#include <millrace/detail/completion_guard.hpp>

#include <boost/system/system_error.hpp>

#include <algorithm>
#include <chrono>
#include <memory>
#include <mutex>
#include <stop_token>
#include <utility>
#include <vector>

namespace millrace::detail {
namespace {

pool_core& checked(pool_core& pool) {
  pool.process().check();
  return pool;
}

void forbid_own_threads(pool_core& pool) {
  pool.process().check();
  if (runs_on_this_thread(pool) || pool.timers().on_own_thread() || io_of(pool).io_thread.on_own_thread() ||
      inside_shutdown(pool) || inside_termination(pool)) {
    throw boost::system::system_error(errc::would_deadlock, *pool.describe());
  }
}

/// For a pool that has terminated. Returns true once the runner has left and, if the pool was stopped, no I/O
/// operation touches a buffer. Waits for a moment even if the deadline has passed.
bool wait_for_fallbacks(pool_core& pool, time_point real_deadline) {
  const auto have_left = [&fallbacks = io_of(pool).fallbacks](const scheduler& state) {
    return fallbacks.io_thread_has_stopped(state) && fallbacks.runner_is_off();
  };
  return block_until(pool, awaited_change::termination, std::max(real_deadline, os::now() + time_to_answer),
                     have_left);
}

bool await(pool_core& pool, time_point real_deadline) {
  if (!wait_for_termination(pool, real_deadline) || !wait_for_fallbacks(pool, real_deadline)) return false;
  join_workers(pool);
  service_of<scheduled_tasks>(pool).close_wall_thread();
  pool.timers().close();
  return true;
}

/// A coroutine task would go on to use the pool's services after they are gone.
void forbid_destruction_by_coroutine(const pool_core& pool) noexcept {
  if (!runs_on_this_thread(pool)) return;
  bool in_coroutine = false;
  for (const task_frame* frame = this_task_context().frame; frame != nullptr; frame = frame->outer) {
    task_record* record = frame->record;
    in_coroutine =
        in_coroutine || (record != nullptr && record->is_resumable && record->reason() == drop_reason::none);
  }
  if (in_coroutine && !os::inside_exit()) {
    abort_with("a pool was destroyed by one of its own coroutine tasks, which must not be its last owner");
  }
}

/// A task whose capture owns the pool has run, so the tasks that it holds back need not be lost.
void release_permits_of_last_owner(pool_core& pool) noexcept {
  for (const task_frame* frame = this_task_context().frame; frame != nullptr; frame = frame->outer) {
    if (frame->role == frame_role::destroys_body && frame->pool == &pool)
      release_permits(pool, *permits_in_use(*frame));
  }
}

time_point next_look_at_exit() noexcept {
  return controlled ? never : os::now() + std::chrono::milliseconds(50);
}

/// For a pool that has stopped. Gives up if the process is exiting and the workers will never leave.
void wait_for_workers_to_leave(pool_core& pool, exit_watch& watch) noexcept {
  // On a worker, the pool terminates only when this worker exits, after the destructor.
  const auto gone = [&pool, on_worker = this_worker(pool) != nullptr](const scheduler& state) {
    if (!io_of(pool).fallbacks.runner_is_off()) return false;
    return on_worker ? state.counts().threads() <= 1 : state.state() == run_state::terminated;
  };
  if (worker* self = this_worker(pool)) {
    pool.update([&](scheduler& state) { service_of<coroutine_tasks>(pool).worker_idles(state, *self); });
  }
  const blocked_call blocked(never);
  while (!block_until(pool, awaited_change::termination, next_look_at_exit(), gone)) {
    if (!watch.is_hopeless()) continue;
    return watch.keep_threads_blocked();
  }
}

/// Waits for the completions posted so far. Returns false if there were none, or if it gave up.
bool wait_for_completions(pool_core& pool, exit_watch& watch) noexcept {
  completion_thread& completions = service_of<pool_completions>(pool).thread;
  const auto count = completions.pending();
  if (!count) return false;
  // A completion may be waiting for the very task that destroys the pool.
  const bool in_own_task = runs_on_this_thread(pool) && !os::inside_exit();
  const time_point give_up = in_own_task ? os::now() + std::chrono::seconds(1) : never;
  const blocked_call blocked(never);
  while (!completions.wait_for(*count, next_look_at_exit())) {
    if (watch.is_hopeless()) {
      watch.keep_threads_blocked();
    } else if (os::now() < give_up) {
      continue;
    }
    completions.stop_waiting();
    return false;
  }
  return true;
}

/// A forked child must not take over a pool whose reactor it would share with its parent.
void bind_pools_with_io_objects() {
  listed_pool::for_each([](pool_core& pool) {
    if (pool.process().is_here() && io_of(pool).operations.has_io_objects()) pool.process().bind_to_process();
  });
}

/// In the child, the thread that forked must no longer count as one of the pool's threads.
void forget_pool_in_child() {
  this_thread() = {};
  this_task_context().pool = nullptr;
  thread_status::own() = nullptr;
  // The parent's waits are not the child's, and their locks may be held.
  std::construct_at(&wait_registry::of_process());
  std::construct_at(&review_alarm::of_process());
}

/// For `join()` and `run()`. The groups' members still delay termination by themselves.
void stop_waiting_for_own_groups(pool_core& pool) noexcept {
  for (std::size_t left = service_of<open_groups>(pool).remove_own(); left != 0; --left) end_work(pool);
}

/// Call after a pool has been listed, so that a fork runs these handlers before it locks the list of pools.
void watch_for_forks() {
  // Construct these now, so that no fork finds them half made.
  wait_registry::of_process();
  review_alarm::of_process();
  [[maybe_unused]] static const bool watching = [] {
    os::around_fork(bind_pools_with_io_objects, nullptr, forget_pool_in_child);
    return true;
  }();
}

}  // namespace

pool_base::pool_base(pool_options options, schedule_options scheduling, pool_host host)
    : pool_control(make_pool(std::move(options), scheduling, host)) {
  watch_for_forks();
}

pool_base::~pool_base() {
  close();
  discard_handlers();
  if (core().left_behind()) return;
  if (this_worker(core()) == nullptr) core().stay_for_outstanding_work();
  service_of<pool_completions>(core()).thread.close();
}

// A forked child has nothing to shut down, and may well call this from a destructor.
void pool_base::shutdown() {
  if (!core().process().left_in_parent()) shut_down(checked(core()));
}

std::vector<task> pool_base::shutdown_now() {
  if (core().process().left_in_parent()) return {};
  core().process().check();
  // Allocate before anything changes, so that a failure loses no task.
  std::vector<task> unstarted;
  const std::size_t elsewhere = core().read([this](const scheduler& /*state*/) {
    const std::lock_guard lock(core().held());
    return service_of<scheduled_tasks>(core()).waiting().one_shots() + core().held().size();
  });
  unstarted.reserve(core().queues().tasks().size() + elsewhere);
  stop_now(core(), &unstarted);
  return unstarted;
}

void pool_base::stop() {
  if (!core().process().left_in_parent()) stop_now(checked(core()), nullptr);
}

bool pool_base::await_termination(any_duration timeout) {
  const time_point deadline = real_deadline(timeout, "timeout");
  forbid_own_threads(core());
  return await(core(), deadline);
}

void pool_base::join() {
  if (core().process().left_in_parent()) return;
  forbid_own_threads(core());
  shutdown();
  stop_waiting_for_own_groups(core());
  await(core(), never);
}

void pool_base::run() {
  forbid_own_threads(core());
  if (service_of<pool_completions>(core()).thread.on_own_thread())
    throw boost::system::system_error(errc::would_deadlock, *core().describe());
  // A handler may destroy this object.
  const std::shared_ptr<pool_core> pool = core().shared_from_this();
  const blocking_scope blocked(blocked_in::library);
  stop_waiting_for_own_groups(*pool);
  adopt_io_objects(*pool);
  serve_as_runner(*pool);
  await(*pool, never);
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

bool pool_base::wait_quiescent(any_duration timeout) {
  const time_point deadline = real_deadline(timeout, "timeout");
  forbid_own_threads(core());
  return wait_until_quiescent(core(), deadline);
}

std::stop_token pool_base::shutdown_token() const noexcept { return core().shutdown_requests().get_token(); }

bool pool_base::is_shutdown() const noexcept { return core().published().state() != run_state::running; }

bool pool_base::is_terminated() const noexcept { return core().published().state() == run_state::terminated; }

void pool_base::purge() noexcept {
  if (core().process().is_here()) core().queues().tasks().purge();
}

bool pool_base::prestart_core_thread() { return spawn_for(checked(core()), spawn_cause::prestart); }

std::size_t pool_base::prestart_core_threads() {
  // Bounded, because workers with a short keep-alive could leave as fast as they come.
  const std::size_t most =
      checked(core()).read([](const scheduler& state) { return state.config().core_threads; });
  std::size_t started = 0;
  while (started < most && prestart_core_thread()) ++started;
  return started;
}

void pool_base::close() noexcept {
  pool_core& pool = core();
  if (pool.process().left_in_parent()) return pool.leave_behind();
  if (!pool.update([](scheduler& state) { return state.begin_destruction(); })) return;
  forbid_destruction_by_coroutine(pool);
  if (is_runner(pool)) pool.update([&pool](scheduler& /*state*/) { io_of(pool).fallbacks.runner_left(); });
  release_permits_of_last_owner(pool);
  shut_down(pool);
  exit_watch watch(pool);
  finish_accepted_work(pool, watch);
  stop_now(pool, nullptr);
  end_enclosing_shutdowns(pool);
  wait_for_workers_to_leave(pool, watch);
  wait_for_use_guards(&pool);
  completion_guard::wait_for_others(pool);
  pool.update([](scheduler& state) { state.end_destruction(); });
  join_workers(pool);
  service_of<scheduled_tasks>(pool).close_wall_thread();
  pool.timers().close();
  io_of(pool).io_thread.close();
  wait_for_completions(pool, watch);  // While Asio's services, which they may use, still work.
  wait_registry::of_process().wait_for_surveys();
  io_of(pool).operations.detach();
  pool.queues().tasks().purge();  // Tombstones may hold results that need Asio's services.
}

bool pool_base::left_behind() const noexcept { return core().left_behind(); }

bool pool_base::inside_io_operation() const noexcept {
  const bool own_thread = runs_on_this_thread(core()) || io_of(core()).io_thread.on_own_thread();
  return own_thread && this_thread().io != io_phase::outside;
}

void pool_base::discard_handlers() noexcept {
  if (core().left_behind()) return;
  work_queues& queues = core().queues();
  exit_watch watch(core());
  // Dropping a handler may post a completion, which may post a handler or, for ever, another completion.
  for (int rounds_left = 64;; --rounds_left) {
    for (task left; queues.handlers().try_pop_any(left);) left = {};
    if (rounds_left == 0) return;
    const bool waited = wait_for_completions(core(), watch);
    if (!waited && queues.handlers().size() == 0) return;
  }
}

}  // namespace millrace::detail
