#include "tasks/running.hpp"

#include "tasks/group_state.hpp"
#include "tasks/record_extras.hpp"
#include "tasks/task_frame.hpp"
#include "tasks/task_locals.hpp"
#include "tasks/task_owner.hpp"

#include <atomic>
#include <memory>
#include <utility>

namespace millrace::detail {
namespace {

std::exception_ptr run_with_locals(task_record& record, local_values values) noexcept {
  const locals_frame locals(std::move(values));
  return record.run_body();
}

/// Returns the exception if there is no future to take it.
std::exception_ptr finish_detached(task_record& record, std::exception_ptr error, bool on_worker) {
  std::exception_ptr escaped =
      record.has_future ? nullptr : offer_to_group(record, std::exchange(error, nullptr));
  record.finish(std::move(error), on_worker);
  return escaped;
}

/// Returns the exception that nobody has taken, if the task was in no pool.
std::exception_ptr finish_coroutine_part(task_record& record, bool on_worker) {
  coroutine_run& run = run_of(record);
  // Whoever is last sees what the other wrote.
  if (run.unfinished_parts.fetch_sub(1, acq_rel) != 1) return nullptr;
  std::exception_ptr error = std::exchange(run.error, nullptr);
  if (run.launch_error) error = std::exchange(run.launch_error, nullptr);
  const bool launched = std::exchange(run.launched, false);

  const auto host = std::move(run.host);
  if (!host) return finish_detached(record, std::move(error), on_worker);
  host->end_coroutine(record, std::move(error), launched, on_worker);
  return nullptr;
}

}  // namespace

std::exception_ptr run_in_frame(task_record& record, task_owner* pool) noexcept {
  task_frame frame(&record, pool);
  frame.runs_body = true;
  const record_extras* extras = record.extras_if_any();
  if (extras != nullptr && extras->locals) return run_with_locals(record, extras->locals);
  // A worker that waits for a task lends it none of its own.
  if (pool != nullptr && may_have_locals()) return run_with_locals(record, nullptr);
  return record.run_body();
}

void launch_coroutine(task_record& record, task_owner* pool) {
  coroutine_run& run = run_of(record);
  if (pool != nullptr) run.host = pool->pin();
  run.unfinished_parts.store(1, relaxed);
  run.launch_error = run_in_frame(record, pool);
  if (pool != nullptr) pool->end_tenants_turn(record);
  if (auto escaped = finish_coroutine_part(record, pool != nullptr))
    std::rethrow_exception(std::move(escaped));
}

void coroutine_started(task_record& record, const strand_ptr& strand) {
  coroutine_run& run = run_of(record);
  if (run.host) run.host->add_coroutine(record);
  run.launched = true;
  run.unfinished_parts.fetch_add(1, relaxed);
  set_coroutine(*strand, &record);
  run.exchange_strand(strand);
  record.announce_move();
}

void coroutine_ended(task_record& record, std::exception_ptr error, bool on_worker) {
  set_coroutine(*run_of(record).exchange_strand(nullptr), nullptr);
  // A completion handler that runs here is no part of the task.
  for (task_frame* frame = this_task_context().frame; frame != nullptr; frame = frame->outer) {
    if (frame->record != &record || frame->runs_body) continue;
    frame->pool_stop.reset();
    if (frame->marked_by != 0) record.unmark_blocked(frame->marked_by);
    frame->record = nullptr;
  }
  const locals_frame none(local_values{});
  run_of(record).error = std::move(error);
  const std::exception_ptr escaped = finish_coroutine_part(record, on_worker);
  // It ran on a bounded strand, where it is a handler.
  const task_owner* pool = this_task_context().pool;
  if (escaped && on_worker && pool != nullptr) pool->report(escaped);
}

void give_up_callers_turns() noexcept {
  const task_context& context = this_task_context();
  for (const task_frame* frame = context.frame; frame != nullptr; frame = frame->outer) {
    const task_turn* turn = running_turn(*frame);
    task_owner* pool = turn != nullptr ? turn->refused_by : nullptr;
    if (pool != nullptr && pool != context.pool) pool->end_tenants_turn(*frame->record);
  }
}

void run_detached(task_record& record, bool on_worker) {
  if (record.is_coroutine) record.extras();
  if (record.claim()) run_claimed_detached(record, on_worker);
}

void run_claimed_detached(task_record& record, bool on_worker) {
  if (record.is_coroutine) return launch_coroutine(record, nullptr);
  if (auto escaped = finish_detached(record, run_in_frame(record, nullptr), on_worker)) {
    std::rethrow_exception(std::move(escaped));
  }
}

}  // namespace millrace::detail
