#include "admission/preparation.hpp"

#include "tasks/record_extras.hpp"
#include "workers/thread_context.hpp"

#include <algorithm>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace millrace::detail {
namespace {

/// What a decorator is given in place of a task that has a record, whose future and options stay outside.
struct bare_body {
  void operator()() const {
    record_extras& extras = *record->extras_if_any();
    if (!extras.body_may_run.exchange(false)) return;
    if (task_frame* frame = this_thread().frame) frame->keep_wrappers = false;
    try {
      record->invoke();
    } catch (...) {
      extras.body_error = std::current_exception();
      throw;
    }
  }

  record_ptr<> record;
};

task decorated(const pool_core& pool, task body) {
  const auto origin = body.origin();
  task result = pool.decorate(std::move(body));
  if (!result) throw std::invalid_argument("millrace: decorate returned an empty task");
  task_access::set_origin(result, origin);
  return result;
}

void decorate(const pool_core& pool, task& work) {
  if (task_record* record = task_access::record(work)) {
    record->extras().decorated = decorated(pool, task(bare_body{record_ptr(*record)}, work.origin()));
  } else {
    work = decorated(pool, std::move(work));
  }
}

void set_deadlines(pool_core& pool, task_record& record, record_extras& extras) {
  const time_point now = pool.clock.now();
  const auto deadline = [now](const auto& length) {
    return length ? after(now, std::max(*length, std::chrono::nanoseconds::zero())) : never;
  };
  extras.expires = deadline(extras.options.max_wait);
  extras.times_out = deadline(extras.options.timeout);
  record.contested = true;

  if (extras.expires < extras.times_out) {
    extras.expiry_alarm = pool.alarms->set(extras.expires, timebase::pool,
                                           [target = record_ptr(record), description = pool.describe()] {
                                             target->drop(drop_reason::expired, description);
                                           });
  }
  extras.timeout_alarm = pool.alarms->set(extras.times_out, timebase::pool, [target = record_ptr(record)] {
    if (!target->drop(drop_reason::timed_out)) target->cut_short(drop_reason::timed_out);
  });
}

}  // namespace

bool prepare(pool_core& pool, task& work) {
  // A record that has been out of a pool may be cancelled at any moment, which destroys its decoration. So it
  // keeps the one it has, and with it the context of its first submitter.
  const task_record* returned = task_access::record(work);
  if (pool.decorate && (returned == nullptr || !returned->contested)) decorate(pool, work);
  task_record* record = task_access::record(work);
  if (record == nullptr) {
    if (pool.measured) make_room_for_stamp(work);
    return true;
  }
  if (record->is_coroutine || (pool.measured && !record->contested)) record->extras();
  record_extras* extras = record->extras_if_any();
  if (extras == nullptr || (!extras->options.max_wait && !extras->options.timeout)) return true;
  try {
    set_deadlines(pool, *record, *extras);
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

void disarm(pool_core& pool, task_record& record) noexcept {
  if (record_extras* extras = record.extras_if_any()) {
    pool.alarms->cancel(std::exchange(extras->expiry_alarm, {}));
    pool.alarms->cancel(std::exchange(extras->timeout_alarm, {}));
  }
}

void make_room_for_stamp(task& work) {
  if (task_access::has_room_for_stamp(work)) return;
  const auto origin = work.origin();
  work = task([inner = std::move(work)]() mutable { inner(); }, origin);
}

void stamp(const pool_core& pool, task& work) noexcept {
  if (!pool.measured) return;
  const time_point now = pool.clock.now();
  task_access::set_stamp(work, now);
  // A worker that waits for the task has the record alone.
  const task_record* record = task_access::record(work);
  if (record != nullptr && record->extras_if_any() != nullptr) record->extras_if_any()->queued = now;
}

}  // namespace millrace::detail
