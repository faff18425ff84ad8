#include "runtime/preparation.hpp"

#include "runtime/turns.hpp"
#include "tasks/record_extras.hpp"
#include "tasks/stop_link.hpp"
#include "tasks/task_locals.hpp"

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <system_error>
#include <utility>
#include <vector>

namespace millrace::detail {
namespace {

/// What a decorator is given in place of a task that has a record, whose future and options stay outside.
struct bare_body {
  void operator()() const {
    decoration* around = record->extras_if_any()->decorated.get();
    if (around == nullptr || !around->body_may_run.exchange(false)) return;
    try {
      record->invoke();
    } catch (...) {
      around->body_error = std::current_exception();
      throw;
    }
  }

  record_ptr<> record;
};

task decorated(const pool_core& pool, task body) {
  const auto origin = body.origin();
  task result = pool.decorator()(std::move(body));
  if (!result) throw std::invalid_argument("millrace: decorate returned an empty task");
  task_access::set_origin(result, origin);
  return result;
}

/// A decorated task that has no record. It remembers its pools, since it may be handed back and come again.
struct decorated_task {
  void operator()() { body(); }

  [[nodiscard]] bool is_from(const pool_core& pool) const noexcept {
    const auto same = [&pool](const auto& known) { return known.lock().get() == &pool; };
    return same(latest) || std::ranges::any_of(earlier, same);
  }

  task body;
  std::weak_ptr<const pool_core> latest;
  std::vector<std::weak_ptr<const pool_core>> earlier;
};

void decorate_plain(const pool_core& pool, task& work) {
  std::vector<std::weak_ptr<const pool_core>> earlier;
  if (const auto* returned = task_access::boxed_function<decorated_task>(work)) {
    if (returned->is_from(pool)) return;
    earlier = returned->earlier;
    earlier.push_back(returned->latest);
  }
  work = decorated(pool, std::move(work));
  if (task_access::record(work) != nullptr) return;
  const auto origin = work.origin();
  work = task(decorated_task{std::move(work), pool.weak_from_this(), std::move(earlier)}, origin);
}

void decorate(const pool_core& pool, task& work) {
  if (task_record* record = task_access::record(work)) {
    record_extras& extras = record->extras();
    auto made = std::make_unique<decoration>();
    made->wrapper = decorated(pool, task(bare_body{record_ptr(*record)}, work.origin()));
    extras.decorated = std::move(made);
  } else {
    decorate_plain(pool, work);
  }
}

void set_deadlines(pool_core& pool, task_record& record, record_extras& extras,
                   std::optional<time_point> due) {
  const time_point now = std::max(pool.clock().now(), due.value_or(time_point::min()));
  const auto deadline = [now](const auto& length) {
    return length ? after(now, std::max(*length, std::chrono::nanoseconds::zero())) : never;
  };
  const time_point expires = deadline(extras.options.max_wait);
  const time_point times_out =
      std::min(deadline(extras.options.timeout), extras.options.deadline.value_or(never));
  const time_point first = std::min(expires, times_out);
  // A check that is pending shows that the thread runs.
  deadline_thread& thread = pool.deadlines();
  if (first != never && thread.pending(recurring_check::deadlines) == never) thread.start();

  record.cancellable = true;
  pool.task_deadlines().add(extras.expiry, record, expires < times_out ? expires : never);
  pool.task_deadlines().add(extras.timeout, record, times_out);
  thread.request(recurring_check::deadlines, first);
}

}  // namespace

bool prepare(pool_core& pool, task& work, std::optional<time_point> due) {
  const bool has_tenant = pool.queues().fair() != nullptr && !due;
  if (has_tenant && task_access::record(work) == nullptr) {
    const auto origin = work.origin();
    work = make_recorded_task<void>(std::move(work), origin);
  }
  // A record that has been out of a pool may be cancelled at any moment, which destroys its decoration. So it
  // keeps the one it has, and with it the context of its first submitter.
  const task_record* returned = task_access::record(work);
  if (pool.decorator() && (returned == nullptr || !returned->cancellable)) decorate(pool, work);
  if (may_have_locals()) inherit_locals(work);
  task_record* record = task_access::record(work);
  if (record == nullptr) {
    if (pool.measured()) make_room_for_stamp(work);
    return true;
  }
  if (record->is_coroutine || has_tenant || (pool.measured() && !record->cancellable)) record->extras();
  record_extras* extras = record->extras_if_any();
  if (extras == nullptr) return true;
  group_state* group = group_of(*record);
  extras->turn = due ? nullptr : make_turn(pool, extras->options, group, record->is_coroutine);

  // From here on other threads may end the task.
  if (group != nullptr) {
    record->cancellable = true;
    group->add(*record);
  }
  if (extras->options.stop.stop_possible() && extras->options.stop != extras->linked_stop) {
    record->cancellable = true;
    cancel_on_request(*record, extras->options.stop);
    extras->linked_stop = extras->options.stop;
  }
  try {
    if (has_deadline(extras->options)) set_deadlines(pool, *record, *extras, due);
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

void disarm(pool_core& pool, task_record& record) noexcept {
  if (record_extras* extras = record.extras_if_any()) {
    pool.task_deadlines().remove(extras->expiry);
    pool.task_deadlines().remove(extras->timeout);
  }
}

void enforce_deadline(pool_core& pool) noexcept {
  const time_point now = pool.clock().now();
  const deadline_set::due_deadline due = pool.task_deadlines().take_due(now);
  pool.deadlines().request(recurring_check::deadlines, due.record ? now : due.next);
  if (!due.record) return;
  if (due.deadline == &due.record->extras_if_any()->expiry) {
    due.record->drop(drop_reason::expired, pool.describe());
  } else {
    due.record->time_out(pool, pool.describe());
  }
}

void make_room_for_stamp(task& work) {
  if (task_access::has_room_for_stamp(work)) return;
  const auto origin = work.origin();
  work = task([inner = std::move(work)]() mutable { inner(); }, origin);
}

void stamp(const pool_core& pool, task& work) noexcept {
  if (!pool.measured()) return;
  const time_point now = pool.clock().now();
  task_access::set_stamp(work, now);
  // A worker that waits for the task has the record alone.
  const task_record* record = task_access::record(work);
  if (record != nullptr && record->extras_if_any() != nullptr) record->extras_if_any()->queued = now;
}

}  // namespace millrace::detail
