#include "core/task/running.hpp"

#include "core/task/supervision.hpp"

#include <optional>
#include <utility>

namespace millrace::detail {

std::exception_ptr run_in_frame(task_record& record, task_owner* pool) noexcept {
  task_frame frame(&record, pool, frame_role::runs_body);
  std::optional<std::exception_ptr> error;
  find_hook(record, [&](task_hook& hook) { return (error = hook.wrap_body(record)).has_value(); });
  if (!error) {
    const auto run = [&] { error = record.run_body(); };
    record.handed_back() ? call_without_inheritance(run) : run();
  }
  return unless_plain_cancellation(record, std::move(error).value_or(nullptr));
}

void launch(task_record& record, task_owner* pool) {
  find_hook(record, [&](task_hook& hook) { return hook.launch(record, pool); });
}

void run_detached(task_record& record, bool on_worker) {
  if (record.claim()) run_claimed_detached(record, on_worker);
}

void run_claimed_detached(task_record& record, bool on_worker) {
  if (record.is_resumable) return launch(record, nullptr);
  if (auto escaped = finish_detached(record, run_in_frame(record, nullptr), on_worker)) {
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
