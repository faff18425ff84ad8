#include "core/pool/preparing.hpp"

#include "core/pool/permits.hpp"
#include "core/task/stop_link.hpp"
#include "core/task/supervision.hpp"

#include <algorithm>
#include <exception>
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

  record_ptr record;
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
    made->wrapper = decorated(pool, task(bare_body{record_ptr(record)}, work.origin()));
    extras.decorated = std::move(made);
  } else {
    decorate_plain(pool, work);
  }
}

}  // namespace

bool start_timers_for(pool_core& pool, const task_options& options) {
  try {
    if (has_deadline(options)) pool.timers().start();
    return true;
  } catch (const std::system_error&) {
    return false;
  }
}

bool prepare(pool_core& pool, task& work, std::optional<time_point> due) {
  const bool needs_permits = pool.gates_every_task() && !due;
  if (needs_permits) ensure_record(work);
  // A record that has been out of a pool may be cancelled at any moment, which destroys its decoration. So it
  // keeps the one it has, and with it the context of its first submitter.
  const task_record* returned = task_access::record(work);
  if (pool.decorator() && (returned == nullptr || !returned->is_exposed)) decorate(pool, work);
  for (pool_service* service : pool.submission_services()) service->prepare(work);

  task_record* record = task_access::record(work);
  if (record == nullptr) {
    prepare_plain(pool, work);
    return true;
  }
  if (needs_permits || (pool.measured() && !record->is_exposed)) record->extras();
  record_extras* extras = record->extras_if_any();
  if (extras == nullptr) return true;

  gate* own_gate = nullptr;
  find_hook(*record, [&](const task_hook& hook) { return (own_gate = hook.own_gate(pool)) != nullptr; });
  extras->permits = make_permits(pool, {extras->options, record->is_resumable, due.has_value()}, own_gate);
  if (!start_timers_for(pool, extras->options)) return false;

  // From here on other threads may end the task.
  if (task_hook* supervisor = supervisor_of(*record)) supervisor->adopt(*record);
  if (extras->options.stop.stop_possible() && extras->options.stop != extras->linked_stop) {
    record->is_exposed = true;
    cancel_on_request(*record, extras->options.stop);
    extras->linked_stop = extras->options.stop;
  }
  for_each_hook(*record, [&](task_hook& hook) { hook.submitted(*record, pool, due); });
  return true;
}

void prepare_plain(const pool_core& pool, task& work) {
  // One that was handed back keeps its ids.
  if (pool.identifies_tasks() && task_access::ids(work).own == 0) {
    make_room(work, task_access::ids_offset);
    task_access::set_ids(work, new_task_ids());
  } else if (pool.measured()) {
    make_room(work, task_access::stamp_offset);
  }
}

void make_room(task& work, std::size_t offset) {
  if (task_access::is_free_from(work, offset)) return;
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
