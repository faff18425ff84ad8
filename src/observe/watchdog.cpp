#include "observe/watchdog.hpp"

#include "asio_support/coroutine_tasks.hpp"
#include "base/escaping.hpp"
#include "base/scope_exit.hpp"
#include "io/pool_io.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace millrace::detail {
namespace {

/// A report comes at most a quarter of its threshold late.
std::chrono::nanoseconds period_of(const watchdog_options& options) noexcept {
  std::chrono::nanoseconds period = std::chrono::seconds(1);
  for (const auto& threshold :
       {options.long_task, options.stalled_backlog, options.deadlock, options.long_suspension}) {
    if (threshold) period = std::min(period, *threshold / 4);
  }
  return std::max<std::chrono::nanoseconds>(period, std::chrono::milliseconds(1));
}

}  // namespace

watchdog::watchdog(pool_core& pool, watchdog_options options)
    : timer(timer_clock::pool), pool_(pool), options_(std::move(options)) {
  pool.add_service(*this, pool_core::call_service::on_each_submission);
  pool.update_quietly([this](scheduler& state) { state.activate(*this); });
}

bool watchdog::has_started_work(const scheduler& state) const noexcept {
  return state.counts()[worker_status::running] != 0 || io_of(pool_).fallbacks.busy_runner() != nullptr ||
         service_of<coroutine_tasks>(pool_).any_started();
}

void watchdog::after_signals(scheduler& state) noexcept {
  if (due() != never || !(has_started_work(state) || state.last_start_failed())) return;
  pool_.timers().set(*this, after(pool_.clock().now(), period_of(options_)));
}

void watchdog::handler_posted(std::size_t queue_size) noexcept {
  if (backlog_.has_too_many_handlers(queue_size)) pool_.timers().set(*this, pool_.clock().now());
}

void watchdog::expire(task_owner& /*pool*/) noexcept {
  const time_point now = pool_.clock().now();
  const bool has_work =
      pool_.read([this](const scheduler& state) { return has_started_work(state) || state.work_waits(); });
  if (has_work) pool_.timers().set(*this, after(now, period_of(options_)));

  // Another timer thread has taken over from a slow check.
  if (is_checking_.exchange(true)) return;
  const scope_exit done([this] { is_checking_.store(false); });
  pool_.reports().guard([&] { check(now); });
}

void watchdog::check(time_point now) {
  time_point last_start = time_point::min();
  std::vector<thread_view> threads = pool_.read([&](const scheduler& state) {
    for (std::size_t index = 0; index < state.workers().size(); ++index)
      last_start = std::max(last_start, state.workers()[index].current.last_start.get());
    return threads_of(pool_, state, now);
  });

  wait_tracer tracer;
  std::vector<watchdog_report> found;
  for (thread_view& view : threads) {
    if (!is_newly_long(view, now)) continue;
    add_chain(view, tracer);
    pool_.reports().guard([&] { add_stack(view, pool_); });
    worker_snapshot& shown = view.shown;
    found.push_back({trouble::long_task, pool_.name(), std::move(shown.name), std::move(shown.work),
                     backlog_.size(now), std::move(shown.waits_for), 0, std::move(shown.stack)});
  }
  if (!pool_.signalled(signal::stopping)) {
    backlog_.check(now, last_start, tracer, found);
    coroutines_.check(now, threads, tracer, found);
  }
  for (const watchdog_report& report : found) {
    timer_thread::expect_user_code();
    pool_.reports().guard(
        [&] { options_.on_report ? options_.on_report(report) : log_line(to_string(report)); });
  }
}

bool watchdog::is_newly_long(const thread_view& view, time_point now) {
  if (!options_.long_task || after(view.since, *options_.long_task) > now) return false;
  // An earlier start is that of an outer task, resumed after the nested task that was reported.
  const auto [reported, is_first] = reported_runs_.try_emplace(view.thread, view.since);
  if (!is_first && view.since <= reported->second) return false;
  reported->second = view.since;
  return true;
}

}  // namespace millrace::detail
