#include "process/exit_watch.hpp"

#include "asio_support/completion_thread.hpp"
#include "asio_support/coroutine_tasks.hpp"
#include "base/escaping.hpp"
#include "io/pool_io.hpp"
#include "process/pool_list.hpp"
#include "time/scheduled_tasks.hpp"
#include "wait/registry.hpp"
#include "wait/spare_threads.hpp"

#include <algorithm>
#include <chrono>
#include <concepts>
#include <new>
#include <utility>

namespace millrace::detail {
namespace {

/// An exit is not delayed for deadlines or due times that are further off than this.
constexpr std::chrono::minutes longest_wait_at_exit{1};

void for_each_busy_worker(pool_core& pool, std::invocable<const worker&> auto visit) noexcept {
  pool.read([&](const scheduler& state) {
    for (std::size_t index = 0; index < state.workers().size(); ++index) {
      const worker_status status = state.workers().status(index);
      const worker& member = state.workers()[index];
      const bool is_busy = status == worker_status::auxiliary || status == worker_status::running
                               ? spares_of(pool).has_job(state, member)
                               : status != worker_status::vacant && !is_asleep(status);
      if (is_busy && &member.status != thread_status::own()) visit(member);
    }
    const worker& runner = io_of(pool).runner;
    const bool busy = io_of(pool).fallbacks.busy_runner() != nullptr || runner.wakeup.is_interrupted();
    if (busy && &runner.status != thread_status::own()) visit(runner);
  });
}

bool has_active_thread(pool_core& pool) noexcept {
  const time_point soon = os::now() + longest_wait_at_exit;
  const auto is_active = [soon](const thread_status& thread) {
    return thread.wait == nullptr || thread.wait->deadline <= soon;
  };
  const bool has_completion = service_of<pool_completions>(pool).thread.is_busy();
  return wait_registry::of_process().read([&] {
    bool active = has_completion && is_active(service_of<pool_completions>(pool).thread.status());
    for_each_busy_worker(pool, [&](const worker& member) { active = active || is_active(member.status); });
    return active;
  });
}

/// Whether a task of `pool` may yet end without outside help.
bool has_work_to_come(pool_core& pool) noexcept {
  return pool.read([&](const scheduler& /*state*/) {
    const scheduled_set& scheduled = service_of<scheduled_tasks>(pool).waiting();
    const time_point due =
        std::min(scheduled.queue().next_due(), pool.clock().time_of(scheduled.next_wall_time()));
    return service_of<coroutine_tasks>(pool).any_started() ||
           (scheduled.one_shots() != 0 && due < pool.clock().now() + longest_wait_at_exit);
  });
}

struct process_activity {
  bool active = false;
  bool work_to_come = false;
};

process_activity look_at_every_pool() noexcept {
  process_activity found;
  listed_pool::for_each([&](pool_core& pool) {
    if (!pool.process().is_here()) return;
    found.active = found.active || has_active_thread(pool);
    found.work_to_come = found.work_to_come || has_work_to_come(pool);
  });
  return found;
}

void report_giving_up(const pool_core& pool) noexcept {
  try {
    log_line("exit() gives up on the remaining work of pool " + in_quotes(pool.name()) +
             ", whose threads wait for something that is not coming");
  } catch (const std::bad_alloc&) {
    log_line("exit() gives up on the remaining work of a pool");
  }
}

}  // namespace

bool exit_watch::is_hopeless() noexcept {
  constexpr std::chrono::seconds grace{1};
  if (controlled) return false;
  const time_point now = os::now();
  std::uint64_t jobs_run = 0;
  for_each_busy_worker(pool_, [&](const worker& member) { jobs_run += member.jobs_run.load(relaxed); });
  if (std::exchange(jobs_run_, jobs_run) != jobs_run || has_active_thread(pool_) || stalled_since_ == never) {
    stalled_since_ = now;
    return false;
  }
  if (!inside_exit()) return false;

  // If a pool's thread called exit(), the workers may be waiting for it, however busy the other pools are.
  const process_activity seen = thread_status::own() == nullptr ? look_at_every_pool() : process_activity{};
  if (seen.active) stalled_since_ = now;
  if (seen.work_to_come) expected_work_at_ = now;
  // Work that has just ended leaves its waiter looking blocked for a moment, so allow a grace period.
  const bool expects_work = !reported_ && now < expected_work_at_ + grace;
  if (now - stalled_since_ < (expects_work ? longest_wait_at_exit : grace)) return false;
  if (!std::exchange(reported_, true)) report_giving_up(pool_);
  stalled_since_ = never;
  return true;
}

bool exit_watch::inside_exit() noexcept {
  if (!inside_exit_) inside_exit_ = os::inside_exit();
  return *inside_exit_;
}

void exit_watch::keep_threads_blocked() noexcept {
  const auto keep = [](const thread_status& thread) {
    if (thread.wait != nullptr && &thread != thread_status::own()) thread.wait->frozen_at_exit = true;
  };
  wait_registry::of_process().read([&] {
    for_each_busy_worker(pool_, [&](const worker& member) { keep(member.status); });
    keep(service_of<pool_completions>(pool_).thread.status());
  });
}

}  // namespace millrace::detail
