#include "core/task/running.hpp"

#include "core/task/supervision.hpp"

#include <utility>

namespace millrace::detail {

namespace {

[[gnu::always_inline]] inline std::exception_ptr run_observed(task_record& record,
                                                              observed_run* observed) noexcept {
  if (observed != nullptr) [[unlikely]]
    observed->begin();
  std::exception_ptr error = record.run_body();
  if (error) [[unlikely]]
    error = unless_plain_cancellation(record, std::move(error));
  if (observed != nullptr && !record.is_resumable) [[unlikely]]
    observed->end(error);
  return error;
}

}  // namespace

std::exception_ptr run_in_frame(task_record& record, task_owner* pool, observed_run* observed) noexcept {
  const task_frame frame(&record, pool, frame_role::runs_body);
  std::exception_ptr error;
  auto run = [&] { error = run_observed(record, observed); };
  const auto wraps = [&run](task_hook& hook) { return hook.call_in_scope({std::in_place, run}, true); };
  if (find_hook(record, wraps) != nullptr) return error;
  if (!record.handed_back()) return run_observed(record, observed);
  call_without_inheritance(run);
  return error;
}

void call_in_scope_of(task_record& record, inline_call action) noexcept {
  const auto wraps = [action](task_hook& hook) { return hook.call_in_scope(action, false); };
  if (find_hook(record, wraps) == nullptr) call_without_inheritance(action);
}

void launch(task_record& record, task_owner* pool, observed_run* observed) {
  find_hook(record, [&](task_hook& hook) { return hook.launch(record, pool, observed); });
}

void run_detached(task_record& record, bool on_worker) {
  if (record.claim()) run_claimed_detached(record, on_worker);
}

void run_claimed_detached(task_record& record, bool on_worker) {
  if (record.is_resumable) return launch(record, nullptr, nullptr);
  if (auto escaped = finish_detached(record, run_in_frame(record, nullptr, nullptr), on_worker)) {
    std::rethrow_exception(std::move(escaped));
  }
}

std::exception_ptr finish_detached(task_record& record, std::exception_ptr error, bool on_worker) {
  std::exception_ptr escaped =
      record.has_future ? nullptr : offer_to_supervisor(record, std::exchange(error, nullptr));
  record.destroy_body();
  record.finish(std::move(error), on_worker);
  return escaped;
}

}  // namespace millrace::detail
