#include "runtime/execution.hpp"

#include "runtime/departure.hpp"
#include "runtime/notifying.hpp"
#include "runtime/series.hpp"
#include "runtime/thread_context.hpp"
#include "runtime/turns.hpp"
#include "sync/prefetch.hpp"
#include "tasks/record_extras.hpp"
#include "tasks/running.hpp"
#include "tasks/task_frame.hpp"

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
    if (!pool.instrumented()) return;
    if (pool.measured()) {
      self.current.since.set(now);
      self.current.last_start.set(now);
    }
    if (auto* timing = self.counts.timing.get(); timing != nullptr && queued != never) {
      (info.is_handler ? timing->handler_wait : timing->queue_wait).add(now - queued);
    }
    pool.reports().notify(&observer::before_execute, info);
  }
  watched_run(const watched_run&) = delete;
  watched_run& operator=(const watched_run&) = delete;

  ~watched_run() {
    self_.current.show_name({});
    self_.current.since.set(never);
  }

  void end(const std::exception_ptr& error) noexcept {
    if (auto* timing = self_.counts.timing.get()) {
      (info_.is_handler ? timing->handler_run_time : timing->run_time).add(pool_.clock().now() - started_);
    }
    pool_.reports().notify(&observer::after_execute, info_, error);
    self_.counts.count_run(info_.is_handler, error != nullptr);
  }

 private:
  pool_core& pool_;
  worker& self_;
  task_info info_;
  time_point started_;
};

/// Meanwhile a worker runs one job inside the wait of another.
class inside_wait {
 public:
  explicit inside_wait(pool_core& pool) noexcept
      : pool_(pool),
        self_(*this_thread().self),
        outer_(self_.current.info()),
        since_(self_.current.since.get()),
        was_inside_(std::exchange(this_thread().inside_wait, true)) {
    const task_frame* frame = this_task_context().frame;
    if (pool.queues().fair() == nullptr || frame == nullptr || !frame->runs_body || frame->pool != &pool)
      return;
    task_turn* turn = turn_of(frame->record);
    if (turn == nullptr || turn->started == never) return;
    paying_ = turn;
    began_ = pool.clock().now();
  }
  inside_wait(const inside_wait&) = delete;
  inside_wait& operator=(const inside_wait&) = delete;

  ~inside_wait() {
    self_.current.show(outer_.origin, outer_.is_handler);
    self_.current.show_name(outer_.name);
    self_.current.since.set(since_);
    this_thread().inside_wait = was_inside_;
    // The inner job's tenant has paid for this time.
    if (paying_ != nullptr) paying_->started += pool_.clock().now() - began_;
  }

 private:
  pool_core& pool_;
  worker& self_;
  task_info outer_;
  time_point since_, began_{};
  bool was_inside_;
  task_turn* paying_ = nullptr;
};

/// The submitter wrote these, and they are otherwise fetched a line at a time.
void prefetch_parts(const task_record& record) noexcept {
  const record_extras* extras = record.extras_if_any();
  if (extras == nullptr) return;
  prefetch(*extras);
  if (extras->turn) prefetch(*extras->turn);
}

time_point now_if_measured(const pool_core& pool) noexcept {
  return pool.measured() ? pool.clock().now() : never;
}

/// Why a task may no longer start. The deadline thread acts on the same, but may be a moment behind.
drop_reason lapse_of(const pool_core& pool, const task_record& record) noexcept {
  const record_extras* extras = record.extras_if_any();
  if (extras == nullptr) return drop_reason::none;
  if (extras->options.stop.stop_requested()) return drop_reason::cancelled;
  if (const group_state* group = group_of(record); group != nullptr && group->is_over()) {
    return drop_reason::cancelled;
  }
  const time_point first = std::min(extras->expiry.when(), extras->timeout.when());
  if (first == never || pool.clock().now() < first) return drop_reason::none;
  return extras->expiry.when() != never ? drop_reason::expired : drop_reason::timed_out;
}

bool run_plain(pool_core& pool, worker& self, job& next, time_point queued, time_point now) noexcept {
  watched_run run(pool, self, {{}, next.work.origin(), next.kind == job_kind::handler}, queued, now);
  std::exception_ptr error;
  try {
    if (pool.terminates_on_throw()) {
      os::call_as_outermost([](void* work) { task_access::invoke(*static_cast<task*>(work)); }, &next.work);
    } else {
      task_access::invoke(next.work);
    }
  } catch (...) {
    error = caught_exception();
  }
  task_access::reset(next.work);
  run.end(error);
  if (error) pool.report(error);
  return !error;
}

bool run_claimed(pool_core& pool, worker& self, task_record& record, time_point queued, time_point now,
                 bool on_worker) noexcept {
  if (task_turn* turn = turn_of(&record)) begin_turn(pool, *turn, true);
  watched_run run(pool, self, info_of(record), queued, now);
  if (record.is_coroutine) {
    run_of(record).started = now;
    launch_coroutine(record, &pool);
    return true;
  }
  std::exception_ptr error = run_in_frame(record, &pool);
  run.end(error);
  return conclude(pool, record, std::move(error), on_worker);
}

}  // namespace

bool run_job_in_full(pool_core& pool, worker& self, job& next) noexcept {
  time_point queued = next.due;
  if (pool.measured() && next.kind != job_kind::due_task) queued = task_access::stamp(next.work);
  const time_point now = now_if_measured(pool);

  task_record* record = next.kind == job_kind::handler ? nullptr : task_access::record(next.work);
  if (record != nullptr) prefetch_parts(*record);
  drop_reason lapse = record != nullptr ? lapse_of(pool, *record) : drop_reason::none;
  if (next.kind == job_kind::due_task && next.due == delay_queue::condemned) lapse = drop_reason::shut_down;
  if (next.kind == job_kind::task && pool.shedding() != nullptr &&
      pool.shedding()->sheds(queued, now, pool.queues().tasks().size() == 0)) {
    lapse = drop_reason::expired;
  }
  if (lapse != drop_reason::none) {
    drop_accepted(pool, std::move(next.work), lapse);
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
  record->release();
  return returned;
}

bool conclude(pool_core& pool, task_record& record, std::exception_ptr error, bool on_worker) noexcept {
  if (record.is_series) {
    end_run(pool, record, std::move(error));
    return true;  // Its exception costs no worker.
  }
  if (const record_extras* extras = record.extras_if_any()) {
    error = offer_to_group(record, std::move(error));  // Before its turn can go to another member.
    if (extras->timeout.when() != never && pool.clock().now() >= extras->timeout.when()) {
      record.time_out(pool, pool.describe());
    }
    release_resources(pool, record);
  }
  const std::exception_ptr escaped = record.has_future ? nullptr : std::exchange(error, nullptr);
  const bool completed = pool.reports().guard([&] { record.finish(std::move(error), on_worker); });
  if (escaped) pool.report(escaped);
  if (escaped && pool.terminates_on_throw()) std::terminate();
  return completed && !escaped;
}

bool run_awaited(pool_core& pool, task_record& record, task_location location) {
  if (pool.signalled(signal::stopping)) return false;
  const auto waits_for_wall_time = [&](scheduler& state) {
    // The wall thread may be a moment behind, and there may be no other worker to run the task afterwards.
    if (state.timers().waits_for_wall_time(record)) state.check_wall_clock();
    return state.timers().waits_for_wall_time(record);
  };
  // Its deadlines are set only when it falls due, perhaps by another thread.
  if (location == task_location::delay_queue && pool.update_quietly(waits_for_wall_time)) return false;
  if (const drop_reason lapse = lapse_of(pool, record); lapse != drop_reason::none) {
    if (lapse != drop_reason::timed_out) return record.drop(lapse, pool.describe());
    record.time_out(pool, pool.describe());
    return true;
  }

  time_point queued = never;
  if (location == task_location::delay_queue) {
    const auto due = pool.update([&](scheduler& state) { return state.claim_if_due(record); });
    if (!due) return false;
    if (*due == delay_queue::condemned) return record.drop(drop_reason::shut_down, pool.describe());
    queued = *due;
  } else {
    // Claimed first, so that it cannot move to another pool's queue. If a worker has just popped it, that one
    // fails to claim it.
    if (!record.claim_in_queue(pool)) return false;
    if (pool.queues().tasks().withdraw(record)) notify_of_room(pool);
    if (pool.measured() && record.extras_if_any() != nullptr) queued = record.extras_if_any()->queued;
  }

  const inside_wait nested(pool);
  run_claimed(pool, *this_thread().self, record, queued, now_if_measured(pool), false);
  return true;
}

void run_taken(pool_core& pool, task work) noexcept {
  task_record& record = *task_access::record(work);
  if (const drop_reason lapse = lapse_of(pool, record); lapse != drop_reason::none) {
    return drop_accepted(pool, std::move(work), lapse);
  }
  if (!record.claim()) return count_ended(pool, record);
  if (task_turn* turn = turn_of(&record)) turn->record.store(&record, release);
  const inside_wait nested(pool);
  run_claimed(pool, *this_thread().self, record, task_access::stamp(work), now_if_measured(pool), false);
}

bool run_steps(pool_core& pool, strand_state& strand) noexcept {
  const inside_wait nested(pool);
  bool ran = true;
  pool.reports().guard([&] { ran = strand.try_run(); });
  return ran;
}

void run_handler_in_wait(pool_core& pool) noexcept {
  job next{.work = {}, .kind = job_kind::handler};
  if (!pool.queues().handlers().try_pop_any(next.work)) return;
  const inside_wait nested(pool);
  const outside_strands no_strand;
  const task_frame no_task(nullptr, &pool);
  const locals_frame no_values(local_values{});
  if (!drop_if_stopped(pool, next)) run_job(pool, *this_thread().self, next);
}

}  // namespace millrace::detail
