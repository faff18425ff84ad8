#include "insight/watchdog.hpp"

#include "insight/snapshots.hpp"
#include "insight/text.hpp"
#include "pool_lock.hpp"

#include <algorithm>
#include <vector>

namespace millrace::detail {
namespace {

using std::chrono::nanoseconds;
using report_list = std::vector<watchdog_report>;

void look(pool_core& pool) noexcept;

void look_at(pool_lock& lock, time_point when) noexcept {
  alarm_id& next = lock->watchdog->next_look;
  if (next.when <= when) return;
  try {
    const alarm_id sooner = lock->alarms->set(when, timebase::pool, [weak = lock->weak_from_this()] {
      if (const auto live = weak.lock()) look(*live);
    });
    lock->alarms->cancel(std::exchange(next, sooner));
  } catch (const std::exception&) {
    // Ignored: the next worker to wake tries again.
  }
}

/// A report comes at most a quarter of its threshold late.
nanoseconds period_of(const watchdog_options& options) noexcept {
  const nanoseconds shortest = std::min(options.long_task.value_or(nanoseconds::max()),
                                        options.stalled_backlog.value_or(nanoseconds::max()));
  return std::clamp<nanoseconds>(shortest / 4, std::chrono::milliseconds(1), std::chrono::seconds(1));
}

/// Returns when any worker last started a job.
time_point check_workers(pool_core& pool, time_point now, std::size_t backlog, report_list& found) {
  const auto& threshold = pool.watchdog->options.long_task;
  time_point last_start = time_point::min();
  const pool_lock lock(pool);
  for (const auto& member : pool.workers.all()) {
    last_start = std::max(last_start, member->current.last_start.get());
    const time_point since = member->current.since.get();
    if (!threshold || member->status != duty::busy || after(since, *threshold) > now) continue;
    // An earlier start is that of a parent, back from running the child that was reported.
    if (since <= member->reported_run) continue;
    member->reported_run = since;
    found.push_back(
        {trouble::long_task, pool.config.name, member->name, running_work(*member, now), backlog});
  }
  return last_start;
}

void check_backlog(pool_core& pool, time_point now, std::size_t backlog, time_point last_start,
                   report_list& found) {
  watchdog_state& state = *pool.watchdog;
  if (!state.options.stalled_backlog) return;
  auto oldest = oldest_in(pool, *pool.tasks, now);
  if (auto handler = oldest_in(pool, pool.handlers, now);
      handler && (!oldest || handler->elapsed > oldest->elapsed)) {
    oldest = std::move(handler);
  }
  // Not every queue can show its oldest task.
  state.backlog_since = backlog == 0 ? never : std::min(state.backlog_since, now);
  const time_point waiting_since = oldest ? now - *oldest->elapsed : state.backlog_since;
  const bool stalled = after(std::max(waiting_since, last_start), *state.options.stalled_backlog) <= now;
  if (stalled && state.reported_stall != last_start) {
    found.push_back({trouble::stalled_backlog, pool.config.name, {}, std::move(oldest), backlog});
  }
  state.reported_stall = stalled ? last_start : never;
}

void check_handlers(pool_core& pool, time_point now, report_list& found) {
  watchdog_state& state = *pool.watchdog;
  if (!state.options.handler_backlog) return;
  const std::size_t waiting = pool.handlers.size();
  if (waiting <= *state.options.handler_backlog / 2) state.handlers_reported.set(false);
  if (waiting <= *state.options.handler_backlog || state.handlers_reported.get()) return;
  state.handlers_reported.set(true);
  found.push_back(
      {trouble::handler_backlog, pool.config.name, {}, oldest_in(pool, pool.handlers, now), waiting});
}

void look(pool_core& pool) noexcept {
  const time_point now = pool.clock.now();
  {
    pool_lock lock(pool);
    pool.alarms->cancel(std::exchange(pool.watchdog->next_look, {}));
    const bool has_work =
        pool.workers.on(duty::busy) != 0 || (pool.state() < run_state::stop && lock.backlog() != 0);
    if (has_work) look_at(lock, after(now, period_of(pool.watchdog->options)));
  }

  report_list found;
  pool.reports.guard([&] {
    const std::size_t backlog = pool.tasks->size() + pool.handlers.size();
    const time_point last_start = check_workers(pool, now, backlog, found);
    if (pool.signalled(signal::stopping)) return;
    check_backlog(pool, now, backlog, last_start, found);
    check_handlers(pool, now, found);
  });
  const auto& on_report = pool.watchdog->options.on_report;
  for (const watchdog_report& report : found) {
    pool.reports.guard([&] { on_report ? on_report(report) : log_line(to_string(report)); });
  }
}

}  // namespace

void arm_watchdog(pool_lock& lock) noexcept {
  if (!lock->watchdog || lock->watchdog->next_look.number != 0) return;
  look_at(lock, after(lock->clock.now(), period_of(lock->watchdog->options)));
}

void note_posted_handler(pool_core& pool) noexcept {
  if (!pool.watchdog || pool.watchdog->handlers_reported.get() || pool.signalled(signal::stopping)) return;
  if (pool.handlers.size() <= pool.watchdog->options.handler_backlog.value_or(unbounded)) return;
  pool_lock lock(pool);
  look_at(lock, pool.clock.now());
}

}  // namespace millrace::detail
