#include "core/pool/execution.hpp"

#include "core/pool/dropping.hpp"
#include "core/pool/permits.hpp"
#include "core/pool/preparing.hpp"
#include "core/task/running.hpp"
#include "core/task/supervision.hpp"

#include <algorithm>
#include <optional>
#include <utility>

namespace millrace::detail {
namespace {

/// Shows, times and counts one run.
class watched_run {
 public:
  /// The times matter only if the pool is `measured`. `queued` is `never` if unknown.
  [[gnu::always_inline]] watched_run(pool_core& pool, worker& self, const task_identity& job,
                                     time_point queued, time_point now) noexcept
      : pool_(pool), self_(self), is_handler_(job.is_handler), started_(now) {
    self.current.show(job);
    if (!pool.instrumented()) return;
    if (pool.reports().observed())
      observed_.emplace(observed_run{pool, job.info(), self.counts.timing != nullptr});
    if (!pool.measured()) return;
    self.current.since.set(now);
    self.current.last_start.set(now);
    if (queued == never) return;
    if (observed_) observed_->info.waited = now - std::min(queued, now);
    if (auto* timing = self.counts.timing.get())
      (is_handler_ ? timing->handler_wait : timing->queue_wait).add(now - queued);
  }
  watched_run(const watched_run&) = delete;
  watched_run& operator=(const watched_run&) = delete;

  ~watched_run() {
    self_.current.hide_task();
    self_.current.since.set(never);
  }

  /// Null if the pool has no observers.
  [[nodiscard]] observed_run* observed() noexcept { return observed_ ? &*observed_ : nullptr; }

  void end(bool threw) noexcept {
    if (auto* timing = self_.counts.timing.get()) {
      const time_point ended = observed_ ? observed_->ended : pool_.clock().now();
      (is_handler_ ? timing->handler_run_time : timing->run_time).add(ended - started_);
    }
    self_.counts.count_run(is_handler_, threw);
  }

 private:
  pool_core& pool_;
  worker& self_;
  bool is_handler_;
  time_point started_;
  std::optional<observed_run> observed_;
};

/// The submitter wrote these, and they are otherwise fetched a line at a time.
void prefetch_parts(const task_record& record) noexcept {
  const record_extras* extras = record.extras_if_any();
  if (extras == nullptr) return;
  prefetch(*extras);
  prefetch_hint(extras->first_hook());
  if (extras->permits) prefetch(*extras->permits);
}

/// Leaves `work` empty, and returns what it threw.
std::exception_ptr invoke_plain(const pool_core& pool, task& work, observed_run* observed) noexcept {
  if (observed != nullptr) observed->begin();
  std::exception_ptr error;
  try {
    if (pool.terminates_on_throw()) {
      os::call_as_outermost([](void* lent) { task_access::invoke(*static_cast<task*>(lent)); }, &work);
    } else {
      task_access::invoke(work);
    }
  } catch (...) {
    error = caught_exception();
  }
  task_access::reset(work);
  if (observed != nullptr) observed->end(error);
  return error;
}

bool run_plain(pool_core& pool, worker& self, job& next, time_point queued, time_point now) noexcept {
  const bool is_handler = next.kind == job_kind::handler;
  const record_ptr resumed =
      is_handler && pool.reports().observed() ? task_access::step_of(next.work) : nullptr;
  task_identity job = is_handler ? task_identity{next.work.origin()} : identity_of(next.work);
  if (resumed) job = identity_of(*resumed);
  job.is_handler = is_handler;

  watched_run run(pool, self, job, queued, now);
  std::exception_ptr error;
  auto invoke = [&] { error = invoke_plain(pool, next.work, run.observed()); };
  if (is_handler) {
    resumed ? call_in_scope_of(*resumed, {std::in_place, invoke}) : invoke();
  } else {
    this_task_context().plain_task_id = job.ids.own;
    invoke();
    this_task_context().plain_task_id = 0;
  }
  run.end(error != nullptr);
  if (error) pool.report(error, job);
  return !error;
}

}  // namespace

bool run_claimed(pool_core& pool, worker& self, task_record& record, time_point queued, time_point now,
                 bool on_worker) noexcept {
  if (permit_set* permits = permits_of(&record)) start_using(pool, *permits, true);
  watched_run run(pool, self, identity_of(record), queued, now);
  if (record.is_resumable) {
    launch(record, &pool, run.observed());
    return true;
  }
  std::exception_ptr error = run_in_frame(record, &pool, run.observed());
  run.end(error != nullptr);
  return conclude(pool, record, std::move(error), on_worker);
}

bool run_job_in_full(pool_core& pool, worker& self, job& next) noexcept {
  time_point queued = next.due;
  if (pool.measured() && next.kind != job_kind::due_task) queued = task_access::stamp(next.work);
  const time_point now = now_if_measured(pool);

  task_record* record = next.kind == job_kind::handler ? nullptr : task_access::record(next.work);
  if (record != nullptr) prefetch_parts(*record);
  drop_reason lapse = record != nullptr ? reason_to_drop(*record) : drop_reason::none;
  if (next.kind == job_kind::due_task && next.due == delayed_tasks::cancelled_by_shutdown)
    lapse = drop_reason::shut_down;
  if (next.kind == job_kind::task && pool.shedding() != nullptr &&
      pool.shedding()->sheds(queued, now, pool.queues().tasks().size() == 0)) {
    lapse = drop_reason::expired;
  }
  if (lapse != drop_reason::none) {
    drop_accepted(pool, std::move(next.work), lapse);
    return true;
  }
  if (record == nullptr) return run_plain(pool, self, next, queued, now);

  // Not destroyed as a task, which would end a repeating task that has gone back to waiting.
  task_access::disown(next.work);
  bool returned = true;
  const auto calls_off = [&](task_hook& hook) { return !hook.fell_due(next.due, pool); };
  if (!record->claim()) {
    count_ended(pool, *record);
  } else if (next.kind == job_kind::due_task && find_hook(*record, calls_off) != nullptr) {
    pool.drops().cancelled.add_shared();
    returned = conclude(pool, *record, nullptr, true);
  } else {
    returned = run_claimed(pool, self, *record, queued, now, true);
  }
  record->release();
  return returned;
}

bool conclude(pool_core& pool, task_record& record, std::exception_ptr error, bool on_worker) noexcept {
  if (record.extras_if_any() != nullptr) {
    error =
        offer_to_supervisor(record, std::move(error));  // Before a task that it cancels can get its permits.
    if (find_hook(record, [&](task_hook& hook) { return hook.run_ended(record, pool, error); }) != nullptr)
      return true;
    tell_hooks_it_left(pool, record);
  }
  // The destructors of its captures are part of the task, and must not overlap the next under its limits.
  permit_set* permits = permits_of(&record);
  record.destroy_body(permits != nullptr ? &pool : nullptr);
  if (permits != nullptr) release_permits(pool, *permits);
  // A repeating task has reported its exception, which costs no worker.
  const bool keeps_error = record.has_future || record.is_repeating;
  const std::exception_ptr escaped = keeps_error ? nullptr : std::exchange(error, nullptr);
  const bool completed =
      pool.reports().guard([&] { record.finish(std::move(error), on_worker && !record.is_repeating); });
  if (escaped) pool.report(escaped, identity_of(record));
  if (escaped && pool.terminates_on_throw()) std::terminate();
  return completed && !escaped;
}

}  // namespace millrace::detail
