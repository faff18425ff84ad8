#include "workers/execution.hpp"

#include "admission/departure.hpp"
#include "admission/waiting_room.hpp"
#include "tasks/record_extras.hpp"
#include "time/timers.hpp"
#include "workers/coroutines.hpp"
#include "workers/thread_context.hpp"

#include <utility>

namespace millrace::detail {
namespace {

/// Shows and times one run, and calls the hooks around it.
class watched_run {
 public:
  /// The times matter only if the pool is `measured`. `queued` is `never` if unknown.
  watched_run(pool_core& pool, worker& self, const task_info& info, time_point queued,
              time_point now) noexcept
      : pool_(pool), self_(self), info_(info), started_(now) {
    self.current.show(info.origin, info.is_handler);
    self.current.show_name(info.name);
    if (!pool.instrumented) return;
    if (pool.measured) {
      self.current.since.set(now);
      self.current.last_start.set(now);
    }
    if (auto* timing = self.counts.timing.get(); timing != nullptr && queued != never) {
      (info.is_handler ? timing->handler_wait : timing->queue_wait).add(now - queued);
    }
    pool.reports.notify(&observer::before_execute, info);
  }
  watched_run(const watched_run&) = delete;
  watched_run& operator=(const watched_run&) = delete;

  ~watched_run() {
    self_.current.show_name({});
    self_.current.since.set(never);
  }

  /// Returns the time at which it ended, or `never` if runs are not timed.
  time_point end(const std::exception_ptr& error) noexcept {
    time_point ended = never;
    if (auto* timing = self_.counts.timing.get()) {
      ended = pool_.clock.now();
      (info_.is_handler ? timing->handler_run_time : timing->run_time).add(ended - started_);
    }
    pool_.reports.notify(&observer::after_execute, info_, error);
    self_.counts.count_run(info_.is_handler, error != nullptr);
    return ended;
  }

 private:
  pool_core& pool_;
  worker& self_;
  task_info info_;
  time_point started_;
};

time_point now_if_measured(const pool_core& pool) noexcept {
  return pool.measured ? pool.clock.now() : never;
}

/// Why a task may no longer start. The deadline thread acts on the same, but may be a moment behind.
drop_reason lapse_of(const pool_core& pool, const task_record& record) noexcept {
  const record_extras* extras = record.extras_if_any();
  if (extras == nullptr || (extras->expires == never && extras->times_out == never)) return drop_reason::none;
  if (pool.clock.now() < std::min(extras->expires, extras->times_out)) return drop_reason::none;
  return extras->expires < extras->times_out ? drop_reason::expired : drop_reason::timed_out;
}

bool run_plain(pool_core& pool, worker& self, job& next, time_point queued, time_point now) noexcept {
  watched_run run(pool, self, {{}, next.work.origin(), next.kind == job_kind::handler}, queued, now);
  std::exception_ptr error;
  try {
    task_access::invoke(next.work);
  } catch (...) {
    error = std::current_exception();
  }
  task_access::reset(next.work);
  const time_point ended = run.end(error);
  if (!pool.reports.observed()) next.follows = ended;
  if (error) pool.reports.uncaught(error);
  return !error;
}

bool run_claimed(pool_core& pool, worker& self, task_record& record, time_point queued, time_point now,
                 bool on_worker) noexcept {
  watched_run run(pool, self, info_of(record), queued, now);
  if (record.is_coroutine) {
    record.extras_if_any()->started = now;
    launch_coroutine(&pool, record);
    return true;
  }
  std::exception_ptr error = [&] {
    const task_frame frame(&record, &pool);
    return record.run_body();
  }();
  run.end(error);
  return conclude(pool, record, std::move(error), on_worker);
}

}  // namespace

bool run_job_in_full(pool_core& pool, worker& self, job& next) noexcept {
  time_point queued = next.due;
  if (pool.measured && next.kind != job_kind::due_task) queued = task_access::stamp(next.work);
  const time_point follows = std::exchange(next.follows, never);
  const time_point now = follows != never && queued <= follows ? follows : now_if_measured(pool);

  task_record* record = next.kind == job_kind::handler ? nullptr : task_access::record(next.work);
  drop_reason lapse = record != nullptr ? lapse_of(pool, *record) : drop_reason::none;
  if (next.kind == job_kind::due_task && next.due == delay_queue::condemned) lapse = drop_reason::shut_down;
  if (next.kind == job_kind::task && pool.shedding &&
      pool.shedding->sheds(queued, now, pool.tasks->size() == 0)) {
    lapse = drop_reason::expired;
  }
  if (lapse != drop_reason::none) {
    discard(pool, std::move(next.work), lapse);
    return true;
  }
  if (record == nullptr) return run_plain(pool, self, next, queued, now);

  // Not destroyed as a task, which would end a series that has gone back to waiting.
  task_access::disown(next.work);
  bool returned = true;
  if (record->claim()) {
    if (record->is_series) plan_next_run(pool, *record, next.due);
    returned = run_claimed(pool, self, *record, queued, now, true);
  } else {
    count_ended(pool, *record);
  }
  record->let_go();
  return returned;
}

bool conclude(pool_core& pool, task_record& record, std::exception_ptr error, bool on_worker) noexcept {
  if (record.is_series) return end_run(pool, record, std::move(error));
  if (const record_extras* extras = record.extras_if_any()) {
    if (extras->times_out != never && pool.clock.now() >= extras->times_out) {
      record.cut_short(drop_reason::timed_out);
    }
    release_holdings(pool, record);
  }
  const std::exception_ptr escaped = record.has_future ? nullptr : std::exchange(error, nullptr);
  const bool completed = pool.reports.guard([&] { record.finish(std::move(error), on_worker); });
  if (escaped) pool.reports.uncaught(escaped);
  return completed && !escaped;
}

bool run_awaited(pool_core& pool, task_record& record, residence place) {
  if (pool.signalled(signal::stopping) || place == residence::waiting_room) return false;
  if (const drop_reason lapse = lapse_of(pool, record); lapse != drop_reason::none) {
    return record.drop(lapse, pool.describe());
  }

  time_point queued = never;
  if (place == residence::delay_queue) {
    if (!claim_if_due(pool, record, queued)) return false;
  } else {
    // Claimed first, so that it cannot move to another pool's queue. If a worker has just popped it, that one
    // fails to claim it.
    if (!record.claim_in_queue(pool)) return false;
    if (pool.tasks->withdraw(record)) offer_room(pool);
    if (pool.measured && record.extras_if_any() != nullptr) queued = record.extras_if_any()->queued;
  }

  worker& self = *this_thread().self;
  const task_info outer = self.current.info();
  const time_point outer_since = self.current.since.get();
  run_claimed(pool, self, record, queued, now_if_measured(pool), false);
  self.current.show(outer.origin, outer.is_handler);
  self.current.show_name(outer.name);
  self.current.since.set(outer_since);
  return true;
}

void run_detached(task_record& record, bool on_worker) {
  if (record.is_coroutine) record.extras();
  if (record.claim()) run_claimed_detached(record, on_worker);
}

void run_claimed_detached(task_record& record, bool on_worker) {
  if (record.is_coroutine) return launch_coroutine(nullptr, record);
  std::exception_ptr error = [&] {
    const task_frame frame(&record, nullptr);
    return record.run_body();
  }();
  const std::exception_ptr escaped = record.has_future ? nullptr : std::exchange(error, nullptr);
  record.finish(std::move(error), on_worker);
  if (escaped) std::rethrow_exception(escaped);
}

}  // namespace millrace::detail
