#include "observe/watchdog.hpp"

#include "base/escaping.hpp"
#include "base/scope_exit.hpp"
#include "io/pool_io.hpp"
#include "observe/snapshots.hpp"
#include "wait/spare_threads.hpp"

#include <algorithm>
#include <chrono>
#include <string>
#include <utility>

namespace millrace::detail {
namespace {

/// A report comes at most a quarter of its threshold late.
std::chrono::nanoseconds period_of(const watchdog_options& options) noexcept {
  using std::chrono::nanoseconds;
  const nanoseconds shortest = std::min(options.long_task.value_or(nanoseconds::max()),
                                        options.stalled_backlog.value_or(nanoseconds::max()));
  return std::clamp<nanoseconds>(shortest / 4, std::chrono::milliseconds(1), std::chrono::seconds(1));
}

}  // namespace

watchdog::watchdog(pool_core& pool, watchdog_options options)
    : timer(timer_clock::pool), pool_(pool), options_(std::move(options)) {
  pool.add_service(*this, pool_core::call_service::on_each_submission);
  pool.update_quietly([this](scheduler& state) { state.activate(*this); });
}

bool watchdog::has_busy_thread(const scheduler& state) const noexcept {
  return state.counts()[worker_status::running] != 0 || io_of(pool_).fallbacks.busy_runner() != nullptr;
}

void watchdog::after_signals(scheduler& state) noexcept {
  if (due() != never || !(has_busy_thread(state) || state.last_start_failed())) return;
  pool_.timers().set(*this, after(pool_.clock().now(), period_of(options_)));
}

void watchdog::handler_posted(std::size_t queue_size) noexcept {
  if (handlers_reported_.load(relaxed) || pool_.signalled(signal::stopping)) return;
  const std::size_t threshold = options_.handler_backlog.value_or(unbounded);
  const handler_queues& handlers = pool_.queues().handlers();
  // The sum can pass the threshold only if some queue holds its share, and is costly to read.
  if (queue_size <= threshold / handlers.queues_in_use() || handlers.size() <= threshold) return;
  pool_.timers().set(*this, pool_.clock().now());
}

void watchdog::expire(task_owner& /*pool*/) noexcept {
  const time_point now = pool_.clock().now();
  const bool has_work =
      pool_.read([this](const scheduler& state) { return has_busy_thread(state) || state.work_waits(); });
  if (has_work) pool_.timers().set(*this, after(now, period_of(options_)));

  // Another timer thread has taken over from a slow `on_report`.
  if (is_checking_.exchange(true)) return;
  const scope_exit done([this] { is_checking_.store(false); });
  report_list found;
  pool_.reports().guard([&] {
    const std::size_t backlog = pool_.queues().tasks().size() + pool_.queues().handlers().size();
    const time_point last_start = check_workers(now, backlog, found);
    if (pool_.signalled(signal::stopping)) return;
    check_backlog(now, backlog, last_start, found);
    check_handlers(now, found);
  });
  for (const watchdog_report& report : found) {
    timer_thread::expect_user_code();
    pool_.reports().guard(
        [&] { options_.on_report ? options_.on_report(report) : log_line(to_string(report)); });
  }
}

/// Returns when any worker last started a job.
time_point watchdog::check_workers(time_point now, std::size_t backlog, report_list& found) {
  return pool_.read([&](const scheduler& state) {
    const worker_set& workers = state.workers();
    const auto is_newly_long = [&](const activity& current, bool running, time_point& reported) {
      const time_point since = current.since.get();
      // An earlier start is that of an outer task, resumed after the nested task that was reported.
      if (!options_.long_task || !running || after(since, *options_.long_task) > now || since <= reported)
        return false;
      reported = since;
      return true;
    };
    const auto report = [&](const std::string& thread, const activity& current) {
      found.push_back({trouble::long_task, pool_.name(), thread, running_work(current, now), backlog});
    };

    time_point last_start = time_point::min();
    reported_runs_.resize(workers.size(), time_point::min());
    for (std::size_t index = 0; index < workers.size(); ++index) {
      const activity& current = workers[index].current;
      last_start = std::max(last_start, current.last_start.get());
      if (is_newly_long(current, spares_of(pool_).has_job(state, workers[index]), reported_runs_[index]))
        report(workers.name(index), current);
    }
    if (is_newly_long(io_of(pool_).runner.current, io_of(pool_).fallbacks.busy_runner() != nullptr,
                      reported_runners_run_))
      report(runner_name(pool_), io_of(pool_).runner.current);
    return last_start;
  });
}

void watchdog::check_backlog(time_point now, std::size_t backlog, time_point last_start, report_list& found) {
  if (!options_.stalled_backlog) return;
  auto oldest = oldest_task(pool_, now);
  if (auto handler = oldest_handler(pool_, now); handler && (!oldest || handler->elapsed > oldest->elapsed)) {
    oldest = std::move(handler);
  }
  // Not every queue can show its oldest task.
  backlog_since_ = backlog == 0 ? never : std::min(backlog_since_, now);
  const time_point waiting_since = oldest ? now - *oldest->elapsed : backlog_since_;
  const bool stalled = after(std::max(waiting_since, last_start), *options_.stalled_backlog) <= now;
  if (stalled && reported_stall_ != last_start) {
    found.push_back({trouble::stalled_backlog, pool_.name(), {}, std::move(oldest), backlog});
  }
  reported_stall_ = stalled ? last_start : never;
}

void watchdog::check_handlers(time_point now, report_list& found) {
  if (!options_.handler_backlog) return;
  const std::size_t waiting = pool_.queues().handlers().size();
  if (waiting <= *options_.handler_backlog / 2) handlers_reported_.store(false, relaxed);
  if (waiting <= *options_.handler_backlog || handlers_reported_.exchange(true, relaxed)) return;
  found.push_back({trouble::handler_backlog, pool_.name(), {}, oldest_handler(pool_, now), waiting});
}

}  // namespace millrace::detail
